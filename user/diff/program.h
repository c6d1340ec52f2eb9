/* What one recording says about one program: the sums over all its JVMs. */
#pragma once

#include "model/distribution.h"

#define GB (INT64_C(1) << 30)
#define STALLS "stalls" /* among the causes */

struct amount {
    const char *name;
    int64_t ns;
    const struct told_finding *told; /* of a finding, as its costliest JVM has it */
};

typedef GROWING(struct amount) amounts;

struct program {
    struct record *about; /* its first JVM's `jvm` record */
    const char *place;    /* what its replicas and its next run share, or NULL */
    int64_t jvms, cpus;
    int64_t traced_ns; /* UNKNOWN if that of any JVM is */
    int64_t longest_traced_ns;
    int64_t lost_ns, paused_ns, pauses, lost_pauses;
    int64_t allocated_bytes, collections;
    int64_t work_ns, sampled_ns, samples;
    int64_t p50_ns, p99_ns, max_ns;
    struct percentiles recorded; /* the pauses that have a record */
    double variance;             /* of `lost_ns`, if pauses and waits come at random */
    amounts causes, activities, findings;
    bool lacks_short_pauses; /* in its totals, too */
    bool is_mixed;           /* its JVMs differ in their collector, heap or release */
    bool has_only_pauses;    /* the first release measured nothing else */
};

struct program no_program(void);
/* Takes over what `more` holds. */
void program_add(struct program *program, struct program *more);
void program_free(struct program *program);
const char *program_name(const struct program *program);

void amounts_add(amounts *list, struct amount more);
const struct amount *amounts_find(const amounts *list, const char *name); /* or NULL */

/* Each is UNKNOWN if the recording lacks the figures. */
int64_t per_second(const struct program *program, int64_t amount);
int64_t per_gb(const struct program *program, int64_t amount);
int64_t loss_rate(const struct program *program);       /* nanoseconds a second */
int64_t allocation_rate(const struct program *program); /* bytes a second */
bool has_activities(const struct program *program);
/* Scales an activity's time in the sampled pauses up to all of the JVM's work. */
int64_t activity_ns(const struct program *program, int64_t sampled_ns);
