/* What follows the ? of /pauses and /report. */
#pragma once

#include "base/failure.h"
#include "history/history.h"

/* `text` may be NULL. A failure's message never repeats it. */
bool parse_query(const char *text, struct history_query *query, struct failure *failure);
