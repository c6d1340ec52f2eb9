/* What happens outside safepoints: a collector's cycles and phases, and marks about one thread. */
#pragma once

#include "evacuation.h"
#include "heap.h"
#include "names.h"
#include "roles.h"
#include "thread_walk.h"

#define MAX_UNACCOUNTED_NS 10000000 /* a tick at the lowest rate */

/* The kernel's own count lags a running task by up to a tick, which is longer than many a phase. */
INLINE __u64 task_cpu_ns(struct task_struct *task)
{
    __u64 counted = BPF_CORE_READ(task, se.sum_exec_runtime);

    if (!in_pauses.scheduler_clock_offset || !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
        return counted;
    struct rq *queue = task_run_queue(task, PROBED);
    __u64 updated = BPF_CORE_READ(queue, clock) - elapsed_ns(BPF_CORE_READ(task, se.exec_start),
                                                             BPF_CORE_READ(queue, clock_task));

    return counted +
           min_ns(elapsed_ns(updated, bpf_ktime_get_ns() - in_pauses.scheduler_clock_offset),
                  MAX_UNACCOUNTED_NS);
}

INLINE void add_cpu_time(struct walk *walk, struct task_struct *task)
{
    struct jvm_slot *slot = slot_at(walk->index);
    __u32 named = slot ? class_of_task(slot, task) : NO_COLLECTOR;
    enum cpu_class class = named == CPU_GC ? CPU_GC : CPU_OTHER;

    if (named == CPU_GC_OLD)
        class = CPU_GC_OLD;
    walk->cpu_ns[class] += task_cpu_ns(task);
    walk->found += class != CPU_OTHER;
}

THREAD_WALK(sum_cpu_time, add_cpu_time)

INLINE void read_process_cpu(__u32 index, struct mark_event *mark)
{
    struct task_struct *task = current_task();
    __u64 of_exited_ns = BPF_CORE_READ(task, signal, sum_sched_runtime);
    struct walk walk;

    if (!sum_cpu_time(index, &walk))
        return;
    __builtin_memcpy(mark->cpu_ns, walk.cpu_ns, sizeof(mark->cpu_ns));
    mark->cpu_ns[CPU_OTHER] += of_exited_ns;
    mark->gc_threads = walk.found;
}

INLINE struct mark_event *new_mark(struct jvm_slot *slot, __u32 kind, struct task_struct *task,
                                   enum need need)
{
    struct mark_event *mark = reserve(slot, EVENT_MARK, sizeof(*mark), need);

    if (!mark) {
        __sync_fetch_and_add(&slot->lost_marks, 1);
        return NULL;
    }
    mark->head.tid = visible_id(task);
    mark->head.pause_ns = bpf_ktime_get_ns();
    mark->kind = kind;
    mark->gc_id = mark->cause = -1;
    mark->pthread = pthread_of(task, PROBED);
    mark->ns_tid = innermost_id(task, PROBED);
    BPF_CORE_READ_INTO(&mark->comm, task, comm);
    return mark;
}

/* `subject` is a cycle's vtable or a phase's title. */
GLOBAL send_cycle_mark(__u32 index, __u32 kind, __u64 subject, __s32 cause)
{
    struct jvm_slot *slot = slot_at(index);
    struct mark_event *mark = slot ? new_mark(slot, kind, current_task(), ESSENTIAL) : NULL;

    if (!slot || !mark)
        return 0;
    mark->cause = cause;
    if (kind == MARK_CYCLE_START) {
        mark->gc_id = starting_gc_id(&slot->layout);
        read_label(mark->label, slot->layout.cause);
    }
    if (kind == MARK_PHASE_START)
        read_label(mark->label, subject);
    if (kind <= MARK_CYCLE_END) {
        mark->tracer_vtable = subject;
        mark->heap_bytes = read_figure(index, HEAP_USED, read_figure(index, HEAP_OLD, -1));
        mark->allocated_bytes = allocated_so_far(index);
        follow_evacuation(slot, mark);
    }
    read_process_cpu(index, mark);
    bpf_ringbuf_submit(mark, wakeup_flag());
    return 0;
}

/* `address` is a task of the current process. */
GLOBAL mark_thread(__u32 index, __u32 kind, __u64 address, __u64 duration_ns, __u32 holders)
{
    struct jvm_slot *slot = slot_at(index);
    struct mark_event *mark =
        slot ? new_mark(slot, kind, (struct task_struct *)address, ESSENTIAL) : NULL;

    if (!slot || !mark)
        return 0;
    mark->duration_ns = duration_ns;
    mark->holders = holders;
    mark->since_ns = slot->paced_ns;
    bpf_ringbuf_submit(mark, wakeup_flag());
    return 0;
}

/* With its full name first, since it may exit before user space looks. */
INLINE void name_and_mark(struct jvm_slot *slot, __u32 kind, struct task_struct *task,
                          __u32 holders)
{
    send_name_once(slot, hotspot_thread(&slot->layout, pthread_of(task, PROBED)),
                   (__s32)innermost_id(task, PROBED));
    mark_thread(slot_index(slot), kind, as_number(task), 0, holders);
}
