/* What follows the ? of /pauses and /report. */
#pragma once

#include <limits.h>

#include "base/failure.h"
#include "history/history.h"

struct query {
    int64_t pid;                  /* UNKNOWN for any */
    char pod[2 * (NAME_MAX + 1)]; /* empty for any */
};

/* `text` may be NULL. A failure's message never repeats it. */
bool parse_query(const char *text, struct query *query, struct failure *failure);
struct history_query as_history_query(const struct query *query);
