/* Diagnostics, on stderr, from any thread. Control characters are escaped. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/failure.h"

enum {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE
};

extern bool verbose;

void complain(const char *format, ...) PRINTF(1);
void debug(const char *format, ...) PRINTF(1);

/* From now on a thread of its own writes the messages, and nobody waits for stderr. */
void log_in_background(void);
/* Waits for messages that are still to be written, unless stderr is stuck. */
void log_finish(void);
