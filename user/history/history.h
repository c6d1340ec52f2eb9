/*
 * What `serve --history` keeps of each JVM, running or lately exited, in bounded memory. Any thread
 * may call these. None holds the lock for longer than one JVM's summary takes.
 */
#pragma once

#include <stdatomic.h>

#include "history/moment.h"
#include "history/shelves.h"

#define QUERY_TEXT_BYTES 512

/* Starts zeroed, which asks for every JVM. */
struct history_query {
    int64_t pid;
    char pod[QUERY_TEXT_BYTES], container[QUERY_TEXT_BYTES]; /* see place.h */
    char unit[QUERY_TEXT_BYTES], name[QUERY_TEXT_BYTES];     /* whole, or as a label has them */
};

struct history_use {
    int64_t bytes, dropped_records;
};

struct history *history_new(int64_t span_ns, size_t limit_bytes);
/* Every record of the run, shown or not, beginning with the header. */
void history_put(struct history *history, const struct record *record, struct moment now);
bool history_has_jvm(struct history *history, const struct history_query *query, struct moment now);
/* Gives the sink a whole recording, but stops early once `unwanted` is set. */
void history_replay(struct history *history, const struct history_query *query, struct moment now,
                    struct sink *sink, const atomic_bool *unwanted);
struct history_use history_use(struct history *history, struct moment now);
void history_free(struct history *history);
