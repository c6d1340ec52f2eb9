/* A JVM that is being traced, as the draining thread sees it. Nothing here waits for anything. */
#pragma once

#include "capture/gather.h"
#include "capture/target_job.h"

enum stage {
    ATTACHING,
    TRACING,
    LEAVING,   /* its probes are ignored, but the ring may still hold its events */
    FINISHING, /* its job has the last of them */
    GONE,
};

/* See vigil.h. */
struct vigil {
    int64_t open_ns, due_ns, asked_ns;
    bool was_old;
};

struct target {
    struct target_job work; /* must be first: job callbacks cast the job to the target */
    struct record *about;
    enum stage stage;
    bool must_leave, reported_hang;
    bool is_confirmed; /* set when its job finds it traced, for the owner to clear */
    bool is_abandoned; /* its job hangs, so it cannot be freed */

    struct gathering gathering;
    struct vigil vigil;
    int64_t beat_open_ns;
    uint64_t begun_at_beat;
    bool has_holdups; /* since the last beat */
    bool has_new_work;
    int64_t created_ns, checked_ns, left_ns, losses_seen_ns;
    uint64_t lost_pauses, lost_marks; /* the slot's counts, as far as they are accounted for */
    struct record *summary;           /* once it is gone */
    struct ending ending;
};

/* Takes a ready JVM, and starts attaching to it. */
struct target *target_new(struct capture *capture, struct jvm *jvm, int index);
void target_take(struct target *target, const struct event_head *event, size_t bytes);
/* After each round of draining. */
void target_attend(struct target *target, int64_t now_ns);
/* Once a second: the first before a round of draining, and the second after it. */
void target_prepare_beat(struct target *target);
void target_beat(struct target *target, int64_t now_ns);
/* For how long the hooks have had a pause open, or UNKNOWN. */
int64_t target_pause_age_ns(const struct target *target, int64_t now_ns);
void target_verify(struct target *target);
/* It is GONE, with its summary published, some rounds later. */
void target_leave(struct target *target);
/* At the end of the trace, for one whose job hangs. It is GONE at once. */
void target_abandon(struct target *target);
void target_free(struct target *target);
