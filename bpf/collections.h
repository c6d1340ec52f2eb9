/* The probes at a collection's start and end. One in a pause goes with it; a cycle has marks. */
#pragma once

#include "heap.h"
#include "stalls.h"

INLINE struct gc_entry *latest_gc(struct jvm_slot *slot)
{
    __u64 latest = (__u64)slot->pause.gc_count - 1;

    barrier_var(latest);
    if (latest >= MAX_GCS)
        return NULL;
    barrier_var(
        latest); /* or clang forms the address before the check, which old verifiers refuse */
    return &slot->pause.gcs[latest];
}

GLOBAL start_gc(__u32 index, __u64 tracer, __u64 vtable, __s32 full, __s32 cause)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot)
        return 0;
    slot->pause.gc_count++;
    struct gc_entry *gc = latest_gc(slot);

    if (!gc)
        return 0;
    *gc = (struct gc_entry){
        .tracer = tracer, .tracer_vtable = vtable, .start_ns = pause_age_ns(slot), .full = full};
    look_for_reached(slot);
    gc->cause_code = cause;
    gc->references = gc->finalizers = gc->soft_references = -1;
    gc->id = tracer ? starting_gc_id(&slot->layout) : -1;
    read_usage(index, &gc->before);
    gc->minors = read_count(slot->layout.minor_count);
    gc->fulls = read_count(slot->layout.full_count);
    if (tracer)
        read_label(gc->cause, slot->layout.cause);
    return 0;
}

GLOBAL end_gc(__u32 index, __u64 tracer, __u64 vtable)
{
    struct jvm_slot *slot = paused_slot(index);
    struct gc_entry *gc = slot ? latest_gc(slot) : NULL;

    if (!gc || gc->end_ns || gc->tracer != tracer)
        return 0;
    gc->end_ns = pause_age_ns(slot);
    read_usage(index, &gc->after);
    if (vtable)
        gc->tracer_vtable = vtable;
    if (tracer)
        return 0;
    if (gc->minors >= 0) {
        gc->minors = read_count(slot->layout.minor_count) - gc->minors;
        gc->fulls = read_count(slot->layout.full_count) - gc->fulls;
    }
    /* Some collectors have put the cause away by the time their USDT probe fires. */
    read_label(gc->cause, slot->layout.cause);
    if (STARTS_WITH(gc->cause, "No GC"))
        read_label(gc->cause, slot->layout.last_cause);
    return 0;
}

/* A worker may report it, while the VM thread waits. */
GLOBAL note_evacuation_failure(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);
    struct gc_entry *gc = slot && slot->open_ns ? latest_gc(slot) : NULL;

    if (gc)
        gc->has_failed = true;
    return 0;
}

GLOBAL count_references(__u32 index, __u64 stats)
{
    struct jvm_slot *slot = paused_slot(index);
    struct gc_entry *gc = slot ? latest_gc(slot) : NULL;
    struct {
        __s64 soft, weak, final, phantom;
    } found;

    if (!gc || gc->end_ns || bpf_probe_read_user(&found, sizeof(found), (void *)stats))
        return 0;
    gc->references = found.soft + found.weak + found.final + found.phantom;
    gc->finalizers = found.final;
    gc->soft_references = found.soft;
    return 0;
}

GLOBAL is_cycle(__u32 index, __u64 vtable)
{
    struct jvm_slot *slot = slot_at(index);

    for (int i = 0; slot && i < MAX_CYCLE_TRACERS; i++)
        if (slot->layout.cycle_tracers[i] == vtable)
            return true;
    return false;
}

/*
 * A probe cannot read a page that is swapped out, or that NUMA balancing has made to fault. But a
 * collection in a pause writes to its tracer, so that can be read at its end.
 */
GLOBAL can_wait_for_tracer(__u32 index, __u64 tracer, __u32 starts)
{
    struct jvm_slot *slot = paused_slot(index);
    struct gc_entry *gc = slot ? latest_gc(slot) : NULL;

    if (!gc || gc->end_ns)
        return slot && starts;
    return !starts && gc->tracer == tracer;
}

GLOBAL report_gc(__u32 index, __u64 tracer, __s32 cause, __u32 starts)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 vtable = user_word(tracer);

    if (!slot || !tracer)
        return 0;
    if (!vtable && !can_wait_for_tracer(index, tracer, starts)) {
        __sync_fetch_and_add(&slot->lost_marks, 1);
        return 0;
    }
    if (!vtable || !is_cycle(index, vtable))
        return starts ? start_gc(index, tracer, vtable, -1, cause) : end_gc(index, tracer, vtable);
    send_cycle_mark(index, starts ? MARK_CYCLE_START : MARK_CYCLE_END, vtable, cause);
    return sum_pacing(index, starts);
}
