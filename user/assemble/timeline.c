#include "assemble/timeline.h"

#include <stdlib.h>

#include "base/units.h"

#define CHANGES_PER_SEGMENT 3
#define TOLERANCE_NS (10 * US) /* for an event that raced with the release */

struct builder {
    struct thread *thread;
    int64_t at_ns, duration_ns;
    int64_t ns[THREAD_STATES];
};

enum thread_state recorded_state(uint32_t sched_state)
{
    static const enum thread_state states[SCHED_STATES] = {ON_CPU,    RUNQUEUE, RUNQUEUE, RUNQUEUE,
                                                           THROTTLED, BLOCKED,  STOPPED,  SLEEP};

    return states[sched_state % SCHED_STATES];
}

static void extend(struct builder *builder, enum thread_state state, uint64_t until_ns)
{
    struct thread *thread = builder->thread;
    int64_t end_ns = (int64_t)min_ns(until_ns, (uint64_t)builder->duration_ns);
    size_t count = thread->timeline.count;

    if (end_ns <= builder->at_ns)
        return;
    if (!count || thread->timeline.items[count - 1].state != (int)state)
        thread->timeline.items[thread->timeline.count++] =
            (struct change){builder->at_ns, (int)state};
    builder->ns[state] += end_ns - builder->at_ns;
    builder->at_ns = end_ns;
}

void build_timeline(struct thread *thread, const struct thread_event *event,
                    const struct raw_pause *raw, int64_t duration_ns, struct arena *arena)
{
    struct builder builder = {.thread = thread, .duration_ns = duration_ns};
    size_t segments = 1;

    LIST_EACH (segment, raw->segments)
        segments += segment->head.tid == event->head.tid;
    thread->timeline.items =
        arena_alloc(arena, segments * CHANGES_PER_SEGMENT * sizeof(struct change));
    LIST_EACH (segment, raw->segments) {
        if (segment->head.tid != event->head.tid)
            continue;
        bool split = segment->throttled_until_ns > segment->throttled_from_ns;

        if (split) {
            extend(&builder, RUNQUEUE, segment->throttled_from_ns);
            extend(&builder, THROTTLED, segment->throttled_until_ns);
        }
        extend(&builder, split ? RUNQUEUE : recorded_state(segment->state), segment->end_ns);
    }
    extend(&builder, recorded_state(event->times.state), NOT_YET);
    for (int state = 0; state < THREAD_STATES; state++)
        if (labs(builder.ns[state] - thread->ns[state]) > TOLERANCE_NS)
            thread->timeline.count = 0;
}
