/*
 * Copies the top of a Java thread's stack while the thread cannot run Java code. User space decodes
 * it. Only those are copied that will be shown, and few of a thread that keeps coming up.
 */
#pragma once

#include "names.h"

#define STACK_INTERVAL_NS 250000000ULL
#define STACK_BURST 16
#define ALWAYS_WORTH_A_STACK_NS 20000000
#define TELLING_PART 4 /* a smaller part of a pause hardly ever gives its cause */

INLINE bool may_copy_stack(struct jvm_slot *slot, __u32 ns_tid, __u64 now)
{
    __u64 *due_ns = &slot->stacks_due_ns[ns_tid % STACK_BUDGETS];
    __u64 ahead_ns = elapsed_ns(now, *due_ns);

    if (ahead_ns >= STACK_BURST * STACK_INTERVAL_NS)
        return false;
    *due_ns = now + ahead_ns + STACK_INTERVAL_NS;
    return true;
}

/* Of the two objects, only a platform thread's points back to the JavaThread. */
INLINE bool carries_virtual_thread(const struct jvm_layout *layout, __u64 thread)
{
    const struct name_layout *names = &layout->names;

    if (!layout->virtual_thread || !names->eetop)
        return false;
    __u64 own = thread_object(names, thread + names->thread_object);
    __u64 current = thread_object(names, thread + layout->virtual_thread);

    return current && current != own && user_word(own + names->eetop) == thread &&
           user_word(current + names->eetop) != thread;
}

/* `type` is EVENT_STACK for the open pause, or EVENT_CALLER. */
GLOBAL send_java_stack(__u32 index, __u64 thread, __u32 type)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || !thread || !slot->layout.stack_base)
        return 0;
    const struct jvm_layout *layout = &slot->layout;
    __u64 sp = user_word(thread + layout->last_sp), now = bpf_ktime_get_ns();
    __s32 ns_tid = ns_tid_of(layout, thread);
    bool is_long = type == EVENT_STACK && slot->pause.clock.released_ns >= ALWAYS_WORTH_A_STACK_NS;

    if (!sp || ns_tid <= 0 || (!is_long && !may_copy_stack(slot, (__u32)ns_tid, now)))
        return 0;
    /* Servers rename a thread for each request, and main's becomes DestroyJavaVM. */
    if (layout->names.eetop && has_room(slot, DETAIL))
        send_name(index, thread, ns_tid, 0);
    struct stack_event *stack = reserve_dirty(slot, sizeof(*stack), DETAIL);

    if (!stack) {
        if (type == EVENT_STACK)
            __sync_fetch_and_add(&slot->pause.lost.evidence, 1);
        return 0;
    }
    __u64 bytes =
        min_u64(sub_or_zero(user_word(thread + layout->stack_base), sp), STACK_COPY_BYTES);

    stack->head = (struct event_head){.type = (__u16)type,
                                      .slot = (__u16)index,
                                      .pause_ns = type == EVENT_STACK ? slot->open_ns : now};
    stack->thread = thread;
    stack->ns_tid = ns_tid;
    stack->gc_calls = slot->pause.gc_calls;
    stack->sp = sp;
    stack->fp = user_word(thread + layout->last_fp);
    stack->pc = last_java_pc(layout, thread, sp);
    stack->poll_pc = user_word(thread + layout->poll_pc);
    stack->is_running = false;
    stack->is_carrier = carries_virtual_thread(layout, thread);
    barrier_var(bytes);
    if (bytes > sizeof(stack->words) || bpf_probe_read_user(stack->words, bytes, (void *)sp))
        bytes = 0;
    stack->bytes = (__u16)bytes;
    bpf_ringbuf_submit(stack, type == EVENT_STACK ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP);
    slot->is_urgent |= type == EVENT_STACK;
    return 0;
}

/* As a thread stops for the safepoint. Two that race for a place cost one of them its stack. */
INLINE void note_late_thread(struct jvm_slot *slot, const struct thread_event *event)
{
    if (!event->holds_up || event->arrival.at_ns < LATE_NS || !event->arrival.last_pc)
        return;
    __u64 thread = hotspot_thread(&slot->layout, event->pthread);

    if (slot->late_count && slot->late[(slot->late_count - 1) % LATE_STACKS] == thread)
        return;
    slot->late[slot->late_count++ % LATE_STACKS] = thread;
}

/* Just before the release, the last to stop last. Which is to blame is for user space to say. */
INLINE void send_late_stacks(struct jvm_slot *slot)
{
    const struct pause_clock *clock = &slot->pause.clock;

    if (!slot->late_count || clock->reached_ns < clock->released_ns / TELLING_PART)
        return;
    for (__u32 age = LATE_STACKS; age > 0; age--)
        if (age <= slot->late_count)
            send_java_stack(slot_index(slot), slot->late[(slot->late_count - age) % LATE_STACKS],
                            EVENT_STACK);
}
