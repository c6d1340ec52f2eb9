/*
 * One JVM's recent totals, which count every record. Nothing can be taken out of totals, so a new
 * set starts in each span. Summaries come from the older set, which covers one to two spans.
 */
#pragma once

#include "history/moment.h"
#include "model/totals.h"

struct period {
    struct totals *totals;
    int64_t from_ns; /* earlier than its start, if something that began earlier counts in it */
    struct lost lost;
};

struct recent {
    struct period older, newer;           /* in the first span there is no newer one */
    int64_t span_ns, started_ns, next_ns; /* all times here are the steady clock's */
};

void recent_start(struct recent *recent, int64_t span_ns, int64_t now_ns);
void recent_add(struct recent *recent, const struct record *record, const struct record *about,
                struct moment now);
void recent_count_losses(struct recent *recent, const struct lost *lost);
/* A `summary` record up to now, for free(). `older.lost` then goes with it. */
struct record *recent_summary(struct recent *recent, const struct record *about, struct moment now);
void recent_end(struct recent *recent);
