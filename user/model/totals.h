/* One JVM's running totals, in bounded memory. Summaries and metrics are both made from them. */
#pragma once

#include "model/distribution.h"
#include "model/findings.h"
#include "model/time_lost.h"

struct totals {
    struct histogram pauses[GC_KINDS], reaching;
    GROWING(struct total) operations; /* in the order in which they first ran */
    struct total causes[CAUSES], activities[ACTIVITIES];
    struct time_lost outside;
    struct findings findings;
    int64_t work_ns, samples;
    int64_t cpu_ns[ROLES], concurrent_cpu_ns;
    int64_t lost_pauses, lost_threads;
    unsigned max_threads; /* the rest share one row */
    struct arena names;
    struct details *details;
};

struct totals *totals_new(void);
void totals_free(struct totals *totals);
/* Gives a pause its finding, too. */
void totals_add(struct totals *totals, struct record *record, const struct jvm_info *jvm);
/* The summary points into `totals` and `arena`. */
struct summary totals_summarise(struct totals *totals, const struct record *jvm, int64_t traced_ns,
                                struct arena *arena);
/* The same as a record, for free(), and without ending what is open. */
struct record *totals_summarise_so_far(const struct totals *totals, const struct record *jvm,
                                       int64_t traced_ns, int64_t now_ns);
/* Gives a summary from an earlier release what it lacks, as far as its records tell. */
void totals_complete(struct totals *totals, struct summary *summary, const struct record *jvm,
                     struct arena *arena);
/* Frees what only a summary needs. After this the totals can only be read. */
void totals_close(struct totals *totals);
