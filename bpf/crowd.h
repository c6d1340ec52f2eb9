/*
 * Who gets into the thread table when it is short of room. Threads that only wake are left out
 * first, then those that were queued, then those that turn out to be busy. The last places are for
 * GC threads, and for whoever has kept a CPU since before the pause.
 *
 * A thread that is turned away must not join at a later event, which would take it to have been
 * in that state since the begin. So its cell notes since when it has been runnable.
 */
#pragma once

#include "queue_wait.h"
#include "roles.h"

#define ROOM_FOR_WOKEN (MAX_PAUSED_THREADS - 1024)
#define ROOM_FOR_QUEUED (MAX_PAUSED_THREADS - 512)
#define ROOM_FOR_BUSY (MAX_PAUSED_THREADS - 256)
#define LONG_SLICE_NS 500000

/* The note that this thread, or one that shares its cell, has left in this pause. Or 0. */
INLINE __u64 note_on(const struct jvm_slot *slot, __u32 tid, __u64 pause_ns)
{
    struct tid_cell *cell = slot->crowded ? cell_of(tid) : NULL;
    __u64 note = cell ? cell->turned_away : 0;

    return (note | TAG_MASK) >= pause_ns ? note : 0;
}

/* `state` is what the event at hand shows it was doing before. */
static __noinline void turn_away(struct jvm_slot *slot, __u32 tid, __u32 state, __u64 pause_ns)
{
    bool known = is_own_note(note_on(slot, tid, pause_ns), tid);
    struct tid_cell *cell = cell_of(tid);

    /* One that only wakes after the release had no part in the pause. */
    if (!known && (is_runnable(state) || !clock_released(&slot->pause.clock)))
        __sync_fetch_and_add(&slot->pause.lost.threads, 1);
    if (!cell || (known && state == SCHED_QUEUED_OWN))
        return;
    cell->turned_away = note_of(tid, state == SCHED_QUEUED_OWN ? pause_ns : bpf_ktime_get_ns());
    slot->crowded = true;
}

INLINE bool in_fault(struct task_struct *task, __u32 state)
{
    return state == SCHED_BLOCKED && task_syscall(task, DIRECT) < 0;
}

static __noinline bool deserves_place(const struct jvm_slot *slot, struct task_struct *task,
                                      __u32 state, bool noted)
{
    bool released = clock_released(&slot->pause.clock);

    if (state == SCHED_ON_CPU && !noted)
        return true;
    if (state == SCHED_ON_CPU)
        return !released && in_pauses.threads_in_table < ROOM_FOR_BUSY &&
               elapsed_ns(leaving_task_since_ns(), bpf_ktime_get_ns()) >= LONG_SLICE_NS;
    if (state == SCHED_QUEUED_OWN)
        return !noted && in_pauses.threads_in_table < ROOM_FOR_QUEUED;
    if (!noted && in_pauses.threads_in_table < ROOM_FOR_WOKEN)
        return true;
    return !released && (in_fault(task, state) || class_of_task(slot, task) != NO_COLLECTOR);
}

/* For a thread that was turned away, and has now earned a place with a long slice. */
static __noinline void catch_up(struct jvm_slot *slot, struct thread_times *times, __u64 note,
                                __u64 pause_ns)
{
    __u64 runnable_ns = elapsed_ns(pause_ns, note & ~TAG_MASK);
    __u64 running_ns = elapsed_ns(pause_ns, leaving_task_since_ns());

    times->made_up_ns = runnable_ns = min_ns(runnable_ns, running_ns);
    times->state = SCHED_SLEEP;
    times_enter(times, &slot->pause.clock, runnable_ns, SCHED_QUEUED_OWN);
    times_enter(times, &slot->pause.clock, running_ns, SCHED_ON_CPU);
}
