#include "capture/look.h"

#include <stdlib.h>
#include <string.h>

#include "assemble/open_pause.h"
#include "base/utf8.h"
#include "jvm/operations.h"
#include "jvm/safepoint.h"
#include "jvm/stack_copy.h"
#include "kernel/open_pauses.h"
#include "model/syscalls.h"

/* Threads that have had no event, and that sleep, are most of a large JVM. */
#define MAX_SIGHTED MAX_PAUSED_THREADS
/* A VM thread that has slept for this long in reaching a safepoint is polling for late threads. */
#define POLLING_NS (2 * MS)

struct snapshot {
    const struct onlooker *of;
    struct pause_event event;
    enum pause_phase phase;
    GROWING(struct sighting) sightings;
    bool has_vm_thread;
    bool is_armed;
    bool awaits_an_awake_thread;
    thread_events threads;
    GROWING(struct evidence_event) evidence;
    GROWING(struct stack_event) stacks;
};

static void keep_sighting(void *context, const struct sighting *sighting)
{
    struct snapshot *snapshot = context;
    bool is_vm_thread = sighting->thread.head.tid == snapshot->of->slot->vm.event.head.tid;

    if (sighting->evidence.kind == EVIDENCE_MEMORY_LIMIT) {
        *APPEND(snapshot->evidence) = sighting->evidence;
        return;
    }
    snapshot->has_vm_thread |= is_vm_thread;
    if (is_vm_thread || sighting->thread.times.state != SCHED_SLEEP ||
        snapshot->sightings.count < MAX_SIGHTED)
        *APPEND(snapshot->sightings) = *sighting;
}

static const struct thread_identity *identify(const struct snapshot *snapshot,
                                              const struct thread_event *thread)
{
    return threads_identify(snapshot->of->jvm->threads,
                            (struct thread_clues){.tid = (pid_t)thread->head.tid,
                                                  .ns_tid = (pid_t)thread->ns_tid,
                                                  .comm = thread->comm,
                                                  .pthread = thread->pthread,
                                                  .blamed_ns = thread->head.pause_ns});
}

/* The JavaThread, if the safepoint cannot be reached without it; or else 0. */
static uint64_t if_awaited(const struct snapshot *snapshot, const struct thread_event *thread)
{
    const struct jvm_layout *layout = &snapshot->of->jvm->layout;
    const struct memory *memory = &snapshot->of->jvm->vm.memory;

    if (snapshot->phase != PHASE_REACHING || !layout->thread_from_pthread || !layout->thread_state)
        return 0;
    uint64_t address =
        memory_word(memory, thread->pthread + (__u64)(__s64)layout->thread_from_pthread);
    int32_t state =
        address ? (int32_t)memory_number(memory, address + layout->thread_state, 4) : UNKNOWN;
    const struct thread_identity *identity =
        is_among(state, layout->states.unsafe) ? identify(snapshot, thread) : NULL;

    return identity && (identity->role == ROLE_JAVA || identity->role == ROLE_COMPILER) ? address
                                                                                        : 0;
}

/*
 * On JDK 8 and 11, threads that stopped in time sleep "in the VM" until the last one has. So one
 * that sleeps is late only if none is awake.
 */
static uint64_t if_late(const struct snapshot *snapshot, const struct thread_event *thread)
{
    return snapshot->awaits_an_awake_thread && thread->times.state == SCHED_SLEEP
               ? 0
               : if_awaited(snapshot, thread);
}

static const struct stack_event *add_stack(struct snapshot *snapshot, uint64_t thread,
                                           const struct sighting *seen)
{
    struct stack_event *stack = APPEND(snapshot->stacks);

    if (copy_java_stack(snapshot->of->jvm, thread, seen, stack))
        return stack;
    snapshot->stacks.count--;
    return NULL;
}

static void mark_as_late(struct snapshot *snapshot, struct thread_event *thread, uint64_t address,
                         const struct sighting *seen)
{
    const struct stack_event *stack =
        snapshot->stacks.count < LATE_STACKS ? add_stack(snapshot, address, seen) : NULL;

    thread->arrival =
        (struct arrival){.at_ns = snapshot->event.clock.released_ns, .flags = SEEN_UNSAFE};
    if (stack)
        place_arrival(snapshot->of->jvm, stack, &thread->arrival);
    if (snapshot->is_armed && seen->thread.times.state != SCHED_SLEEP)
        thread->arrival.flags |= STILL_AWAITED;
}

/* Adds the turn or the wait that is under way, which the hooks will learn of only at its end. */
static void add_present(const struct snapshot *snapshot, struct thread_event *thread,
                        const struct sighting *seen)
{
    uint32_t state = seen->thread.times.state;
    uint64_t present_ns = elapsed_ns(thread->times.charged_ns[CLOCK_PAUSE], seen->at_ns);

    /* A VM thread that polls has a CPU only in passing, so a long wait was for some other. */
    if (snapshot->phase == PHASE_REACHING && seen->holder_tid == snapshot->event.vm.head.tid)
        state = SCHED_QUEUED_RIVAL;
    times_seen(&thread->times, &snapshot->event.clock, state, seen->at_ns, seen->ran_ns);
    /* An unnamed rival displaces a named one only if this wait is most of all the waiting. */
    if (state == SCHED_QUEUED_RIVAL && present_ns > thread->rival.lead_ns &&
        (seen->thread.rival.tgid ||
         present_ns > thread->times.ns[CLOCK_PAUSE][SCHED_QUEUED_RIVAL] / 2))
        thread->rival = seen->thread.rival;
}

static bool is_blocked_collector(const struct snapshot *snapshot, const struct thread_event *thread)
{
    const struct thread_identity *identity =
        thread->times.state == SCHED_BLOCKED ? identify(snapshot, thread) : NULL;

    return identity && identity->role == ROLE_GC;
}

/* The thread is still in its call, so the path that it gave is still there. */
static void add_evidence(struct snapshot *snapshot, const struct evidence_event *seen)
{
    struct evidence_event *evidence = APPEND(snapshot->evidence);

    *evidence = *seen;
    if (seen->kind == EVIDENCE_BLOCKED && syscall_takes_path(seen->syscall) &&
        !memory_string(&snapshot->of->jvm->vm.memory, seen->address, evidence->given_path,
                       sizeof(evidence->given_path)))
        *evidence->given_path = '\0';
}

/* Among the first `entered` threads, which are those that have had an event. */
static struct thread_event *find_entered(const struct snapshot *snapshot,
                                         const struct thread_event *thread, size_t entered)
{
    if (!entered)
        return NULL;
    return bsearch(thread, snapshot->threads.items, entered, sizeof(*thread), by_tid);
}

/* One that has had no event has been in its present state since before the pause. */
static void add_sighted(struct snapshot *snapshot, const struct sighting *seen, size_t entered)
{
    bool is_vm_thread = seen->thread.head.tid == snapshot->event.vm.head.tid;
    uint64_t awaited = is_vm_thread ? 0 : if_late(snapshot, &seen->thread);
    struct thread_event *thread =
        is_vm_thread ? &snapshot->event.vm : find_entered(snapshot, &seen->thread, entered);
    bool takes_part =
        awaited || seen->thread.holds_up || is_blocked_collector(snapshot, &seen->thread);

    /* The hooks charge nothing after the release. */
    if (snapshot->phase == PHASE_RELEASE && is_vm_thread)
        thread->times.state = seen->thread.times.state;
    if (!thread && takes_part && snapshot->phase != PHASE_RELEASE)
        *(thread = APPEND(snapshot->threads)) = seen->thread;
    if (!thread)
        return;
    if (snapshot->phase != PHASE_RELEASE)
        add_present(snapshot, thread, seen);
    else if (seen->thread.rival.tgid)
        thread->rival = seen->thread.rival;
    if (awaited)
        mark_as_late(snapshot, thread, awaited, seen);
    if (seen->evidence.weight_ns)
        add_evidence(snapshot, &seen->evidence);
}

static void sort_threads(struct snapshot *snapshot)
{
    if (snapshot->threads.count > 1)
        qsort(snapshot->threads.items, snapshot->threads.count, sizeof(struct thread_event),
              by_tid);
}

static void add_threads(struct snapshot *snapshot)
{
    const struct jvm_slot *slot = snapshot->of->slot;

    if (snapshot->phase != PHASE_RELEASE)
        snapshot->threads = kernel_paused_threads(snapshot->of->kernel, &snapshot->event.vm.head);
    sort_threads(snapshot);
    size_t entered = snapshot->threads.count;

    LIST_EACH (seen, snapshot->sightings)
        if (seen->thread.times.state != SCHED_SLEEP && if_awaited(snapshot, &seen->thread))
            snapshot->awaits_an_awake_thread = true;
    LIST_EACH (seen, snapshot->sightings)
        add_sighted(snapshot, seen, entered);
    sort_threads(snapshot);
    for (size_t i = 0;
         snapshot->phase == PHASE_OPERATION && i < LATE_STACKS && i < slot->late_count; i++)
        add_stack(snapshot, slot->late[i], NULL);
}

/* As the end probe would, for the operation that runs or is about to. */
static void add_operation(struct snapshot *snapshot, const struct safepoint *safepoint)
{
    const struct jvm *jvm = snapshot->of->jvm;
    struct pause_event *event = &snapshot->event;
    struct operation_entry operation = snapshot->of->slot->operation;

    if (jvm->exact && !operation.identity)
        operation = safepoint->operation;
    if (!operation.identity && !jvm->layout.operation)
        return;
    event->operations[0] = operation;
    event->operation_count = 1;
    uint64_t sp = memory_word(&jvm->vm.memory, operation.requester + jvm->layout.last_sp);

    /* It waits for the operation only if that lies on its stack. */
    if (operation.requester && sp - operation.address < VM_FRAMES_BYTES &&
        !operation_is_for_allocation(safepoint->pause.operation))
        add_stack(snapshot, operation.requester, NULL);
}

static bool is_for_a_tool(const struct jvm *jvm, const struct operation_entry *operation)
{
    const struct thread_identity *requester = jvm_thread_at(jvm, operation->requester);

    return requester && same_text(requester->name, "Attach Listener");
}

static void copy_slot(struct snapshot *snapshot, int64_t age_ns)
{
    const struct jvm_slot *slot = snapshot->of->slot;
    struct pause_event *event = &snapshot->event;

    *event = slot->pause;
    event->vm = slot->vm.event;
    event->threads_total = UNKNOWN;
    event->quota_ns = 0;
    uint64_t reached_ns =
        event->clock.reached_ns == NOT_YET ? jvm_reached_ns(snapshot->of->jvm) : NOT_YET;

    if (reached_ns != NOT_YET)
        event->clock.reached_ns = elapsed_ns((__u64)event->unseen_ns, reached_ns);
    if (clock_released(&event->clock))
        snapshot->phase = PHASE_RELEASE;
    else if (event->clock.reached_ns == NOT_YET)
        snapshot->phase = PHASE_REACHING;
    else
        snapshot->phase = PHASE_OPERATION;
    event->end_ns = event->clock.released_ns = (__u64)age_ns;
}

static void assemble_snapshot(struct snapshot *snapshot, struct raw_pause raw, int ended_by)
{
    LIST_EACH (evidence, raw.evidence)
        *APPEND(snapshot->evidence) = *evidence;
    raw.event = &snapshot->event;
    raw.threads = (__typeof__(raw.threads)){snapshot->threads.items, snapshot->threads.count};
    raw.evidence = (__typeof__(raw.evidence)){snapshot->evidence.items, snapshot->evidence.count};
    raw.stacks = (__typeof__(raw.stacks)){snapshot->stacks.items, snapshot->stacks.count};
    raw.lost = snapshot->event.lost;
    assemble_open_pause(snapshot->of->assembly, &raw, snapshot->phase, ended_by);
}

bool look_at_pause(const struct onlooker *onlooker, const struct raw_look *look, int64_t until_ns,
                   int ended_by)
{
    struct snapshot snapshot = {.of = onlooker};
    struct safepoint safepoint = jvm_safepoint(onlooker->jvm);
    struct look_request request = {.index = onlooker->slot->pause.vm.head.slot,
                                   .pid = (__u32)onlooker->jvm->process.pid,
                                   .finds_client =
                                       is_for_a_tool(onlooker->jvm, &safepoint.operation)};

    bool has_looked = ended_by != ENDED_BY_EXIT &&
                      kernel_look(onlooker->kernel, &request, keep_sighting, &snapshot);

    copy_slot(&snapshot, (until_ns ? until_ns : kernel_now_ns(onlooker->kernel)) - look->open_ns);
    snapshot.is_armed = jvm_tells_safepoints(onlooker->jvm)
                            ? safepoint.is_armed
                            : snapshot.event.vm.times.ns[CLOCK_PAUSE][SCHED_SLEEP] > POLLING_NS;
    add_threads(&snapshot);
    add_operation(&snapshot, &safepoint);
    bool is_open =
        (snapshot.has_vm_thread || !has_looked) &&
        __atomic_load_n(&onlooker->slot->open_ns, __ATOMIC_SEQ_CST) == (__u64)look->open_ns;

    if (is_open)
        assemble_snapshot(&snapshot, look->so_far, ended_by);
    free(snapshot.sightings.items);
    free(snapshot.threads.items);
    free(snapshot.evidence.items);
    free(snapshot.stacks.items);
    return is_open;
}
