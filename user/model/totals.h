/* One JVM's totals, in bounded memory, and the summary made from them. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

struct stats *stats_new(void);
void stats_free(struct stats *stats);
/* Counts a pause, collection, stall or loss, and ignores the rest. */
void stats_add(struct stats *stats, const struct record *record);
/* The summary points into `stats` and `arena`. */
struct summary stats_summarise(struct stats *stats, const struct record *jvm, int64_t traced_ns,
                               struct arena *arena);
