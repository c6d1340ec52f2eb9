#include "assemble/pause.h"

#include <stdlib.h>
#include <string.h>

#include "assemble/collections.h"
#include "assemble/culprit.h"
#include "assemble/timeline.h"
#include "base/units.h"
#include "base/utf8.h"
#include "jvm/methods.h"
#include "jvm/operations.h"

/* Only the last few to arrive can be the straggler, so only they are looked into. */
#define NEAR_THE_END_NS (5 * MS)

static enum lateness lateness_of(const struct target *target, const struct arrival *arrival,
                                 const struct pause_event *event)
{
    /* The true straggler may be among the lost. */
    if (event->threads_lost || !(arrival->flags & (ARRIVED | SEEN_UNSAFE)))
        return NOT_LATE;
    if (arrival->flags & SEEN_UNSAFE ||
        (arrival->at_ns + NEAR_THE_END_NS > event->clock.reached_ns &&
         stopped_at_poll(&target->jvm->vm, arrival)))
        return SURELY_LATE;
    return MAYBE_LATE;
}

static struct thread_facts facts_of(const struct thread_event *thread,
                                    const struct pause_clock *clock)
{
    struct thread_times times = thread->times;
    struct thread_facts facts = {
        /* One that never left the CPU again went on into native code, at an unknown moment. */
        .arrived_ns = (int64_t)thread->arrival.at_ns,
        .user_samples = thread->user_samples,
        .kernel_samples = thread->kernel_samples,
        .user_ticks_ns = (int64_t)thread->counters.user_ticks_ns,
        .system_ticks_ns = (int64_t)thread->counters.system_ticks_ns,
        .steal_ns = (int64_t)thread->counters.steal_ns,
        .minor_faults = (int64_t)thread->counters.minor_faults,
        .major_faults = (int64_t)thread->counters.major_faults};

    times_close(&times, clock);
    memcpy(facts.whole, times.ns[CLOCK_PAUSE], sizeof(facts.whole));
    memcpy(facts.reaching, times.ns[CLOCK_REACHING], sizeof(facts.reaching));
    memcpy(facts.awaited, times.ns[CLOCK_AWAITED], sizeof(facts.awaited));
    return facts;
}

static void add_thread(struct target *target, struct pause_parts *parts,
                       const struct thread_event *event)
{
    struct arena *arena = &target->tracer->arena;
    size_t index = parts->facts.count++;
    struct thread *thread = &parts->pause->threads.items[parts->pause->threads.count++];
    struct thread_facts *facts = &parts->facts.items[index];
    pid_t tid = (pid_t)event->head.tid;
    const struct thread_identity *identity = threads_identify(
        target->jvm->threads,
        (struct thread_clues){tid, (pid_t)event->ns_tid, event->comm, event->pthread, 0});

    parts->events[index] = event;
    *facts = facts_of(event, &parts->event->clock);
    facts->role = !index                                  ? ROLE_VM
                  : identity && identity->role != ROLE_VM ? identity->role
                                                          : ROLE_OTHER;
    *thread = (struct thread){.tid = tid,
                              .switches = event->times.switches,
                              .role = (int)facts->role,
                              .name = identity ? arena_copy(arena, identity->name)
                                               : arena_text(arena, event->comm, COMM_BYTES)};
    for (uint32_t state = 0; state < SCHED_STATES; state++)
        thread->ns[recorded_state(state)] += facts->whole[state];
    if (facts->role == ROLE_VM || facts->role == ROLE_GC) {
        facts->sampled = samplers_cover(&target->samplers, tid, parts->pause->start_ns);
        if (!facts->sampled && (!index || is_pause_worker(thread->name)))
            samplers_add(&target->samplers, tid, kernel_now_ns(target->tracer->kernel));
    } else if (facts->role != ROLE_OTHER || !threads_pthread_offset(target->jvm->threads)) {
        facts->lateness = lateness_of(target, &event->arrival, parts->event);
    }
    if (target->tracer->timeline)
        build_timeline(thread, event, &target->pending, parts->pause->duration_ns, arena);
}

static int by_tid(const void *a, const void *b)
{
    __u32 left = ((const struct thread_event *)a)->head.tid;
    __u32 right = ((const struct thread_event *)b)->head.tid;

    return (left > right) - (left < right);
}

static void add_threads(struct target *target, struct pause_parts *parts)
{
    struct arena *arena = &target->tracer->arena;
    struct pending *pending = &target->pending;
    size_t count = pending->threads.count + 1;

    parts->pause->threads.items = arena_alloc(arena, count * sizeof(struct thread));
    parts->facts.items = arena_alloc(arena, count * sizeof(struct thread_facts));
    parts->events = arena_alloc(arena, count * sizeof(void *));
    if (pending->threads.count > 1)
        qsort(pending->threads.items, pending->threads.count, sizeof(struct thread_event), by_tid);
    add_thread(target, parts, &parts->event->vm);
    LIST_EACH (thread, pending->threads)
        add_thread(target, parts, thread);
}

static const char *operation_name(struct target *target, const struct pause_event *event,
                                  const struct operation_entry *operation)
{
    const struct jvm *jvm = target->jvm;
    const char *class_name = libjvm_class_of(jvm->library, operation->identity - jvm->bias);
    char name[80];

    if (jvm->layout.operation_type)
        return (size_t)event->operation_type < jvm->operation_names.count
                   ? jvm->operation_names.items[event->operation_type]
                   : NULL;
    if (same_text(jvm->about.jvm.timing, "exact"))
        return operation_as_logged(class_name);
    return arena_copy(&target->tracer->arena,
                      operation_as_logged(libjvm_string(
                          jvm->library, operation->identity - jvm->bias, name, sizeof(name))));
}

/* Returns the longest, or NULL. */
static const struct operation_entry *add_operations(struct target *target, struct pause *pause,
                                                    const struct pause_event *event)
{
    size_t count = (size_t)least(event->operation_count, MAX_OPERATIONS);
    const struct operation_entry *longest = count ? event->operations : NULL;

    pause->other_operations.items = arena_alloc(&target->tracer->arena, count * sizeof(char *));
    for (size_t i = 1; i < count; i++)
        if (event->operations[i].duration_ns > longest->duration_ns)
            longest = &event->operations[i];
    for (size_t i = 0; i < count; i++)
        if (&event->operations[i] != longest)
            pause->other_operations.items[pause->other_operations.count++] =
                or_else(operation_name(target, event, &event->operations[i]), "unknown");
    pause->operation = longest ? operation_name(target, event, longest) : "none";
    return longest;
}

/* Returns how often that thread has asked for this operation in a row. */
static int64_t add_requester(struct target *target, struct pause *pause,
                             const struct operation_entry *operation)
{
    struct thread_identity *identity =
        operation && operation->requester_ns_tid > 0
            ? threads_identify(target->jvm->threads,
                               (struct thread_clues){.ns_tid = operation->requester_ns_tid,
                                                     .address = operation->requester})
            : NULL;

    pause->requester = (struct thread_ref){.tid = UNKNOWN};
    if (!identity)
        return 0;
    pause->requester =
        (struct thread_ref){identity->tid, arena_copy(&target->tracer->arena, identity->name)};
    if (!pause->operation || pause->gc.count || identity->role == ROLE_VM)
        return 0;
    if (strncmp(identity->requested, pause->operation, sizeof(identity->requested) - 1) != 0)
        identity->requests = 0;
    snprintf(identity->requested, sizeof(identity->requested), "%s", pause->operation);
    return ++identity->requests;
}

static int64_t count_or_unknown(int32_t count)
{
    return count < 0 ? UNKNOWN : count;
}

static void add_statistics(const struct target *target, struct pause_parts *parts)
{
    const struct pause_event *event = parts->event;
    struct pause *pause = parts->pause;
    struct safepoint_stats *stats = &pause->safepoint;
    bool reached = event->clock.reached_ns != NOT_YET;
    bool evaluates =
        same_text(target->jvm->about.jvm.timing, "exact") && !target->jvm->layout.operation;
    int64_t first_operation_ns =
        event->operation_count ? (int64_t)event->operations[0].start_ns : pause->duration_ns;

    *stats =
        (struct safepoint_stats){.threads_total = count_or_unknown(event->threads_total),
                                 .threads_running = count_or_unknown(event->threads_running),
                                 /* The JVMs that tell wait for each of those. */
                                 .threads_waited_for = count_or_unknown(event->threads_running),
                                 .spin_ns = UNKNOWN,
                                 .block_ns = UNKNOWN,
                                 .cleanup_ns = UNKNOWN,
                                 .operation_ns = UNKNOWN};
    pause->ttsp_ns =
        reached ? (int64_t)min_ns(event->clock.reached_ns, event->clock.released_ns) : UNKNOWN;
    if (!reached)
        return;
    int64_t stopped_ns = pause->duration_ns - pause->ttsp_ns;

    stats->spin_ns = parts->facts.items[0].reaching[SCHED_ON_CPU];
    stats->block_ns = pause->ttsp_ns - stats->spin_ns;
    if (evaluates || event->cleanup_ns >= 0)
        stats->cleanup_ns =
            least(evaluates ? most(first_operation_ns - pause->ttsp_ns, 0) : event->cleanup_ns,
                  stopped_ns);
    stats->operation_ns = stopped_ns - most(stats->cleanup_ns, 0);
}

void record_pause(struct target *target, const struct pause_event *event)
{
    struct tracer *tracer = target->tracer;
    int64_t start_ns = (int64_t)event->vm.head.pause_ns;
    struct record record = target_record(target, RECORD_PAUSE, start_ns);
    struct pause *pause = &record.pause;
    struct pause_parts parts = {.pause = pause, .event = event};

    *pause = (struct pause){.seq = (int64_t)event->seq,
                            .start_ns = start_ns,
                            .duration_ns = (int64_t)event->clock.released_ns,
                            .release_ns = (int64_t)(event->end_ns - event->clock.released_ns)};
    add_threads(target, &parts);
    add_statistics(target, &parts);
    const struct operation_entry *operation = add_operations(target, pause, event);
    const struct gc *in_cycle = add_gcs(target, pause, event, operation);
    int64_t requests = add_requester(target, pause, operation);
    struct breakdown breakdown = break_down(parts.facts, pause->safepoint.threads_total);
    struct evidence evidence = gather_evidence(target, &parts, &breakdown);

    evidence.requests = requests;
    pause->cpu = sum_cpu_use(parts.facts, kernel_facts(tracer->kernel)->has_steal);
    judge(pause, parts.facts, &breakdown, &evidence, &tracer->arena);
    bool shown = pause_passes(pause, tracer->min_ns);

    target_emit(target, &record, shown);
    record_collections(target, pause, event, in_cycle, shown);
}
