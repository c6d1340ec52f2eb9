/*
 * Divides a finished wait in the run queue: throttled, or behind whom?
 *
 * The second answer is exact while the CPU switched at most SLICE_HISTORY times during the wait,
 * and scaled up from the latest slices otherwise. While bystanders are spared, the time between two
 * of the JVM's own switches goes to the task that ran last.
 */
#pragma once

#include "maps.h"

#define JUST_REFILLED_NS 1 /* what the kernel leaves a queue with when it lifts a throttle */

INLINE void record_slice(struct cpu_state *cpu, __u64 now, struct task_struct *task, __u32 tgid)
{
    __u32 latest = (cpu->latest + 1) % SLICE_HISTORY;

    cpu->slices[latest] = (struct slice){.end_ns = now, .task = (__u64)task, .tgid = tgid};
    cpu->latest = latest;
}

/* When the task that is leaving this CPU got on it, or some moment before the oldest open pause. */
INLINE __u64 leaving_task_since_ns(void)
{
    struct cpu_state *here = cpu_at(bpf_get_smp_processor_id());

    return here ? here->slices[(here->latest - 1) % SLICE_HISTORY].end_ns : 0;
}

INLINE __u64 overlap_ns(__u64 from, __u64 until, __u64 other_from, __u64 other_until)
{
    return elapsed_ns(from > other_from ? from : other_from, min_ns(until, other_until));
}

GLOBAL weigh_slice(__u64 from_ns, __u64 until_ns, __u64 task, __u32 tgid)
{
    struct cpu_state *here = cpu_at(bpf_get_smp_processor_id());

    if (!here)
        return 0;
    struct holders *holders = &here->holders;
    __u64 ns = overlap_ns(from_ns, until_ns, holders->from_ns, holders->until_ns) -
               overlap_ns(from_ns, until_ns, holders->hole_from_ns, holders->hole_until_ns);

    if (tgid == holders->tgid) {
        holders->own_ns += ns;
    } else if (!tgid) {
        holders->idle_ns += ns;
    } else {
        holders->rival_ns += ns;
        if (ns > holders->longest_ns) {
            holders->longest_ns = ns;
            holders->longest_task = task;
            holders->longest_tgid = tgid;
        }
    }
    return 0;
}

GLOBAL weigh_holders(__u32 queue_cpu, __u64 from_ns, __u64 now)
{
    struct cpu_state *cpu = cpu_at(queue_cpu);

    if (!cpu)
        return 0;
    __u32 latest = cpu->latest;

    /* The thread has migrated: the slice under way on its old CPU counts as well. */
    if (queue_cpu != bpf_get_smp_processor_id() && cpu->run_queue) {
        struct rq *queue = (struct rq *)cpu->run_queue;
        struct task_struct *task = BPF_CORE_READ(queue, curr);

        weigh_slice(cpu->slices[latest % SLICE_HISTORY].end_ns, now, (__u64)task,
                    (__u32)BPF_CORE_READ(task, tgid));
    }
    for (__u32 age = 0; age < SLICE_HISTORY - 1; age++) {
        const struct slice *slice = &cpu->slices[(latest - age) % SLICE_HISTORY];

        if (slice->end_ns <= from_ns)
            break;
        weigh_slice(cpu->slices[(latest - age - 1) % SLICE_HISTORY].end_ns, slice->end_ns,
                    slice->task, slice->tgid);
    }
    return 0;
}

/*
 * The queue whose quota bites: the highest that is throttled, or else one just set free. Plain
 * loads would mix two kinds of pointer in this loop, which Linux 6.2 and 6.3 refuse.
 */
static __noinline struct cfs_rq *limiting_queue(struct task_struct *task)
{
    if (!kernel_throttles())
        return NULL;
    struct sched_entity *entity = BPF_CORE_READ(task, se.parent);

    if (!entity) /* the root has no quota */
        return NULL;
    struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq), *limit = NULL;

    for (int depth = 0; depth < MAX_GROUP_DEPTH && entity; depth++) {
        if (BPF_CORE_READ(queue, runtime_enabled) &&
            (!limit || BPF_CORE_READ(queue, throttle_count) > 0 ||
             BPF_CORE_READ(queue, runtime_remaining) == JUST_REFILLED_NS))
            limit = queue;
        queue = BPF_CORE_READ(entity, cfs_rq);
        entity = BPF_CORE_READ(entity, parent);
    }
    return limit;
}

INLINE __u64 group_of(struct cfs_rq *queue)
{
    return kernel_throttles() && queue ? (__u64)BPF_CORE_READ(queue, tg) : 0;
}

INLINE __u64 last_refill_ns(__u64 limit)
{
    struct task_group *group = (struct task_group *)limit;

    if (!kernel_throttles() || !group)
        return 0;
    return (__u64)(BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
                   BPF_CORE_READ(group, cfs_bandwidth.period));
}

/* When the wait became a throttled one, or NOT_YET. */
INLINE __u64 throttled_from(struct thread_entry *entry, struct lane *lane, struct task_struct *task,
                            __u64 since)
{
    if (entry->event.times.state == SCHED_THROTTLED)
        return since;
    if (lane->pause_ns != entry->event.head.pause_ns)
        return NOT_YET;
    /* Waiting since before the pause, so no mark was seen: did a refill just set it free? */
    if (!since) {
        struct cfs_rq *queue = limiting_queue(task);

        if (kernel_throttles() && queue &&
            BPF_CORE_READ(queue, runtime_remaining) == JUST_REFILLED_NS &&
            last_refill_ns(group_of(queue)) > entry->event.head.pause_ns) {
            lane->throttled = true;
            lane->throttled_ns = 0;
            lane->limit = group_of(queue);
        }
    }
    /* A throttle that stopped one thread stopped those of its group queued behind it. */
    if (!lane->throttled || lane->throttled_ns < since ||
        group_of(limiting_queue(task)) != lane->limit)
        return NOT_YET;
    entry->limit = lane->limit;
    return lane->throttled_ns;
}

INLINE void name_rival(struct rival *rival, struct task_struct *task, __u32 tgid)
{
    rival->tgid = tgid;
    rival->pid = visible_pid(task, tgid);
    BPF_CORE_READ_INTO(&rival->comm, task, group_leader, comm);
}

/* A weighted majority vote: one slot finds the rival that had over half of the time, if any had. */
INLINE void vote_for_rival(struct rival *rival, const struct holders *holders, __u64 ns)
{
    struct task_struct *task = (struct task_struct *)holders->longest_task;

    if (rival->tgid == holders->longest_tgid) {
        rival->lead_ns += ns;
    } else if (rival->lead_ns >= ns) {
        rival->lead_ns -= ns;
    } else if ((__u32)BPF_CORE_READ(task, tgid) == holders->longest_tgid) {
        rival->lead_ns = ns - rival->lead_ns;
        name_rival(rival, task, holders->longest_tgid);
    }
}

INLINE __u64 scale_ns(__u64 ns, __u64 part, __u64 whole)
{
    return part == whole ? ns : (ns >> 4) * ((part << 16) / whole) >> 12;
}

/* Leaves the answer in here->split. */
static __noinline void split_queue_wait(const struct jvm_slot *slot, struct thread_entry *entry,
                                        struct cpu_state *here, struct task_struct *task, __u64 now)
{
    struct queue_split *split = &here->split;
    struct holders *holders = &here->holders;
    struct lane *lane = lane_at(slot_index(slot), entry->queue_cpu);
    __u64 begin = entry->event.head.pause_ns;
    __u64 since = entry->event.times.charged_ns[CLOCK_PAUSE];

    *split = (struct queue_split){.throttled_from_ns = since, .throttled_until_ns = since};
    if (!lane)
        return;
    __u64 from = throttled_from(entry, lane, task, since);

    if (from < now) {
        __u64 refill = elapsed_ns(begin, last_refill_ns(entry->limit));

        split->throttled_from_ns = from;
        split->throttled_until_ns = refill > from && refill < now ? refill : now;
    }
    *holders = (struct holders){.from_ns = begin + since,
                                .until_ns = begin + now,
                                .hole_from_ns = begin + split->throttled_from_ns,
                                .hole_until_ns = begin + split->throttled_until_ns,
                                .tgid = slot->tgid};
    weigh_holders(entry->queue_cpu, begin + since, begin + now);
    __u64 seen = holders->own_ns + holders->rival_ns + holders->idle_ns;
    __u64 queued = elapsed_ns(since + split->throttled_until_ns - split->throttled_from_ns, now);

    if (!seen)
        return;
    split->rival_ns = scale_ns(queued, holders->rival_ns, seen);
    split->idle_ns = scale_ns(queued, holders->idle_ns, seen);
    if (from < now) {
        /* Runnable beside an idle CPU: the refill had not reached this queue yet. */
        split->throttled_until_ns = min_ns(split->throttled_until_ns + split->idle_ns, now);
        split->idle_ns = 0;
    }
    if (split->rival_ns)
        vote_for_rival(&entry->event.rival, holders, split->rival_ns);
}
