/* Reads of a JVM's memory. They work only while one of its threads is the current task. */
#pragma once

#include "maps.h"

#define MAX_OPEN_GC_IDS (1 << 20)
#define PROMPT_ARRIVAL_NS 200000 /* never blamed, so not worth the reads */

INLINE __u64 hotspot_thread(const struct jvm_layout *layout, __u64 pthread)
{
    if (!layout->thread_from_pthread)
        return 0;
    return user_word(pthread + (__u64)(__s64)layout->thread_from_pthread);
}

INLINE __u64 current_hotspot_thread(const struct jvm_layout *layout)
{
    return hotspot_thread(layout, FOR_CURRENT(pthread_of));
}

INLINE __s32 ns_tid_of(const struct jvm_layout *layout, __u64 thread)
{
    __u64 osthread = thread && layout->osthread ? user_word(thread + layout->osthread) : 0;

    return osthread ? user_int(osthread + layout->osthread_tid) : -1;
}

/* The offset is inferred, so only an id that the JVM has handed out lately is believed. */
INLINE __s32 thread_gc_id(const struct jvm_layout *layout, __u64 thread)
{
    if (!thread || !layout->thread_gc_id)
        return -1;
    __s32 id = user_int(thread + layout->thread_gc_id);
    __s32 next = user_int(layout->next_gc_id);

    return id >= 0 && id < next && next - id < MAX_OPEN_GC_IDS ? id : -1;
}

/* Where threads carry no id, the tracer is about to take the next one. */
INLINE __s32 starting_gc_id(const struct jvm_layout *layout)
{
    return layout->thread_gc_id ? thread_gc_id(layout, current_hotspot_thread(layout))
                                : user_int(layout->next_gc_id);
}

INLINE void read_requester(const struct jvm_layout *layout, __u64 operation,
                           struct operation_entry *entry)
{
    __u64 thread = operation ? user_word(operation + CALLING_THREAD_OFFSET) : 0;

    entry->address = operation;
    entry->requester = thread;
    entry->requester_ns_tid = ns_tid_of(layout, thread);
    entry->requester_gc_id = thread_gc_id(layout, thread);
}

INLINE __s64 read_count(__u64 address)
{
    __s64 count;

    return !address || bpf_probe_read_user(&count, sizeof(count), (void *)address) ? -1 : count;
}

INLINE void read_label(char *label, __u64 address)
{
    if (!address || bpf_probe_read_user_str(label, LABEL_BYTES, (void *)address) < 0)
        label[0] = '\0';
}

INLINE void mark_reached(struct jvm_slot *slot, __u64 at_ns, __s64 heap_bytes)
{
    slot->pause.clock.reached_ns = at_ns;
    slot->pause.heap_reached_bytes = heap_bytes;
}

/* From the JVM's own two readings of its clock, of which the second may be the last pause's. */
INLINE __u64 reached_at_ns(const struct jvm_slot *slot, __u64 begin, __u64 reached)
{
    return begin && reached >= begin ? elapsed_ns((__u64)slot->pause.unseen_ns, reached - begin)
                                     : NOT_YET;
}

static __noinline void read_reached(struct jvm_slot *slot)
{
    __u64 reached = user_word(slot->layout.reached_time);
    __u64 at_ns = reached_at_ns(slot, user_word(slot->layout.begin_time), reached);

    if (at_ns != NOT_YET)
        mark_reached(slot, at_ns, read_count(slot->layout.heap.used));
}

/*
 * Newer JVMs store the moment at which the safepoint was reached. Looking for it whenever one of
 * their threads is in a hook anyway saves a probe, and it is always seen before the VM thread's
 * next switch is charged.
 */
INLINE void look_for_reached(struct jvm_slot *slot)
{
    if (slot->pause.clock.reached_ns == NOT_YET && slot->layout.reached_time)
        read_reached(slot);
}

INLINE __u64 last_java_pc(const struct jvm_layout *layout, __u64 thread, __u64 sp)
{
    return user_word(thread + layout->last_pc) ?: user_word(sp - sizeof(__u64));
}

INLINE void read_last_frame(const struct jvm_layout *layout, __u64 thread, struct arrival *arrival)
{
    __u64 sp = user_word(thread + layout->last_sp);
    __u64 fp = user_word(thread + layout->last_fp);

    if (!sp)
        return;
    arrival->poll_pc = user_word(thread + layout->poll_pc);
    arrival->last_pc = last_java_pc(layout, thread, sp);
    arrival->stub_caller_pc = user_word(sp + sizeof(__u64));
    if (fp) {
        arrival->frame_caller_pc = user_word(fp + sizeof(__u64));
        arrival->interpreted_method = user_word(fp + (__u64)(__s64)layout->method_from_fp);
    }
}

/* The current thread leaves the CPU: has it stopped for the safepoint, and where? */
static __noinline void watch_arrival(const struct jvm_layout *layout, struct arrival *arrival,
                                     __u64 now, bool sleeps)
{
    __u64 thread =
        now >= PROMPT_ARRIVAL_NS && layout->thread_state ? current_hotspot_thread(layout) : 0;
    __s32 state = thread ? user_int(thread + layout->thread_state) : -1;

    if (is_among(state, layout->states.unsafe)) {
        arrival->flags |= SEEN_UNSAFE;
        if (!sleeps) /* if it does, this stands as its arrival until a later one is seen */
            return;
    } else if (is_among(state, layout->states.native) && !(arrival->flags & SEEN_UNSAFE)) {
        arrival->flags |= SEEN_SAFE;
        return;
    } else if (is_among(state, layout->states.blocked | layout->states.native) || sleeps) {
        arrival->flags |= ARRIVED;
    } else {
        return;
    }
    arrival->at_ns = now;
    if (state >= 0)
        read_last_frame(layout, thread, arrival);
}
