/* One JVM's totals, in bounded memory, and the summary made from them. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

struct totals *totals_new(void);
void totals_free(struct totals *totals);
/* Counts a pause, collection, stall or loss, and ignores the rest. */
void totals_add(struct totals *totals, const struct record *record);
/* The summary points into `totals` and `arena`. */
struct summary totals_summarise(struct totals *totals, const struct record *jvm, int64_t traced_ns,
                                struct arena *arena);
