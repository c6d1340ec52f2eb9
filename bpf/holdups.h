/*
 * What holds a whole JVM up between pauses, found without the scheduler's hooks.
 *
 * A quota's timer fires just before it sets the throttled queues free, and each of those knows
 * since when it has waited. The earliest gives wall time, where cpu.stat has a sum over CPUs.
 *
 * SIGSTOP and SIGCONT are seen as they are sent. Debuggers and freezers are found by polling, and
 * dated by when the JVM's first thread last ran.
 */
#pragma once

#include "cgroups.h"
#include "evidence.h"
#include "hold.h"

#define MAX_THROTTLED_QUEUES 256
#define STOP_WITNESSES 3
#define SIGNAL_IN_FLIGHT_NS 2000000000 /* threads must run to stop, and may be out of quota */
#define SIGNAL_DELIVERED 0

const volatile __u32 slot_count = 1;
__u32 slots_used; /* by user space */
__u64 polled_ns, polled_before_ns;
__u64 polled_clock_offset; /* CLOCK_MONOTONIC less the run queues' clock */

INLINE void find_quota_timers(struct task_struct *task)
{
    struct task_group *group = task_group_of(task);

    if (!kernel_throttles())
        return;
    gate.period_timer_function = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period_timer.function);
    gate.slack_timer_function = (__u64)BPF_CORE_READ(group, cfs_bandwidth.slack_timer.function);
}

INLINE struct holdup_event *new_holdup(struct jvm_slot *slot, __u16 kind, __u64 from_ns,
                                       __u64 until_ns)
{
    struct holdup_event *holdup = reserve(slot, EVENT_HOLDUP, sizeof(*holdup), ESSENTIAL);

    if (!holdup) {
        __sync_fetch_and_add(&slot->lost_marks, 1);
        return NULL;
    }
    holdup->head.pause_ns = until_ns;
    holdup->from_ns = from_ns;
    holdup->kind = kind;
    return holdup;
}

INLINE __u64 throttled_queues(__u64 group)
{
    return group + bpf_core_field_offset(struct task_group, cfs_bandwidth.throttled_cfs_rq);
}

INLINE bool is_out_of_quota(__u64 group)
{
    return kernel_word(throttled_queues(group)) != throttled_queues(group);
}

/* From Linux 6.6, a queue's clock is 0 until it has kept a task waiting. */
INLINE __u64 first_throttled_ns(__u64 group)
{
    __u64 head = throttled_queues(group), node = kernel_word(head), earliest = NOT_YET;

    for (int i = 0; i < MAX_THROTTLED_QUEUES && node && node != head; i++) {
        struct cfs_rq *queue = entry_of(node, struct cfs_rq, throttled_list);

        earliest = min_ns(earliest, BPF_CORE_READ(queue, throttled_clock) - 1);
        node = kernel_word(node);
    }
    return earliest == NOT_YET ? 0 : earliest + polled_clock_offset;
}

GLOBAL report_quota(__u32 index, __u64 address, __u32 ends_period)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_group *group = (struct task_group *)address;

    if (!slot || !kernel_throttles())
        return 0;
    __u64 from_ns = first_throttled_ns(address);
    struct cgroup *cgroup = BPF_CORE_READ(group, css.cgroup);

    if (!from_ns)
        return 0;
    /* Test it at once: older verifiers forget that a reserved event is not null. */
    struct holdup_event *holdup = new_holdup(slot, OUT_OF_QUOTA, from_ns, bpf_ktime_get_ns());

    if (!holdup)
        return 0;
    holdup->quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
    holdup->period_ns = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period);
    holdup->has_ended = (__u8)ends_period;
    holdup->is_shared =
        (__u8)shares_cgroup((__u64)task_of_pid((struct pid *)slot->watch.pid), (__u64)cgroup);
    name_cgroup(&holdup->cgroup, cgroup);
    bpf_ringbuf_submit(holdup, wakeup_flag());
    return 0;
}

GLOBAL report_if_member(__u32 index, __u64 group, __u32 ends_period)
{
    struct jvm_slot *slot = slot_at(index);

    for (int i = 0; slot && slot->watch.directory && i < MAX_GROUP_DEPTH; i++)
        if (slot->watch.groups[i] == group)
            return report_quota(index, group, ends_period);
    return 0;
}

static __noinline int before_refill(struct hrtimer *timer, bool ends_period)
{
    if (!kernel_throttles())
        return 0;
    __u64 group =
        as_number(timer) -
        (ends_period ? bpf_core_field_offset(struct task_group, cfs_bandwidth.period_timer)
                     : bpf_core_field_offset(struct task_group, cfs_bandwidth.slack_timer));

    if (!is_out_of_quota(group))
        return 0;
    for (__u32 index = 0; index < slot_count && index < slots_used; index++)
        report_if_member(index, group, ends_period);
    return 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int on_quota_timer(__u64 *arguments)
{
    struct hrtimer *timer = (void *)arguments[0];
    __u64 function = (__u64)timer->function;

    if (function == gate.period_timer_function || function == gate.slack_timer_function)
        return before_refill(timer, function == gate.period_timer_function);
    return 0;
}

static __noinline void report_stop(struct jvm_slot *slot, __u64 from_ns, __u64 until_ns,
                                   bool has_ended)
{
    struct holdup_event *holdup = new_holdup(slot, slot->watch.stopped_by, from_ns, until_ns);

    if (!holdup)
        return;
    holdup->has_ended = has_ended;
    holdup->stopper = slot->watch.stopper;
    bpf_ringbuf_submit(holdup, wakeup_flag());
}

INLINE void begin_stop(struct watch *watch, __u16 how, struct task_struct *stopper, __u64 at_ns)
{
    watch->stopper = (struct client_entry){};
    if (stopper) {
        watch->stopper.pid = visible_id(BPF_CORE_READ(stopper, group_leader));
        BPF_CORE_READ_INTO(&watch->stopper.comm, stopper, group_leader, comm);
    }
    watch->stopped_by = how;
    watch->stopped_ns = at_ns;
}

SEC("tp_btf/signal_generate")
int on_signal(__u64 *arguments)
{
    int signal = (int)arguments[0];
    struct task_struct *task = (void *)arguments[2];

    if (signal != SIGSTOP && signal != SIGCONT && signal != SIGKILL && signal != SIGABRT)
        return 0;
    struct jvm_slot *slot = slot_of(task, (__u32)task->tgid);
    __u64 now = bpf_ktime_get_ns();

    if (!slot)
        return 0;
    struct watch *watch = &slot->watch;
    __u64 stopped_ns = watch->stopped_ns;

    if (signal == SIGSTOP) {
        /* A debugger sends one to each thread that it attaches to. */
        if (!stopped_ns && (int)arguments[4] == SIGNAL_DELIVERED && !task->ptrace)
            begin_stop(watch, STOPPED_BY_SIGNAL, current_task(), now);
        return 0;
    }
    /* One that is ignored kills nothing, nor does one for a process that is exiting anyway. */
    if (signal == SIGKILL ? task->signal->group_exit_code == SIGKILL
                          : signal == SIGABRT && (int)arguments[4] == SIGNAL_DELIVERED)
        watch->killed_ns = now;
    if (stopped_ns &&
        (signal == SIGKILL || (signal == SIGCONT && watch->stopped_by == STOPPED_BY_SIGNAL))) {
        report_stop(slot, stopped_ns, now, signal == SIGCONT);
        watch->stopped_ns = 0;
    }
    return 0;
}

/* A debugger may have stopped the first thread alone, and another may be in an unbreakable wait. */
INLINE bool process_is_stopped(struct task_struct *leader)
{
    __u64 node = as_number(leader) + bpf_core_field_offset(struct task_struct, thread_node);

    /* One that has been woken still counts as frozen until it runs. */
    if (!task_state(leader, PROBED) || !task_is_stopped(leader, PROBED))
        return false;
    for (int i = 0; i < STOP_WITNESSES; i++) {
        node = kernel_word(node);
        if (task_is_stopped(entry_of(node, struct task_struct, thread_node), PROBED))
            return true;
    }
    return false;
}

/* A thread must run to stop or resume, so its last run dates the change. But cgroup v1 may freeze
 * it as it sleeps, and then only the polls do. */
INLINE __u64 stop_or_resume_ns(struct task_struct *leader)
{
    struct rq *queue = task_run_queue(leader, PROBED);
    __u64 ran_ns = BPF_CORE_READ(leader, se.exec_start) + BPF_CORE_READ(queue, clock) -
                   BPF_CORE_READ(queue, clock_task) + polled_clock_offset;

    if (ran_ns > polled_before_ns && ran_ns < polled_ns)
        return ran_ns;
    return polled_ns - min_ns(polled_ns - polled_before_ns, 100000000) / 2;
}

static __noinline void poll_stop(struct jvm_slot *slot, struct task_struct *leader, bool reports)
{
    struct watch *watch = &slot->watch;
    __u64 stopped_ns = watch->stopped_ns;

    if (!process_is_stopped(leader)) {
        bool was_sent = watch->stopped_by == STOPPED_BY_SIGNAL && *watch->stopper.comm;

        if (stopped_ns && (!was_sent || elapsed_ns(stopped_ns, polled_ns) > SIGNAL_IN_FLIGHT_NS)) {
            report_stop(slot, stopped_ns, stop_or_resume_ns(leader), true);
            watch->stopped_ns = 0;
        }
        return;
    }
    __u32 pid = visible_id(leader), state = task_state(leader, PROBED);

    if (bpf_map_lookup_elem(&held, &pid)) /* by gcbpf itself, to attach */
        return;
    if (!stopped_ns && state & TASK_TRACED)
        begin_stop(watch, STOPPED_BY_DEBUGGER, BPF_CORE_READ(leader, parent),
                   stop_or_resume_ns(leader));
    else if (!stopped_ns)
        begin_stop(watch, state & TASK_STOPPED ? STOPPED_BY_SIGNAL : STOPPED_BY_FREEZER, NULL,
                   stop_or_resume_ns(leader));
    stopped_ns = watch->stopped_ns;
    if (reports && stopped_ns)
        report_stop(slot, stopped_ns, polled_ns, false);
}

static __noinline void poll_home(struct jvm_slot *slot, struct task_struct *leader)
{
    struct cgroup *home = BPF_CORE_READ(leader, cgroups, dfl_cgrp);
    /* The root's pressure is the host's. */
    __u64 id = cgroup_above(home) ? BPF_CORE_READ(home, kn, id) : 0;
    bool is_shared = id && shares_cgroup(as_number(leader), (__u64)home);

    if (id == slot->watch.home_id && is_shared == slot->watch.home_is_shared)
        return;
    struct holdup_event *holdup = new_holdup(slot, NEW_HOME, polled_ns, polled_ns);

    if (!holdup)
        return;
    holdup->cgroup_id = slot->watch.home_id = id;
    holdup->is_shared = slot->watch.home_is_shared = is_shared;
    name_cgroup(&holdup->cgroup, home);
    bpf_ringbuf_submit(holdup, BPF_RB_NO_WAKEUP);
}

/* Every group above it counts, since any may be given a quota later. */
GLOBAL poll_groups(__u32 index, __u64 leader)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_group *group = task_group_of((struct task_struct *)leader);

    for (int i = 0; slot && kernel_throttles() && i < MAX_GROUP_DEPTH; i++) {
        struct task_group *above = group ? (void *)BPF_CORE_READ(group, css.parent) : NULL;

        slot->watch.groups[i] = (__u64)group;
        if (above && is_out_of_quota((__u64)group))
            report_quota(index, (__u64)group, false);
        group = above;
    }
    return 0;
}

/* The descriptor keeps the struct pid alive, which in turn tells if the task still is. */
INLINE __u64 pid_of_directory(__s32 directory)
{
    struct file *file = open_file(current_task(), (__u32)directory);
    struct proc_inode *inode = entry_of(BPF_CORE_READ(file, f_inode), struct proc_inode, vfs_inode);

    return (__u64)BPF_CORE_READ(inode, pid);
}

GLOBAL poll_slot(__u32 index, __u32 in_full)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || !slot->watch.directory)
        return 0;
    if (!slot->watch.pid)
        slot->watch.pid = pid_of_directory(slot->watch.directory);
    struct task_struct *leader = task_of_pid((struct pid *)slot->watch.pid);
    __u64 css_set = (__u64)BPF_CORE_READ(leader, cgroups);

    if (!leader)
        return 0;
    poll_stop(slot, leader, in_full);
    if (!in_full && css_set == slot->watch.css_set)
        return 0;
    slot->watch.css_set = css_set;
    poll_home(slot, leader);
    return poll_groups(index, as_number(leader));
}

/* The draining thread runs this. In full, it also reports holdups that have not ended. */
SEC("raw_tp")
int poll_jvms(__u64 *arguments)
{
    struct rq *queue = task_run_queue(current_task(), PROBED);
    __u32 in_full = (__u32)arguments[0];

    polled_before_ns = polled_ns;
    polled_ns = bpf_ktime_get_ns();
    polled_clock_offset = polled_ns - BPF_CORE_READ(queue, clock); /* at most a tick old */
    for (__u32 index = 0; index < slot_count && index < slots_used; index++)
        poll_slot(index, in_full);
    return 0;
}
