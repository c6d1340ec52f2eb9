/*
 * The threads of open pauses, and how one joins.
 *
 * Linux 5.10 can neither iterate a map from BPF nor fetch atomically, so each CPU chains the
 * entries that it made into a list of its own. The cost is per thread that was active, never per
 * thread of the JVM. No entry is replaced or deleted while its pause is open, so no list breaks.
 */
#pragma once

#include "cpu_sets.h"
#include "crowd.h"

#define MAX_QUEUE_SCAN 64
/* All run queues are scanned if there are few, or if that is about a hundredth of the pause. */
#define FEW_CPUS 8
#define PAUSE_NS_PER_CPU 20000

INLINE void describe_thread(struct task_struct *task, enum access access,
                            const struct jvm_slot *slot, struct thread_event *event, __u64 pause_ns)
{
    __u32 tid = (__u32)READ(access, task, pid);

    event->head = (struct event_head){.type = EVENT_THREAD,
                                      .slot = (__u16)slot_index(slot),
                                      .tid = visible_tid(task, tid),
                                      .pause_ns = pause_ns};
    event->ns_tid = innermost_id(task, access);
    event->pthread = pthread_of(task, access);
    event->cpus_allowed = (__u32)READ(access, task, nr_cpus_allowed);
    read_comm(task, access, event->comm);
}

INLINE struct thread_entry *find_entry(struct jvm_slot *slot, __u32 tid, __u64 pause_ns)
{
    if (tid == slot->vm_tid)
        return &slot->vm;
    struct thread_key key = {tid, (__u32)pause_ns};

    return bpf_map_lookup_elem(&threads, &key);
}

static __noinline struct thread_entry *add_entry(struct jvm_slot *slot, struct task_struct *task,
                                                 __u32 tid, __u32 state, __u64 pause_ns)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct thread_key key = {tid, (__u32)pause_ns};
    struct lane *lane = open_lane(slot, cpu, pause_ns);
    long refused = lane ? bpf_map_update_elem(&threads, &key, &blank_entry, BPF_NOEXIST) : -1;
    struct thread_entry *entry = bpf_map_lookup_elem(&threads, &key);

    if (refused || !lane || !entry)
        return entry; /* the end probe may just have found it */
    __sync_fetch_and_add(&in_pauses.threads_in_table, 1);
    describe_thread(task, DIRECT, slot, &entry->event, pause_ns);
    entry->event.times.state = state;
    entry->event.holds_up = is_runnable(state) || in_fault(task, state);
    entry->queue_cpu = cpu;
    entry->next_tid = lane->first_tid;
    barrier();
    if (*(volatile __u64 *)&slot->open_ns == pause_ns) {
        lane->first_tid = tid;
        return entry;
    }
    /* Too late for the flush. */
    if (!bpf_map_delete_elem(&threads, &key))
        __sync_fetch_and_add(&in_pauses.threads_in_table, -1);
    return NULL;
}

/* For a thread's first event in a pause. `state` is what that event shows it was doing before. */
static __noinline struct thread_entry *join_pause(struct jvm_slot *slot, struct task_struct *task,
                                                  __u32 tid, __u32 state, __u64 pause_ns)
{
    __u64 note = note_on(slot, tid, pause_ns);
    struct thread_entry *entry = deserves_place(slot, task, state, note != 0)
                                     ? add_entry(slot, task, tid, state, pause_ns)
                                     : NULL;

    if (!entry) {
        if (slot->open_ns == pause_ns)
            turn_away(slot, tid, state, pause_ns);
        return NULL;
    }
    if (is_own_note(note, tid))
        __sync_fetch_and_add(&slot->pause.lost.threads, -1);
    if (note && state == SCHED_ON_CPU)
        catch_up(slot, &entry->event.times, note, pause_ns);
    return entry;
}

/* A runnable thread with no entry has been running, or queued, since before the pause. */
GLOBAL adopt_task(__u32 index, __u64 address)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_struct *task = (struct task_struct *)address;

    if (!slot || (__u32)BPF_CORE_READ(task, tgid) != slot->tgid || task_state(task, PROBED))
        return 0;
    __u32 tid = (__u32)BPF_CORE_READ(task, pid);
    __u32 state = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? SCHED_ON_CPU
                  : task_throttled(task, PROBED)              ? SCHED_THROTTLED
                                                              : SCHED_QUEUED_OWN;
    __u64 pause_ns = slot->open_ns;
    struct thread_key key = {tid, (__u32)pause_ns};
    struct thread_entry *entry = &slot->scratch;

    if (find_entry(slot, tid, pause_ns))
        return 0;
    __u64 note = note_on(slot, tid, pause_ns);

    describe_thread(task, PROBED, slot, &entry->event, pause_ns);
    entry->event.times.state = state;
    entry->scanned = true;
    entry->event.holds_up = true;
    entry->next_tid = slot->scanned_tid;
    if (!note && !bpf_map_update_elem(&threads, &key, entry, BPF_NOEXIST)) {
        __sync_fetch_and_add(&in_pauses.threads_in_table, 1);
        slot->scanned_tid = tid;
    } else if (!bpf_map_lookup_elem(&threads, &key)) {
        turn_away(slot, tid, SCHED_QUEUED_OWN, pause_ns);
    }
    return 0;
}

/* The list is read without its lock: a change under way can only cut the walk short. */
GLOBAL scan_run_queue(__u32 index, __u32 cpu, __u64 vm_task)
{
    struct cpu_state *state = cpu_at(cpu);

    if (!state || !state->run_queue)
        return 0;
    struct rq *queue = (struct rq *)state->run_queue;
    __u64 head = (__u64)queue + bpf_core_field_offset(struct rq, cfs_tasks);
    __u64 running = cpu == bpf_get_smp_processor_id() ? vm_task : (__u64)BPF_CORE_READ(queue, curr);
    __u64 node = kernel_word(head);

    if (running != vm_task)
        adopt_task(index, running);
    for (int i = 0; i < MAX_QUEUE_SCAN && node && node != head; i++) {
        __u64 task = (__u64)entry_of(node, struct task_struct, se.group_node);
        __u64 next = kernel_word(node);

        if (task != running)
            adopt_task(index, task);
        node = next == node ? 0 : next;
    }
    return 0;
}

GLOBAL scan_run_queues(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    bool scans_all = cpus_seen <= FEW_CPUS ||
                     slot->pause.clock.released_ns >= (__u64)cpus_seen * PAUSE_NS_PER_CPU;

    for (__u32 turn = 0, cpu = 0; turn < cpu_count && turn < MAX_VISITED_CPUS; turn++, cpu++) {
        cpu = (__u32)next_cpu(index, scans_all ? CPUS_SEEN : CPUS_OF_PROCESS, cpu);
        if (cpu >= cpu_count)
            break;
        scan_run_queue(index, cpu, bpf_get_current_task());
    }
    return 0;
}

INLINE __u64 numa_faults_between(const struct cpu_counters *then, const struct cpu_counters *now)
{
    bool has_restarted = then->numa_restarts && now->numa_scan != then->numa_scan;

    return has_restarted ? now->numa_faults : sub_or_zero(now->numa_faults, then->numa_faults);
}

/*
 * A scan may restart the kernel's count, so each tick adds what has accrued. A tick in the middle
 * of that restart counts some twice; user space caps the sum at the minor faults.
 */
INLINE void save_numa_faults(struct task_struct *task, struct thread_entry *entry)
{
    struct cpu_counters then = entry->at_switch_in;

    if (!entry->counting)
        return;
    read_numa_counters(task, PROBED, &entry->at_switch_in);
    entry->event.counters.numa_faults += numa_faults_between(&then, &entry->at_switch_in);
}

INLINE void add_counters(struct task_struct *task, enum access access, struct thread_entry *entry,
                         __u64 slice_ns)
{
    struct cpu_counters now, *sum = &entry->event.counters;
    const struct cpu_counters *then = &entry->at_switch_in;

    if (!entry->counting)
        return;
    read_counters(task, access, &now);
    sum->user_ticks_ns += now.user_ticks_ns - then->user_ticks_ns;
    sum->system_ticks_ns += now.system_ticks_ns - then->system_ticks_ns;
    sum->minor_faults += now.minor_faults - then->minor_faults;
    sum->major_faults += now.major_faults - then->major_faults;
    sum->numa_faults += numa_faults_between(then, &now);
    sum->steal_ns += min_ns(elapsed_ns(then->steal_ns, now.steal_ns), slice_ns);
    entry->counting = false;
}
