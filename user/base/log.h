/* Diagnostics, on stderr. Text from a traced process cannot reach the terminal as control codes. */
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

/* Writes control characters as escapes, and returns the columns used. Cuts to `max_columns`. */
int put_printable(FILE *out, const char *text, int max_columns);
