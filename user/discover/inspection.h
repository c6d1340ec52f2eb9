/* A look at one process, as a job: its files and its memory may hang. */
#pragma once

#include "base/clock.h"
#include "base/jobs.h"
#include "discover/selection.h"

#define STARVED_ATTEMPTS 10                 /* of one that found no descriptor to spare */
#define INSPECTION_PATIENCE_NS (3 * SECOND) /* one that hangs for so long is reported */

enum outcome {
    LOOK_READY,
    LOOK_STARTING, /* libjvm is there, but the VM has not been created yet */
    LOOK_REFUSED,
    LOOK_NO_JVM,   /* not yet, or never */
    LOOK_UNWANTED, /* gone, or not one of those asked for */
    LOOK_UNNAMED,  /* not one of those asked for, unless by a name that is yet to appear */
    LOOK_SAME,     /* it is the process that `known_start_ticks` names */
    LOOK_STARVED,  /* descriptors ran out, so nothing was learnt */
};

struct inspection {
    struct job job;

    pid_t pid; /* a thread's id stands for its process */
    struct jvm_options options;
    bool searches; /* it was not asked for by PID, so these two and a cheap first look apply: */
    struct selection selection;
    pid_t ancestor;
    bool keeps;   /* a JVM that is ready or starting stays open */
    bool started; /* its VM thread is known to be there */
    uint64_t known_start_ticks;

    enum outcome outcome;
    struct failure failure; /* unless it is ready */
    struct record *record;  /* `jvm` if it is ready, else `untraceable`; NULL with no process */
    struct jvm *jvm;        /* for the caller to take, or for the next look */
    uint64_t start_ticks;
    int64_t age_ns;

    struct record *_Atomic glimpse; /* what was known before anything could hang */
};

/* `job.report`, and the fields down to `known_start_ticks`, are the caller's to set. */
void inspection_start(struct inspection *inspection);
/* Forgets all that was found. Not while it is under way. */
void inspection_clear(struct inspection *inspection);
/* False if it is running, and so must not be freed. */
bool inspection_cancel(struct inspection *inspection);
/* True once it has hung for long. It then fills in `refusal`, which is valid while it hangs. */
bool inspection_hangs(struct inspection *inspection, struct record *refusal);

void complain_about(const struct record *refusal);

/* For a command with no event loop. Looks once at each, and visits them in order; one that hangs,
 * with its refusal and no `inspection`. */
typedef void inspection_visitor(void *context, struct inspection *inspection,
                                const struct record *record);
void inspect_each(const pid_t *pids, size_t count, const struct inspection *settings,
                  inspection_visitor *visit, void *context);
