/* Diagnostics, on stderr. Text from a traced process cannot reach the terminal as control codes. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "model/record.h"

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE
};

/* Why something could not be done, for a caller that decides how to report it. */
struct failure {
    enum refusal reason;
    char message[512];
};

extern bool verbose;

void complain(const char *format, ...) PRINTF(1);
void debug(const char *format, ...) PRINTF(1);
/* Returns false. */
bool fail(struct failure *failure, enum refusal reason, const char *format, ...) PRINTF(3);
enum refusal refusal_for(int error);

/* Writes control characters as escapes, and returns the columns used. Cuts to `max_columns`. */
int put_printable(FILE *out, const char *text, int max_columns);
