/* What the parts of assembly share: one JVM's state between pauses, and the way out for records. */
#pragma once

#include "assemble/raw.h"
#include "assemble/resolver.h"
#include "model/breakdown.h"
#include "model/cycles.h"
#include "model/verdict.h"

#define REQUESTERS 64

/*
 * The record has no `jvm_id`, and its time is on the events' clock. `shown` is false if --min hides
 * it.
 */
typedef void record_handler(void *context, struct record *record, bool shown);

/* How often in a row one thread has asked for one operation. */
struct requests {
    int32_t ns_tid;
    struct repetition so_far;
    char operation[24];
};

/* A thread that has called System.gc(). */
struct gc_caller {
    struct requester requester; /* with no `thread` if there is none */
    int64_t gc_id;
    uint32_t gc_calls; /* the count, with its own call; once it is served, at that moment */
    struct arena arena;
};

struct assembly {
    struct traits traits;
    struct resolver *resolver;
    record_handler *handler;
    void *context;
    int64_t studied_ns; /* a shorter pause is only counted. At first it is the traits' `min_ns` */

    bool has_had_loss;             /* of events on their way here */
    struct lost lost;              /* for the caller to report and zero */
    int64_t thread_ns, made_up_ns; /* all threads' times so far, and the part with no event */
    int64_t most_made_up_ns;       /* for one thread in one pause */

    struct arena arena; /* for the raw item at hand */
    struct cycles *cycles;
    struct heap_reading heap_after_gc;         /* the latest in a pause */
    GROWING(struct mark_event) alloc_failures; /* Shenandoah's, until their collection */
    struct holdups *holdups;
    struct critical *critical;
    struct pacing *pacing;
    struct record *open_pause; /* the latest */
    int ending;                /* of the trace, for what is still going on then */
    struct requests requests[REQUESTERS];
    struct gc_caller caller, next_caller; /* of the latest collection, and one that still waits */
};

/* Of the VM thread or a GC thread. */
struct sample {
    const struct sample_event *event;
    struct thread_facts *thread;
    int activity;
    bool spins;    /* for want of work */
    bool is_early; /* the safepoint was not reached yet */
};

/* A pause being put together. Its three lists of threads run in parallel. */
struct pause_parts {
    struct pause *pause;
    const struct raw_pause *raw;
    bool is_open, is_hidden;
    bool is_for_collector; /* its requester is one of the GC's own threads */
    facts_list facts;
    const struct thread_event **events;
    LIST(struct sample) samples; /* in the order of their ticks */
};

const char *resolve(struct assembly *assembly, enum question question, uint64_t key);
/* NULL if none was copied. */
const struct stack_event *stack_of_thread(const struct raw_pause *raw, int32_t ns_tid);
/* `stack` may be NULL. */
struct java_place java_place_of(struct assembly *assembly, const struct stack_event *stack,
                                struct arena *arena);
/* The thread that a mark is about. Valid until the resolver's next answer; may be NULL. */
const struct thread_identity *thread_of_mark(struct assembly *assembly,
                                             const struct mark_event *mark);
struct named_thread named(struct assembly *assembly, const struct thread_identity *identity);
const char *path_of(const struct path_names *names, struct arena *arena);
/* The age at which to report an open pause or stall again: double, but at least once a minute. */
int64_t next_report_age_ns(int64_t age_ns);
void emit(struct assembly *assembly, struct record record, bool shown);
/* For a number that the JVM chose: one that is negative, or beyond any real one, is unknown. */
int64_t if_plausible(int64_t number);
