/*
 * A capture holds what the kernel sent about one JVM, and what the resolver answered. It is a row
 * of chunks, each padded to eight bytes. `make captures` writes them anew when the events change.
 */
#pragma once

#include "assemble/assemble.h"
#include "jvm/java_stack.h"

enum chunk_kind {
    CHUNK_SIZES, /* first, so that a capture from before the events changed is refused */
    CHUNK_TRAITS,
    CHUNK_EVENT,
    CHUNK_ANSWER,
};

struct chunk {
    uint32_t kind, bytes;
};

/* After those of enum question. */
enum {
    ASK_THREAD = 100,
    ASK_POLL,
    ASK_METHOD,
    ASK_RUNNING_METHOD,
    ASK_JAVA_FRAME,
    ASK_ACTIVITY,
};

struct answer {
    uint64_t key;
    uint32_t question;
    int32_t number, tid;
    uint32_t works;
    char text[120];
};

static const uint32_t chunk_sizes[] = {[EVENT_THREAD] = sizeof(struct thread_event),
                                       [EVENT_PAUSE] = sizeof(struct pause_event),
                                       [EVENT_EVIDENCE] = sizeof(struct evidence_event),
                                       [EVENT_SAMPLE] = sizeof(struct sample_event),
                                       [EVENT_SEGMENT] = sizeof(struct segment_event),
                                       [EVENT_MARK] = sizeof(struct mark_event),
                                       [EVENT_NAME] = sizeof(struct name_event),
                                       [EVENT_STACK] = sizeof(struct stack_event),
                                       [EVENT_CALLER] = sizeof(struct stack_event),
                                       [EVENT_HOLDUP] = sizeof(struct holdup_event),
                                       [EVENT_TASK] = sizeof(struct task_event),
                                       [EVENT_HELD] = sizeof(struct event_head),
                                       sizeof(struct traits),
                                       sizeof(struct answer)};

static inline uint64_t arrival_key(const struct arrival *arrival)
{
    return arrival->last_pc ^ arrival->poll_pc << 1;
}

static inline uint64_t sample_key(const struct sample_event *sample)
{
    return (uint64_t)sample->tick << 32 | sample->head.tid;
}

static inline uint64_t frame_key(const struct stack_event *stack, size_t depth)
{
    return (stack->head.pause_ns ^ stack->sp) * MAX_JAVA_FRAMES + depth;
}
