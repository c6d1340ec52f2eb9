/*
 * Threads that wait for memory outside a safepoint.
 *
 * No collection can start while a thread is in a JNI critical section. HotSpot has three ways to
 * wait for that, and none is probed where a section is merely entered or left:
 *
 *   up to JDK 24   Threads that need memory, or a section of their own, wait on a lock. Holders
 *                  take a slow way out, and the last one asks for the collection.
 *   from JDK 25    The thread that asks for the collection spins on each holder in turn. It is
 *                  seen once it begins to yield.
 *   generational   ZGC's driver waits, and is seen as it starts to.
 */
#pragma once

#include "marks.h"

#define MAX_STALL_NS (3600 * 1000000000ULL)

struct paced {
    __u64 ns, resets;
};

MAP(paced_threads, BPF_MAP_TYPE_LRU_HASH, __u32, struct paced, 0);

/* `start` and `end` point to HotSpot's Ticks, which begin with a count of nanoseconds. */
GLOBAL end_z_stall(__u32 index, __u64 phase, __u64 start, __u64 end)
{
    struct jvm_slot *slot = slot_at(index);
    __u32 kind = MARK_CRITICAL_STALL;

    if (!slot || !phase)
        return 0;
    if (phase == slot->layout.allocation_stall)
        kind = MARK_ALLOCATION_STALL;
    else if (phase == slot->layout.relocation_stall)
        kind = MARK_RELOCATION_STALL;
    else if (phase != slot->layout.critical_stall)
        return 0;
    __u64 from = user_word(start), until = user_word(end);

    return mark_thread(index, kind, bpf_get_current_task(),
                       from && until - from < MAX_STALL_NS ? until - from : NOT_YET, 0);
}

INLINE bool is_in_critical_section(const struct jvm_layout *layout, struct task_struct *task)
{
    __u64 thread = hotspot_thread(layout, pthread_of(task, PROBED));

    /* Only a JavaThread has that field. The other checks rule out other threads. */
    return thread && user_int(thread + layout->critical_depth) > 0 &&
           is_among(user_int(thread + layout->thread_state), layout->states.running) &&
           user_word(thread + layout->last_sp) &&
           ns_tid_of(layout, thread) == (__s32)innermost_id(task, PROBED);
}

INLINE void count_holder(struct walk *walk, struct task_struct *task)
{
    struct jvm_slot *slot = slot_at(walk->index);

    if (slot && as_number(task) != bpf_get_current_task() &&
        is_in_critical_section(&slot->layout, task) && !walk->found++)
        walk->task = as_number(task);
}

THREAD_WALK(count_holders, count_holder)

GLOBAL has_holder(__u32 index)
{
    struct walk walk;

    return count_holders(index, &walk) && walk.found;
}

GLOBAL find_holder(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);
    struct walk walk;

    if (!slot || !slot->layout.critical_depth || !count_holders(index, &walk) || !walk.found)
        return 0;
    slot->critical_holder = walk.task;
    name_and_mark(slot, MARK_CRITICAL_HOLDER, (struct task_struct *)walk.task, walk.found);
    return 0;
}

/* True for the first waiter since the last pause. */
INLINE bool opens_wait(struct jvm_slot *slot)
{
    if (slot->critical_wait_seq == slot->begun + 1)
        return false;
    slot->critical_wait_seq = slot->begun + 1;
    slot->critical_holder = 0;
    return true;
}

GLOBAL follow_critical(__u32 index, __u32 hook)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_struct *task = current_task();

    if (!slot)
        return 0;
    const struct jvm_layout *layout = &slot->layout;
    bool is_wanted = (__u8)user_word(layout->gc_wanted), searches = false;
    __u32 kind = MARK_CRITICAL_WAIT;

    switch (hook) {
    case HOOK_CRITICAL_WAIT: /* with no holder left, it only waits for the pause */
        if (!is_wanted || user_int(layout->critical_count) <= 0)
            return 0;
        searches = opens_wait(slot);
        break;
    case HOOK_CRITICAL_LEAVE:
        if (layout->critical_depth && user_int(layout->critical_count) > 1) /* not the last */
            return slot->critical_holder == bpf_get_current_task() ? find_holder(index) : 0;
        kind = MARK_CRITICAL_HOLDER;
        break;
    case HOOK_CRITICAL_SPIN: /* threads spin for other reasons too */
        if (!is_wanted || slot->open_ns || class_of_task(slot, task) != NO_COLLECTOR)
            return 0;
        if (slot->critical_wait_seq != slot->begun + 1 && !has_holder(index))
            return 0;
        searches = opens_wait(slot);
        if (searches)
            break;
        if (slot->critical_holder &&
            !is_in_critical_section(layout, (struct task_struct *)slot->critical_holder)) {
            slot->critical_holder = 0;
            find_holder(index);
        }
        return 0;
    case HOOK_CRITICAL_ENTER:
        if (slot->critical_wait_seq != slot->begun + 1)
            return 0;
        break;
    default:
        if (user_int(layout->critical_count) <= 0)
            return 0;
        kind = MARK_CRITICAL_BLOCK;
        searches = true;
    }
    name_and_mark(slot, kind, task, 1);
    return searches ? find_holder(index) : 0;
}

/* From a double. Thirty bits of its fraction are enough, and leave room to multiply. */
INLINE __u64 seconds_as_ns(__u64 bits)
{
    __u64 fraction = (bits >> 23 & ((1 << 29) - 1)) | 1 << 29, shift = 1023 + 29 - (bits >> 52);

    return shift < 64 ? fraction * 1000000000 >> shift : 0;
}

INLINE void add_pacing(struct walk *walk, struct task_struct *task)
{
    struct jvm_slot *slot = slot_at(walk->index);
    __u64 thread = slot ? hotspot_thread(&slot->layout, pthread_of(task, PROBED)) : 0;

    if (!slot || !thread)
        return;
    struct paced now = {seconds_as_ns(user_word(thread + slot->layout.paced_seconds)),
                        slot->pacing_resets};
    __u32 tid = (__u32)BPF_CORE_READ(task, pid);

    if (!now.ns)
        return;
    const struct paced *before = bpf_map_lookup_elem(&paced_threads, &tid);
    __u64 fresh_ns = now.ns;

    if (before && before->resets == now.resets && before->ns <= now.ns)
        fresh_ns -= before->ns;
    if (!fresh_ns)
        return;
    bpf_map_update_elem(&paced_threads, &tid, &now, BPF_ANY);
    if (slot->paced_ns)
        mark_thread(walk->index, MARK_PACING, as_number(task), fresh_ns, 0);
}

THREAD_WALK(walk_pacing, add_pacing)

/* Shenandoah adds up each thread's pacing itself. The first walk only learns where that stands. */
GLOBAL sum_pacing(__u32 index, __u32 cycle_starts)
{
    struct jvm_slot *slot = slot_at(index);
    struct walk walk;

    if (!slot || !slot->layout.paced_seconds || (cycle_starts && slot->paced_ns))
        return 0;
    walk_pacing(index, &walk);
    slot->paced_ns = bpf_ktime_get_ns();
    return 0;
}
