/* Gathers one JVM's events into raw items. Each kind of detail has a budget of its own. */
#pragma once

#include "assemble/raw.h"

#define MAX_EVIDENCE 1024
#define MAX_TASKS 32

/* The events of a pause whose last event has not come yet. */
struct gathering {
    __u64 pause_ns;
    GROWING(struct thread_event) threads;
    GROWING(struct evidence_event) evidence; /* each thread's weightiest of a kind */
    GROWING(struct sample_event) samples;
    GROWING(struct stack_event) stacks;
    GROWING(struct segment_event) segments;
    GROWING(struct task_event) tasks;
    struct pause_losses lost;
};

/*
 * Returns the item that this event completes, for free(), or NULL. A pause whose details would take
 * more than `room_bytes` keeps only those that its verdict is likely to need.
 */
struct raw *gather(struct gathering *gathering, const struct event_head *event, size_t bytes,
                   size_t room_bytes);
/* A look at the pause that began at `open_ns`, with copies of its details. */
struct raw *gather_so_far(struct gathering *gathering, int64_t open_ns, size_t room_bytes);
struct raw *gather_beat(struct beat beat);
void gathering_free(struct gathering *gathering);
