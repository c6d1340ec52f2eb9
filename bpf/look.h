/*
 * A look at a pause that has not ended. The hooks learn of a wait only when it ends, and of a
 * thread only when it switches, so this shows each thread as it is now. It is a task iterator
 * because only that may read the kernel stack of a task that sleeps.
 */
#pragma once

#include "jvm_hooks.h"
#include "sched_hooks.h"

/* User space takes one look at a time. */
struct look_request look_request;
static struct sighting sighting;

INLINE __u32 present_state(struct task_struct *task)
{
    __u32 state = state_on_leaving(task, false);

    return is_runnable(state) && task->on_cpu ? SCHED_ON_CPU : state;
}

/* From here on the hooks follow it like any other, and its end probe closes it. */
INLINE void adopt_pause(struct jvm_slot *slot, struct task_struct *task, __u32 state)
{
    struct pause_event *pause = &slot->pause;

    if (slot->begun || slot->open_ns)
        return;
    pause->seq = 0;
    pause->unseen_ns = look_request.unseen_ns;
    pause->first_gc_id = -1;
    pause->operation_type = look_request.operation_type;
    prepare_pause(slot);
    start_vm_thread(task, DIRECT, slot);
    if (look_request.is_reached)
        pause->clock.reached_ns = 0;
    slot->vm.event.times.state = state;
    clock_follow_vm(&pause->clock, 0, state);
    open_pause(slot);
}

INLINE void describe_wait(struct evidence_event *evidence, struct task_struct *task, __u32 state)
{
    if (state == SCHED_BLOCKED) {
        evidence->kind = EVIDENCE_BLOCKED;
        describe_block(evidence, task);
    } else if (state == SCHED_THROTTLED && kernel_throttles()) {
        evidence->kind = EVIDENCE_THROTTLED;
        describe_throttle(evidence, (struct task_group *)group_of(limiting_queue(task)));
    } else {
        return;
    }
    evidence->weight_ns = NOT_YET; /* more than any wait that has ended */
}

/* A wait in the run queue that is still under way goes to whoever has that CPU now. */
INLINE void describe_queueing(struct task_struct *task)
{
    struct thread_event *thread = &sighting.thread;
    struct rq *queue = task_run_queue(task, PROBED);
    struct task_struct *holder = BPF_CORE_READ(queue, curr);
    __u32 tgid = (__u32)BPF_CORE_READ(holder, tgid);

    sighting.holder_tid = (__u32)BPF_CORE_READ(holder, pid);
    if (!tgid || tgid == (__u32)task->tgid)
        return;
    thread->times.state = SCHED_QUEUED_RIVAL;
    if (tgid != bpf_get_current_pid_tgid() >> 32) /* gcbpf has it only for this look */
        name_rival(&thread->rival, holder, tgid);
}

SEC("iter/task")
int look_at_task(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct jvm_slot *slot = slot_at(look_request.index);

    if (!task || !slot || visible_pid(task, (__u32)task->tgid) != look_request.pid ||
        task->flags & PF_EXITING)
        return 0;
    __u32 state = present_state(task);

    if (look_request.vm_ns_tid) {
        if (innermost_id(task, DIRECT) == look_request.vm_ns_tid)
            adopt_pause(slot, task, state);
        return 0;
    }
    if (look_request.finds_client && (__u32)task->pid == slot->vm_tid)
        find_client(look_request.index, as_number(task));
    zero_event(&sighting, sizeof(sighting));
    describe_thread(task, DIRECT, slot, &sighting.thread, slot->open_ns);
    sighting.thread.times.state = state;
    sighting.at_ns = elapsed_ns(slot->open_ns, bpf_ktime_get_ns());
    sighting.ran_ns = turn_ns(task);
    if (state == SCHED_QUEUED_OWN)
        describe_queueing(task);
    sighting.thread.holds_up = is_runnable(state) || in_fault(task, state);
    sighting.evidence.head = sighting.thread.head;
    describe_wait(&sighting.evidence, task, state);
    sighting.pc = task_register(task, REG_IP);
    sighting.sp = task_register(task, REG_SP);
    sighting.fp = task_register(task, REG_FP);
    bpf_seq_write(context->meta->seq, &sighting, sizeof(sighting));
    __u64 group = (__u32)task->pid == slot->vm_tid ? find_fullest_group(as_number(task)) : 0;

    if (!group)
        return 0;
    zero_event(&sighting.evidence, sizeof(sighting.evidence));
    sighting.evidence.head = sighting.thread.head;
    sighting.evidence.kind = EVIDENCE_MEMORY_LIMIT;
    describe_limit(&sighting.evidence, task, (struct mem_cgroup *)group);
    bpf_seq_write(context->meta->seq, &sighting, sizeof(sighting));
    return 0;
}
