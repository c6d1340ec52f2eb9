/* What the kernel said of one pause, mark, name or caller: a single block that points to nothing
 * else. */
#pragma once

#include <sys/queue.h>

#include "base/list.h"
#include "shared.h"

enum raw_kind {
    RAW_PAUSE,
    RAW_MARK,
    RAW_NAME,
    RAW_CALLER,
};

struct raw_pause {
    const struct pause_event *event;   /* it ends after its last collection */
    LIST(struct thread_event) threads; /* all but the VM thread, by id */
    LIST(struct evidence_event) evidence;
    LIST(struct sample_event) samples;
    LIST(struct stack_event) stacks;
    LIST(struct segment_event) segments;
    struct pause_losses lost;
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
    };
};
