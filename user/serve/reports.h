/* /pauses and /report: the history, as a recording and as a page. */
#pragma once

#include "history/history.h"
#include "serve/downloads.h"

/* False if `path` is neither. Without --history, `history` and `downloads` are NULL. */
bool answer_from_history(struct evhttp_request *request, const char *path, struct history *history,
                         struct downloads *downloads);
