#include "assemble/threads.h"

#include <string.h>

#include "assemble/timeline.h"

/* Only the last few to arrive can be the straggler, so only they are looked into. */
#define NEAR_THE_END_NS (5 * MS)

static enum lateness lateness_of(struct resolver *resolver, const struct raw_pause *raw,
                                 const struct arrival *arrival, const struct thread_facts *facts)
{
    if (!(arrival->flags & (ARRIVED | SEEN_UNSAFE)))
        return NOT_LATE;
    if (arrival->flags & SEEN_UNSAFE ||
        (arrival->at_ns + NEAR_THE_END_NS > raw->event->clock.reached_ns &&
         resolver->stopped_at_poll(resolver, arrival)))
        return SURELY_LATE;
    /* The true straggler may be among the lost, so one that mostly waited is not blamed. */
    if (raw->lost.threads && facts->reaching[SCHED_ON_CPU] < facts->arrived_ns / 2)
        return NOT_LATE;
    return MAYBE_LATE;
}

static struct thread_facts facts_of(const struct thread_event *thread,
                                    const struct thread_times *times)
{
    struct thread_facts facts = {
        /* One that never left the CPU again went on into native code, at an unknown moment. */
        .arrived_ns = (int64_t)thread->arrival.at_ns,
        .waking_ns = (int64_t)min_ns(thread->waking_ns, times->ns[CLOCK_PAUSE][SCHED_QUEUED_IDLE]),
        .cpus_used = thread->cpus_used,
        .cpus_allowed = thread->cpus_allowed,
        .user_ticks_ns = (int64_t)thread->counters.user_ticks_ns,
        .system_ticks_ns = (int64_t)thread->counters.system_ticks_ns,
        .steal_ns = (int64_t)thread->counters.steal_ns,
        .minor_faults = (int64_t)thread->counters.minor_faults,
        .major_faults = (int64_t)thread->counters.major_faults,
        /* The fault of a huge page is counted for each of its small ones. */
        .numa_faults =
            (int64_t)min_u64(thread->counters.numa_faults, thread->counters.minor_faults)};

    memcpy(facts.whole, times->ns[CLOCK_PAUSE], sizeof(facts.whole));
    memcpy(facts.reaching, times->ns[CLOCK_REACHING], sizeof(facts.reaching));
    memcpy(facts.awaited, times->ns[CLOCK_AWAITED], sizeof(facts.awaited));
    return facts;
}

static enum role role_in_pause(const struct thread_identity *identity, bool runs_the_pause)
{
    if (runs_the_pause)
        return ROLE_VM;
    return identity && identity->role != ROLE_VM ? identity->role : ROLE_OTHER;
}

static void add_thread(struct assembly *assembly, struct pause_parts *parts,
                       const struct thread_event *event)
{
    struct resolver *resolver = assembly->resolver;
    struct arena *arena = &assembly->arena;
    size_t index = parts->facts.count++;
    struct thread *thread = &parts->pause->threads.items[parts->pause->threads.count++];
    struct thread_facts *facts = &parts->facts.items[index];
    struct thread_times times = event->times;
    const struct stack_event *stack = stack_of_thread(parts->raw, (int32_t)event->ns_tid);
    const struct thread_identity *identity = resolver->thread(
        resolver, (struct thread_clues){.tid = (pid_t)event->head.tid,
                                        .ns_tid = (pid_t)event->ns_tid,
                                        .comm = event->comm,
                                        .pthread = event->pthread,
                                        .blamed_ns = stack ? stack->head.pause_ns : 0,
                                        .is_hidden = parts->is_hidden});

    times_close(&times, &parts->raw->event->clock);
    add_known(&assembly->thread_ns, parts->pause->duration_ns);
    add_known(&assembly->made_up_ns, (int64_t)times.made_up_ns);
    assembly->most_made_up_ns = most(assembly->most_made_up_ns, (int64_t)times.made_up_ns);
    parts->events[index] = event;
    *facts = facts_of(event, &times);
    facts->role = role_in_pause(identity, !index);
    *thread = (struct thread){.tid = event->head.tid,
                              .switches = times.switches,
                              .role = (int)facts->role,
                              .name = identity ? arena_copy(arena, identity->name)
                                               : arena_text(arena, event->comm, COMM_BYTES)};
    for (uint32_t state = 0; state < SCHED_STATES; state++)
        thread->ns[recorded_state(state)] += facts->whole[state];
    if (identity && facts->role == ROLE_GC) {
        facts->is_worker = identity->works & IN_PAUSES;
        facts->works_in_cycles = identity->works & IN_CYCLES;
    } else if (index && (facts->role != ROLE_OTHER || !assembly->traits.tells_java_threads)) {
        facts->lateness = lateness_of(resolver, parts->raw, &event->arrival, facts);
    }
    facts->is_still_awaited = event->arrival.flags & STILL_AWAITED;
    if (assembly->traits.timeline)
        build_timeline(thread, event, parts->raw, parts->pause->duration_ns, arena);
}

void add_threads(struct assembly *assembly, struct pause_parts *parts)
{
    struct arena *arena = &assembly->arena;
    size_t count = parts->raw->threads.count + 1;

    parts->pause->threads.items = arena_alloc(arena, count * sizeof(struct thread));
    parts->facts.items = arena_alloc(arena, count * sizeof(struct thread_facts));
    parts->events = arena_alloc(arena, count * sizeof(void *));
    add_thread(assembly, parts, &parts->raw->event->vm);
    LIST_EACH (thread, parts->raw->threads)
        add_thread(assembly, parts, thread);
}
