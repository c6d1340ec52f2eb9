/* One JVM being traced: from its events to its records. */
#pragma once

#include "jvm/jvm.h"
#include "kernel/kernel.h"
#include "kernel/samplers.h"
#include "model/cycles.h"
#include "model/totals.h"

/* What all targets share. */
struct tracer {
    struct kernel *kernel;
    int64_t min_ns;
    bool timeline, sampling;
    int64_t now_ns, wall_offset_ns; /* as of this round of draining */
    struct arena arena;             /* for the record being made */
    /* `shown` is false for a record that --min hides. */
    void (*emit)(struct tracer *tracer, const struct record *record, bool shown);
};

/* The events of a pause whose last event has not come yet. */
struct pending {
    uint64_t pause_ns;
    GROWING(struct thread_event) threads;
    GROWING(struct evidence_event) evidence;
    GROWING(struct segment_event) segments;
};

struct target {
    struct tracer *tracer;
    struct jvm *jvm;
    int index;
    struct jvm_slot *slot;
    struct uprobes *uprobes;
    struct samplers samplers;
    struct pending pending;
    struct totals *totals;
    struct cycles *cycles;
    GROWING(struct mark_event)
    alloc_failures; /* Shenandoah's, until the collection that ends them */
    int64_t attached_ns, checked_ns, safepoints_at_attach;
    int64_t pauses_since_check, pause_ns_since_check;
    struct lost unreported;
    uint64_t lost_pauses_seen, lost_marks_seen;
};

/* Takes the JVM only on success. */
struct target *target_attach(struct tracer *tracer, struct jvm *jvm, int index,
                             struct failure *failure);
void target_handle(struct target *target, const struct event_head *event, size_t bytes);
/* After each round of draining. False if the JVM cannot be traced after all. */
bool target_check(struct target *target, struct failure *failure);
/* To end: stop, drain the ring, summarise, free. */
void target_stop(struct target *target);
void target_summarise(struct target *target);
void target_free(struct target *target);

struct record target_record(const struct target *target, enum record_type type, int64_t at_ns);
void target_emit(struct target *target, const struct record *record, bool shown);
