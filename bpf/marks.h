/* What collectors do outside safepoints: cycles, their phases, and stalled allocations. */
#pragma once

#include "hotspot.h"
#include "ring.h"
#include "roles.h"

#define WALK_BATCH 128
#define MAX_UNACCOUNTED_NS 10000000 /* a tick at the lowest rate */
#define MAX_STALL_NS (3600 * 1000000000ULL)

struct cpu_walk {
    __u64 cursor, head;
    __u64 cpu_ns[CPU_CLASSES];
    __u32 gc_threads;
};

/* Keyed by the walking thread: generational ZGC's two drivers may walk at once. */
MAP(walks, BPF_MAP_TYPE_HASH, __u32, struct cpu_walk, 0);

/* The kernel's own count lags a running task by up to a tick, which is longer than many a phase. */
INLINE __u64 task_cpu_ns(struct task_struct *task)
{
    __u64 counted = BPF_CORE_READ(task, se.sum_exec_runtime);

    if (!scheduler_clock_offset || !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
        return counted;
    struct rq *queue = task_run_queue(task, PROBED);
    __u64 updated = BPF_CORE_READ(queue, clock) - elapsed_ns(BPF_CORE_READ(task, se.exec_start),
                                                             BPF_CORE_READ(queue, clock_task));

    return counted + min_ns(elapsed_ns(updated, bpf_ktime_get_ns() - scheduler_clock_offset),
                            MAX_UNACCOUNTED_NS);
}

GLOBAL walk_thread(__u32 walker)
{
    struct cpu_walk *walk = bpf_map_lookup_elem(&walks, &walker);

    if (!walk || !walk->cursor || walk->cursor == walk->head)
        return false;
    struct task_struct *task = entry_of(walk->cursor, struct task_struct, thread_node);
    __u32 named = class_of_task(task);
    enum cpu_class class = named == CPU_GC ? CPU_GC : CPU_OTHER;

    if (named == CPU_GC_OLD)
        class = CPU_GC_OLD;
    walk->cpu_ns[class] += task_cpu_ns(task);
    walk->gc_threads += class != CPU_OTHER;
    walk->cursor = kernel_word(walk->cursor);
    return true;
}

GLOBAL walk_batch(__u32 walker)
{
    for (int i = 0; i < WALK_BATCH; i++)
        if (!walk_thread(walker))
            return false;
    return true;
}

INLINE void read_process_cpu(struct mark_event *mark)
{
    __u32 walker = (__u32)bpf_get_current_pid_tgid();
    struct task_struct *task = current_task();
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    struct cpu_walk start = {};

    start.head = (__u64)signal + bpf_core_field_offset(struct signal_struct, thread_head);
    start.cursor = kernel_word(start.head);
    start.cpu_ns[CPU_OTHER] = BPF_CORE_READ(signal, sum_sched_runtime); /* of exited threads */
    if (bpf_map_update_elem(&walks, &walker, &start, BPF_ANY))
        return;
    for (int i = 0; i < WALK_BATCH && walk_batch(walker); i++)
        ;
    struct cpu_walk *walk = bpf_map_lookup_elem(&walks, &walker);

    if (walk && walk->cursor == walk->head) {
        __builtin_memcpy(mark->cpu_ns, walk->cpu_ns, sizeof(mark->cpu_ns));
        mark->gc_threads = walk->gc_threads;
    }
    bpf_map_delete_elem(&walks, &walker);
}

/* `subject` is a cycle's vtable, a phase's title or a stall's length. */
GLOBAL send_mark(__u32 index, __u32 kind, __u64 subject, __s32 cause)
{
    struct jvm_slot *slot = slot_at(index);
    struct mark_event *mark = slot ? reserve(slot, EVENT_MARK, sizeof(*mark), ESSENTIAL) : NULL;

    if (!slot)
        return 0;
    if (!mark) {
        __sync_fetch_and_add(&slot->lost_marks, 1);
        return 0;
    }
    mark->head.tid = visible_tid(current_task(), (__u32)bpf_get_current_pid_tgid());
    mark->head.pause_ns = bpf_ktime_get_ns();
    mark->kind = kind;
    mark->cause = cause;
    mark->gc_id = -1;
    if (kind == MARK_CYCLE_START) {
        mark->gc_id = starting_gc_id(&slot->layout);
        read_label(mark->label, slot->layout.cause);
    }
    if (kind == MARK_PHASE_START)
        read_label(mark->label, subject);
    if (kind <= MARK_CYCLE_END)
        mark->tracer_vtable = subject;
    if (kind <= MARK_PHASE_END) {
        read_process_cpu(mark);
    } else {
        mark->duration_ns = subject;
        mark->pthread = pthread_of(current_task());
        mark->ns_tid = innermost_id(current_task());
        bpf_get_current_comm(mark->comm, sizeof(mark->comm));
    }
    bpf_ringbuf_submit(mark, wakeup_flag());
    return 0;
}

/* `start` and `end` point to HotSpot's Ticks, which begin with a count of nanoseconds. */
GLOBAL end_z_stall(__u32 index, __u64 phase, __u64 start, __u64 end)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || (phase != slot->layout.allocation_stall && phase != slot->layout.relocation_stall))
        return 0;
    __u64 from = user_word(start), until = user_word(end);

    return send_mark(index,
                     phase == slot->layout.allocation_stall ? MARK_ALLOCATION_STALL
                                                            : MARK_RELOCATION_STALL,
                     from && until - from < MAX_STALL_NS ? until - from : NOT_YET, -1);
}
