#include "assemble/samples.h"

#include <stdlib.h>

#include "jvm/activities.h"
#include "model/work.h"

/* A full ring loses a stretch of the pause, so what is left does not speak for the whole. */
#define TOLERABLE_LOSS_PERCENT 10

static struct thread_facts *thread_of(const struct pause_parts *parts, __u32 tid)
{
    const struct raw_pause *raw = parts->raw;

    if (tid == raw->event->vm.head.tid)
        return parts->facts.items;
    if (!raw->threads.count)
        return NULL;
    const struct thread_event *found = bsearch(&(struct event_head){.tid = tid}, raw->threads.items,
                                               raw->threads.count, sizeof(*found), by_tid);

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

static bool idles(const struct sample *sample)
{
    return sample->spins || sample->event->manner != SAMPLE_WORKS;
}

static void count_tick(const struct sample *first, const struct sample *end)
{
    bool is_worked_on = false;

    for (const struct sample *sample = first; sample < end; sample++)
        is_worked_on |= sample->thread->is_worker && !idles(sample);
    for (const struct sample *sample = first; sample < end; sample++) {
        struct thread_facts *thread = sample->thread;
        int64_t ticks = sample->event->ticks, idle_ticks = idles(sample) ? ticks : 0;

        thread->samples += ticks;
        /* Waiting through system calls is not the kernel's doing. */
        thread->kernel_samples += sample->event->in_kernel ? ticks - idle_ticks : 0;
        if (sample->is_early)
            continue;
        thread->operation_samples += ticks;
        thread->idle_samples += idle_ticks;
        thread->waiting_samples += is_worked_on ? 0 : idle_ticks;
    }
}

static int by_tick(const void *a, const void *b)
{
    uint32_t left = ((const struct sample *)a)->event->tick,
             right = ((const struct sample *)b)->event->tick;

    return (left > right) - (left < right);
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
    }
    struct sample *all = parts->samples.items;

    qsort(all, parts->samples.count, sizeof(*all), by_tick);
    for (size_t from = 0, to = 0; from < parts->samples.count; from = to) {
        while (to < parts->samples.count && !by_tick(&all[from], &all[to]))
            to++;
        count_tick(&all[from], &all[to]);
    }
}

/* A stack that ends in the C library has lost its frames, but one of them is known. */
static void add_operation_frame(const struct pause *pause, struct sample *sample)
{
    int64_t from_ns = pause->duration_ns - pause->safepoint.operation_ns;

    if (sample->activity == ACTIVITY_OTHER && sample->thread->role == ROLE_VM &&
        (int64_t)sample->event->at_ns >= from_ns)
        sample->activity = (int)activity_of_operation(pause->operation);
}

void add_work(struct assembly *assembly, const struct pause_parts *parts,
              const struct breakdown *breakdown)
{
    work_samples samples = {
        arena_alloc(&assembly->arena, parts->samples.count * sizeof(struct work_sample)), 0};
    bool is_whole = assembly->traits.sampling &&
                    parts->raw->event->lost.samples <=
                        scaled((int64_t)parts->raw->samples.count, TOLERABLE_LOSS_PERCENT, 100);
    struct workforce force = workforce_of(parts->facts);

    LIST_EACH (sample, parts->samples) {
        size_t thread = (size_t)(sample->thread - parts->facts.items);

        add_operation_frame(parts->pause, sample);
        /* Until the safepoint is reached, only a collector that holds it up does its work. */
        if (is_whole && sample->activity != UNKNOWN &&
            (!sample->is_early || (thread && thread == breakdown->late_collector)))
            samples.items[samples.count++] =
                (struct work_sample){sample->event->tick, sample->event->ticks, sample->thread,
                                     (enum activity)sample->activity, sample->spins};
    }
    share_work(parts->pause, samples, breakdown, least(force.workers, force.cpus));
    if (!assembly->traits.sampling)
        parts->pause->samples = UNKNOWN;
}
