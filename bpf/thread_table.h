/*
 * The threads of open pauses: how one joins, and how all are collected at the end.
 *
 * Linux 5.10 can neither iterate a map from BPF nor fetch atomically, so each CPU chains the
 * entries that it made into a list of its own. The cost is per thread that was active, never per
 * thread of the JVM.
 */
#pragma once

#include "maps.h"

#define MAX_QUEUE_SCAN 64
#define FLUSH_BATCH 128

INLINE void start_entry(struct thread_entry *entry, const struct jvm_slot *slot,
                        struct task_struct *task, __u32 tid, __u64 pause_ns)
{
    entry->event.head = (struct event_head){.type = EVENT_THREAD,
                                            .slot = (__u16)slot_index(slot),
                                            .tid = visible_tid(task, tid),
                                            .pause_ns = pause_ns};
    entry->event.ns_tid = innermost_id(task);
    entry->event.pthread = pthread_of(task);
    BPF_CORE_READ_INTO(&entry->event.comm, task, comm);
}

INLINE struct thread_entry *find_entry(struct jvm_slot *slot, __u32 tid, __u64 pause_ns)
{
    if (tid == slot->vm_tid)
        return &slot->vm;
    struct thread_entry *entry = bpf_map_lookup_elem(&threads, &tid);

    return entry && entry->event.head.pause_ns == pause_ns ? entry : NULL;
}

INLINE struct lane *open_lane(const struct jvm_slot *slot, __u32 cpu, __u64 pause_ns)
{
    struct lane *lane = lane_at(slot_index(slot), cpu);

    if (lane && lane->pause_ns != pause_ns)
        *lane = (struct lane){.pause_ns = pause_ns};
    return lane;
}

/* For a thread's first event in a pause. `state` is what that event shows it was doing before. */
static __noinline struct thread_entry *join_pause(struct jvm_slot *slot, struct task_struct *task,
                                                  __u32 tid, __u32 state, __u64 pause_ns)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct lane *lane = open_lane(slot, cpu, pause_ns);

    /* An entry that is here already came too late for an earlier pause's flush. */
    if (!lane || bpf_map_update_elem(&threads, &tid, &blank_entry, BPF_ANY)) {
        /* Count a thread that found no room once per turn on the CPU, not per event. */
        if (state == SCHED_ON_CPU && !clock_released(&slot->pause.clock))
            __sync_fetch_and_add(&slot->pause.threads_lost, 1);
        return NULL;
    }
    struct thread_entry *entry = bpf_map_lookup_elem(&threads, &tid);

    if (!entry)
        return NULL;
    start_entry(entry, slot, task, tid, pause_ns);
    entry->event.times.state = state;
    entry->queue_cpu = cpu;
    entry->next_tid = lane->first_tid;
    barrier();
    lane->first_tid = tid;
    return entry;
}

/* A runnable thread with no entry has been running, or queued, since before the pause. */
GLOBAL adopt_task(__u32 index, __u64 address)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_struct *task = (struct task_struct *)address;

    if (!slot || (__u32)BPF_CORE_READ(task, tgid) != slot->tgid || task_state(task))
        return 0;
    __u32 tid = (__u32)BPF_CORE_READ(task, pid);
    __u32 state = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? SCHED_ON_CPU
                  : task_throttled(task)                      ? SCHED_THROTTLED
                                                              : SCHED_QUEUED_OWN;
    struct thread_entry *entry = &slot->scratch;

    if (find_entry(slot, tid, slot->open_ns))
        return 0;
    start_entry(entry, slot, task, tid, slot->open_ns);
    entry->event.times.state = state;
    entry->scanned = true;
    entry->next_tid = slot->scanned_tid;
    if (!bpf_map_update_elem(&threads, &tid, entry, BPF_NOEXIST))
        slot->scanned_tid = tid;
    else if (!bpf_map_lookup_elem(&threads, &tid))
        slot->pause.threads_lost++;
    return 0;
}

/* The list is read without its lock: a change under way can only cut the walk short. */
GLOBAL scan_run_queue(__u32 index, __u32 cpu)
{
    struct cpu_state *state = cpu_at(cpu);

    if (!state || !state->run_queue)
        return 0;
    struct rq *queue = (struct rq *)state->run_queue;
    __u64 head = (__u64)queue + bpf_core_field_offset(struct rq, cfs_tasks);
    __u64 running = (__u64)BPF_CORE_READ(queue, curr);
    __u64 node = kernel_word(head);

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

GLOBAL flush_thread(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return false;
    __u32 tid = slot->list_cursor;
    struct thread_entry *entry = tid ? bpf_map_lookup_elem(&threads, &tid) : NULL;

    if (!entry || entry->event.head.pause_ns != slot->pause.vm.head.pause_ns)
        return false;
    if (!entry->absent && !send(slot, &entry->event, sizeof(entry->event), BPF_RB_NO_WAKEUP))
        slot->pause.threads_lost++;
    slot->list_cursor = entry->next_tid;
    bpf_map_delete_elem(&threads, &tid);
    return slot->list_cursor != 0;
}

GLOBAL flush_batch(__u32 index)
{
    for (int i = 0; i < FLUSH_BATCH; i++)
        if (!flush_thread(index))
            return false;
    return true;
}

GLOBAL flush_list(__u32 index, __u32 first_tid)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || !first_tid)
        return 0;
    slot->list_cursor = first_tid;
    for (int i = 0; i < FLUSH_BATCH && flush_batch(index); i++)
        ;
    return 0;
}

GLOBAL flush_lane(__u32 index, __u32 cpu, __u64 pause_ns)
{
    struct lane *lane = lane_at(index, cpu);

    return lane && lane->pause_ns == pause_ns ? flush_list(index, lane->first_tid) : 0;
}

INLINE void add_counters(struct thread_entry *entry, struct task_struct *task, __u64 slice_ns)
{
    struct cpu_counters now, *sum = &entry->event.counters;
    const struct cpu_counters *then = &entry->at_switch_in;

    if (!entry->counting)
        return;
    read_counters(task, &now);
    sum->user_ticks_ns += now.user_ticks_ns - then->user_ticks_ns;
    sum->system_ticks_ns += now.system_ticks_ns - then->system_ticks_ns;
    sum->minor_faults += now.minor_faults - then->minor_faults;
    sum->major_faults += now.major_faults - then->major_faults;
    sum->steal_ns += min_ns(elapsed_ns(then->steal_ns, now.steal_ns), slice_ns);
    entry->counting = false;
}
