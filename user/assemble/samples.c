#include "assemble/samples.h"

#include <stdlib.h>

#include "model/work.h"

/* A full ring loses a stretch of the pause, so what is left does not speak for the whole. */
#define TOLERABLE_LOSS_PERCENT 10

static int by_tid(const void *tid, const void *thread)
{
    uint32_t wanted = *(const __u32 *)tid, found = ((const struct event_head *)thread)->tid;

    return (wanted > found) - (wanted < found);
}

static struct thread_facts *thread_of(const struct pause_parts *parts, __u32 tid)
{
    const struct raw_pause *raw = parts->raw;

    if (tid == raw->event->vm.head.tid)
        return parts->facts.items;
    const struct thread_event *found =
        bsearch(&tid, raw->threads.items, raw->threads.count, sizeof(*found), by_tid);

    return found ? &parts->facts.items[1 + (found - raw->threads.items)] : NULL;
}

static struct sample classify(struct resolver *resolver, const struct sample_event *event)
{
    struct sample sample = {.event = event, .activity = resolver->activity(resolver, event)};

    sample.spins = event->manner == SAMPLE_YIELDS ||
                   (event->manner == SAMPLE_WORKS && sample.activity == ACTIVITY_IDLE);
    if (event->manner != SAMPLE_WORKS && sample.activity != UNKNOWN)
        sample.activity = ACTIVITY_IDLE;
    return sample;
}

static void count_sample(const struct sample *sample)
{
    struct thread_facts *thread = sample->thread;
    int64_t ticks = sample->event->ticks;
    bool idles = sample->spins || sample->event->manner != SAMPLE_WORKS;

    thread->samples += ticks;
    /* Waiting through system calls is not the kernel's doing. */
    thread->kernel_samples += sample->event->in_kernel && !idles ? ticks : 0;
    if (sample->is_early)
        return;
    thread->operation_samples += ticks;
    thread->idle_samples += idles ? ticks : 0;
}

void add_samples(struct assembly *assembly, struct pause_parts *parts)
{
    const struct raw_pause *raw = parts->raw;

    parts->samples.items =
        arena_alloc(&assembly->arena, raw->samples.count * sizeof(struct sample));
    LIST_EACH (event, raw->samples) {
        struct thread_facts *thread = thread_of(parts, event->head.tid);

        if (!thread || (thread->role != ROLE_VM && thread->role != ROLE_GC))
            continue;
        struct sample *sample = &parts->samples.items[parts->samples.count++];

        *sample = classify(assembly->resolver, event);
        sample->thread = thread;
        sample->is_early = (int64_t)event->at_ns < parts->pause->ttsp_ns;
        count_sample(sample);
    }
}

static int by_tick(const void *a, const void *b)
{
    const struct work_sample *left = a, *right = b;

    return (left->tick > right->tick) - (left->tick < right->tick);
}

void add_work(struct assembly *assembly, const struct pause_parts *parts,
              const struct breakdown *breakdown)
{
    work_samples samples = {
        arena_alloc(&assembly->arena, parts->samples.count * sizeof(struct work_sample)), 0};
    bool is_whole = parts->raw->event->lost.samples <=
                    scaled((int64_t)parts->raw->samples.count, TOLERABLE_LOSS_PERCENT, 100);
    struct workforce force = workforce_of(parts->facts);

    LIST_EACH (sample, parts->samples) {
        size_t thread = (size_t)(sample->thread - parts->facts.items);

        /* Until the safepoint is reached, only a collector that holds it up does its work. */
        if (is_whole && sample->activity != UNKNOWN &&
            (!sample->is_early || (thread && thread == breakdown->late_collector)))
            samples.items[samples.count++] =
                (struct work_sample){sample->event->tick, sample->event->ticks, sample->thread,
                                     (enum activity)sample->activity, sample->spins};
    }
    qsort(samples.items, samples.count, sizeof(*samples.items), by_tick);
    share_work(parts->pause, samples, breakdown, least(force.workers, force.cpus));
    if (!assembly->traits.sampling)
        parts->pause->samples = UNKNOWN;
}
