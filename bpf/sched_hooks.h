/* The scheduler's tracepoints. With no pause open each returns after one read. */
#pragma once

#include "evidence.h"
#include "java_stacks.h"
#include "thread_table.h"

#define LATE_SWITCH_NS 1000000 /* a thread may leave the CPU a little after it was counted in */

/* A thread that waits for something to happen is idle, whereas a blocked one is held up. */
GLOBAL is_idle_in(__s32 nr)
{
    /* A timed futex wait or a sleep resumes through restart_syscall after SIGCONT. */
    return nr == NR_FUTEX || nr == NR_NANOSLEEP || nr == NR_CLOCK_NANOSLEEP || nr == NR_RESTART ||
           nr == NR_FUTEX_WAITV || nr == NR_FUTEX_WAIT || nr == NR_EPOLL_PWAIT2 || AWAITS_EVENT(nr);
}

INLINE __u32 wait_state(struct task_struct *task)
{
    __s32 nr = task_syscall(task, DIRECT);

    /* The commonest is tested here, to save a call. */
    return nr == NR_FUTEX || is_idle_in(nr) ? SCHED_SLEEP : SCHED_BLOCKED;
}

static __noinline __u32 state_on_leaving(struct task_struct *task, bool preempted)
{
    __u32 state = task_state(task, DIRECT);

    if (preempted || !state)
        return task_throttled(task, DIRECT) ? SCHED_THROTTLED : SCHED_QUEUED_OWN;
    if (state & TASK_DEAD)
        return SCHED_SLEEP;
    if (task_is_stopped(task, DIRECT))
        return SCHED_STOPPED;
    return state & TASK_UNINTERRUPTIBLE ? SCHED_BLOCKED : wait_state(task);
}

static __noinline void send_segment(struct jvm_slot *slot, const struct thread_entry *entry,
                                    __u64 now, const struct queue_split *split)
{
    struct segment_event segment = {.head = entry->event.head, .end_ns = now};

    segment.head.type = EVENT_SEGMENT;
    segment.state = entry->event.times.state;
    if (split) {
        segment.throttled_from_ns = split->throttled_from_ns;
        segment.throttled_until_ns = split->throttled_until_ns;
    }
    __sync_fetch_and_add(&slot->segments, 1);
    if (slot->segments > MAX_TIMELINE_EVENTS || !has_room(slot, DETAIL) ||
        !send(slot, &segment, sizeof(segment), BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&slot->pause.lost.segments, 1);
}

INLINE void update_awaited_clock(struct jvm_slot *slot, const struct thread_entry *entry, __u32 tid,
                                 __u64 now)
{
    if (tid == slot->vm_tid)
        clock_follow_vm(&slot->pause.clock, now, entry->event.times.state);
}

INLINE __u64 turn_ns(struct task_struct *task)
{
    return elapsed_ns(task->se.prev_sum_exec_runtime, task->se.sum_exec_runtime);
}

/* The kernel may skip a tracing program. Its own account then tells how long the thread has run. */
static __noinline void recover_turn(struct jvm_slot *slot, struct thread_entry *entry,
                                    struct task_struct *task, __u64 now)
{
    __u64 start = times_turn_start(&entry->event.times, now, turn_ns(task));

    if (keep_timeline)
        send_segment(slot, entry, start, NULL);
    times_recover_turn(&entry->event.times, &slot->pause.clock, start);
    update_awaited_clock(slot, entry, (__u32)task->pid, start);
}

static __noinline void leave_cpu(struct jvm_slot *slot, struct task_struct *task, __u32 state,
                                 __u64 begin, __u64 now)
{
    struct pause_clock *clock = &slot->pause.clock;
    __u32 tid = (__u32)task->pid;
    struct thread_entry *entry =
        find_entry(slot, tid, begin) ?: join_pause(slot, task, tid, SCHED_ON_CPU, begin);

    if (!entry)
        return;
    /* Later tries could meet a collector that is moving objects; the end probe makes the last. */
    if (tid != slot->vm_tid && !entry->event.times.switches && !entry->named)
        name_thread(slot, entry, false);
    if (tid == slot->vm_tid && state == SCHED_BLOCKED)
        keep_given_path(slot_index(slot));
    if (clock_released(clock)) {
        if (tid == slot->vm_tid)
            slot->vm_blocked_ns = state == SCHED_BLOCKED ? now : 0;
        return;
    }
    if (entry->event.times.state != SCHED_ON_CPU)
        recover_turn(slot, entry, task, now);
    struct thread_times *times = &entry->event.times;
    struct lane *lane = open_lane(slot, bpf_get_smp_processor_id(), begin);
    /* On Java 11 a thread that has stopped sleeps on a lock before it is counted in. */
    __u64 slept_ns = times->ns[CLOCK_PAUSE][SCHED_SLEEP];

    look_for_reached(slot);
    if (tid != slot->vm_tid && !(entry->event.arrival.flags & (ARRIVED | SEEN_SAFE)) &&
        elapsed_ns(clock->reached_ns, now) < LATE_SWITCH_NS &&
        (slept_ns < PROMPT_ARRIVAL_NS || entry->event.arrival.flags & SEEN_UNSAFE)) {
        watch_arrival(&slot->layout, &entry->event.arrival, elapsed_ns(slept_ns, now),
                      state == SCHED_SLEEP);
        note_late_thread(slot, &entry->event);
    }
    if (state == SCHED_THROTTLED && lane) {
        entry->limit = lane->limit = group_of(limiting_queue(task));
        lane->throttled_ns = now;
        lane->throttled = true;
    }
    /* A new thread names itself only once it runs. */
    read_comm(task, DIRECT, entry->event.comm);
    add_counters(task, DIRECT, entry, elapsed_ns(times->charged_ns[CLOCK_PAUSE], now));
    if (keep_timeline)
        send_segment(slot, entry, now, NULL);
    entry->queue_cpu = bpf_get_smp_processor_id();
    entry->event.cpus_used |= 1ULL << entry->queue_cpu % 64;
    times_switch_out(times, clock, now, state);
    update_awaited_clock(slot, entry, tid, now);
}

static __noinline void take_cpu(struct jvm_slot *slot, struct task_struct *task,
                                struct cpu_state *here, __u64 begin, __u64 now)
{
    __u32 tid = (__u32)task->pid;
    struct thread_entry *entry =
        find_entry(slot, tid, begin) ?: join_pause(slot, task, tid, SCHED_QUEUED_OWN, begin);

    if (!entry || clock_released(&slot->pause.clock))
        return;
    split_queue_wait(slot, entry, here, task, now);
    if (keep_timeline)
        send_segment(slot, entry, now, &here->split);
    times_switch_in(&entry->event.times, &slot->pause.clock, now, &here->split);
    update_awaited_clock(slot, entry, tid, now);
    read_counters(task, DIRECT, &entry->at_switch_in);
    entry->counting = true;
    __u64 weight = entry->limit ? unreported_ns(entry, SCHED_THROTTLED) : 0;

    if (kernel_throttles() && weight)
        report_throttle(slot, entry, weight);
}

/* Only at a switch is the run queue's clock fresh. One in each pause is enough. */
INLINE void compare_clocks(struct jvm_slot *slot, struct task_struct *task, __u64 now)
{
    struct rq *queue = slot->has_compared_clocks ? NULL : task_run_queue(task, DIRECT);

    if (!queue)
        return;
    in_pauses.scheduler_clock_offset = now - queue->clock;
    slot->has_compared_clocks = true;
}

static __noinline int track_switch(bool preempted, struct task_struct *prev,
                                   struct task_struct *next)
{
    __u32 prev_tgid = (__u32)prev->tgid, next_tgid = (__u32)next->tgid;

    /* A pause that never ends must not tax every switch on the host for ever. */
    if (gate.spares_bystanders &&
        !(process_cell(prev_tgid)->open_pauses | process_cell(next_tgid)->open_pauses))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    struct cpu_state *here = cpu_at(bpf_get_smp_processor_id());

    if (!here)
        return 0;
    note_cpu(here, prev); /* it may have come online later */
    record_slice(here, now, prev, prev_tgid);
    struct jvm_slot *slot = slot_if_paused(prev, prev_tgid);
    __u64 begin = slot ? slot->open_ns : 0;

    if (slot && begin) {
        compare_clocks(slot, prev, now);
        leave_cpu(slot, prev, state_on_leaving(prev, preempted), begin, elapsed_ns(begin, now));
    }
    if (next_tgid != prev_tgid)
        slot = slot_if_paused(next, next_tgid);
    begin = slot ? slot->open_ns : 0;
    if (slot && begin)
        take_cpu(slot, next, here, begin, elapsed_ns(begin, now));
    return 0;
}

static __noinline void wake_entry(struct jvm_slot *slot, struct thread_entry *entry,
                                  struct task_struct *task, __u64 now)
{
    bool throttled = task_throttled(task, DIRECT);

    if (throttled)
        entry->limit = group_of(limiting_queue(task));
    if (keep_timeline)
        send_segment(slot, entry, now, NULL);
    entry->queue_cpu = task_cpu(task, DIRECT);
    times_wake(&entry->event.times, &slot->pause.clock, now, throttled);
    update_awaited_clock(slot, entry, (__u32)task->pid, now);
}

/*
 * An idle CPU must wake up before it takes the thread, and only then does sched_wakeup fire. The
 * waker's own event tells when the sleep ended, but may race with the thread's switch. So it only
 * leaves a note.
 */
static __noinline int note_waking(struct task_struct *task)
{
    __u32 tid = (__u32)task->pid;
    struct tid_cell *cell = process_cell((__u32)task->tgid)->open_pauses ? cell_of(tid) : NULL;

    if (cell)
        cell->waking = note_of(tid, bpf_ktime_get_ns());
    return 0;
}

/* 0 if there is none. */
INLINE __u64 take_waking_ns(__u32 tid)
{
    struct tid_cell *cell = cell_of(tid);
    __u64 note = cell ? cell->waking : 0;

    if (!cell || !is_own_note(note, tid))
        return 0;
    cell->waking = 0;
    return note;
}

/* Returns the blocked time that now deserves evidence. */
INLINE __u64 end_sleep(struct jvm_slot *slot, struct thread_entry *entry, struct task_struct *task,
                       __u64 called_ns, __u64 now)
{
    struct thread_times *times = &entry->event.times;
    bool was_blocked = times->state == SCHED_BLOCKED;
    bool is_of_this_sleep = called_ns > times->charged_ns[CLOCK_PAUSE];
    __u64 waking_ns = is_of_this_sleep ? elapsed_ns(called_ns, now) : 0;

    entry->event.waking_ns += waking_ns;
    if (is_runnable(times->state))
        return 0;
    wake_entry(slot, entry, task, now - waking_ns);
    return was_blocked ? unreported_ns(entry, SCHED_BLOCKED) : 0;
}

static __noinline int track_wakeup(struct task_struct *task)
{
    struct jvm_slot *slot = slot_if_paused(task, (__u32)task->tgid);
    __u64 begin = slot ? slot->open_ns : 0;
    __u32 tid = (__u32)task->pid;

    if (!slot || !begin)
        return 0;
    __u64 called_ns = elapsed_ns(begin, take_waking_ns(tid));

    if (task->on_cpu) /* a task that is woken before it has left the CPU never slept */
        return 0;
    __u64 now = elapsed_ns(begin, bpf_ktime_get_ns()), weight = 0;
    struct thread_entry *entry = find_entry(slot, tid, begin);
    enum evidence_kind kind = EVIDENCE_BLOCKED;
    bool first = !entry || entry->scanned;

    if (!entry)
        entry = join_pause(slot, task, tid, wait_state(task), begin);
    if (!entry)
        return 0;
    if (!clock_released(&slot->pause.clock)) {
        weight = end_sleep(slot, entry, task, called_ns, now);
    } else if (first) {
        entry->absent = true;
    } else if (tid == slot->vm_tid && slot->vm_blocked_ns) {
        weight = elapsed_ns(slot->vm_blocked_ns, now);
        kind = EVIDENCE_BLOCKED_AFTER_RELEASE;
    }
    if (weight >= WORTH_EVIDENCE_NS)
        report_block(slot, entry, task, kind, weight);
    return 0;
}

/* A thread that is born in a pause counts as asleep before that. */
static __noinline int track_birth(struct task_struct *task)
{
    struct jvm_slot *slot = slot_if_paused(task, (__u32)task->tgid);
    __u64 begin = slot ? slot->open_ns : 0;
    __u32 tid = (__u32)task->pid;

    if (!slot || !begin)
        return 0;
    __u64 now = elapsed_ns(begin, bpf_ktime_get_ns());
    struct thread_entry *entry = find_entry(slot, tid, begin);
    bool first = !entry || entry->scanned;

    if (!entry)
        entry = join_pause(slot, task, tid, SCHED_SLEEP, begin);
    if (!entry)
        return 0;
    if (clock_released(&slot->pause.clock))
        entry->absent |= first;
    else if (!is_runnable(entry->event.times.state))
        wake_entry(slot, entry, task, now);
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    if (!gate.open_pauses)
        return 0;
    return track_switch((__u8)arguments[0], (void *)arguments[1], (void *)arguments[2]);
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    return gate.open_pauses ? note_waking((void *)arguments[0]) : 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
    return gate.open_pauses ? track_wakeup((void *)arguments[0]) : 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_birth(__u64 *arguments)
{
    return gate.open_pauses ? track_birth((void *)arguments[0]) : 0;
}
