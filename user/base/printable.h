/* Text from a traced process must not reach a terminal as control codes. */
#pragma once

#include <stdio.h>

/* Writes control characters as escapes, and returns the columns used. Cuts to `max_columns`. */
int put_printable(FILE *out, const char *text, int max_columns);
