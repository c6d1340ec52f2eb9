/* What the kernel said of one thing, or a look at the clock: one block that points to no other. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/list.h"
#include "shared.h"

enum raw_kind {
    RAW_PAUSE,
    RAW_MARK,
    RAW_NAME,
    RAW_CALLER,
    RAW_HOLDUP,
    RAW_BEAT,
    RAW_LOOK,
};

struct raw_pause {
    const struct pause_event *event;   /* it ends after its last collection */
    LIST(struct thread_event) threads; /* all but the VM thread, by id */
    LIST(struct evidence_event) evidence;
    LIST(struct sample_event) samples;
    LIST(struct stack_event) stacks;
    LIST(struct segment_event) segments;
    LIST(struct task_event) tasks;
    struct pause_losses lost;
};

/* The order of a pause's threads, for qsort() and bsearch() on any events. */
static inline int by_tid(const void *a, const void *b)
{
    uint32_t left = ((const struct event_head *)a)->tid,
             right = ((const struct event_head *)b)->tid;

    return (left > right) - (left < right);
}

/* All that ended before `now_ns` has come before this. */
struct beat {
    int64_t now_ns;
    int64_t open_ns; /* the begin of the pause that was open then, or 0 */
};

/* A call to look at a pause that is still open. */
struct raw_look {
    struct raw_pause so_far; /* with no `event` and no `threads` yet */
    int64_t open_ns;
    int64_t left_ns; /* when the trace of it ended, or 0 */
};

struct raw {
    STAILQ_ENTRY(raw) link;
    size_t bytes;
    enum raw_kind kind;
    bool follows_loss; /* pauses or marks before it are missing */
    union {
        struct raw_pause pause;
        const struct mark_event *mark;
        const struct name_event *name;
        const struct stack_event *caller;
        const struct holdup_event *holdup;
        struct beat beat;
        struct raw_look look;
    };
};
