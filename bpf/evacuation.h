/*
 * Shenandoah's evacuation. The collection set is summed from the table of regions as evacuation
 * starts. With -XX:+ShenandoahEvacTracking each thread counts what it moves, and the JVM zeroes
 * those counts between cycles only if it logs them. So they are read at both ends of a cycle.
 */
#pragma once

#include "roles.h"
#include "sums.h"
#include "thread_walk.h"

#define DESTINATIONS 3 /* young to young, old to old, and promotion */
#define OBJECT_ALIGNMENT 8

enum stage {
    DONE,
    TRIED,
    STAGES
}; /* in the order of their counts */

struct evacuator_note {
    __u64 cycle_ns, ran_ns, is_read;
    struct moved_bytes before;
};

MAP(evacuators, BPF_MAP_TYPE_LRU_HASH, __u32, struct evacuator_note, 0);

/* `place` holds a pointer to the region. */
__noinline __s64 bytes_to_collect(__u32 index, __u64 place)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 region = user_word(place);

    if (!slot || !region)
        return -1;
    const struct evacuation_layout *layout = &slot->layout.evacuation;
    __s32 state = user_int(region + layout->state);

    if (!is_among(state, layout->collected_states))
        return state < 0 ? -1 : 0;
    __u64 bottom = user_word(region + layout->bottom), top = user_word(region + layout->top);

    return bottom && top >= bottom ? (__s64)(top - bottom) : -1;
}

SUM_OVER_POINTERS(sum_regions, bytes_to_collect)

GLOBAL measure_collection_set(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (slot)
        slot->collection_set_bytes = sum_regions(index, slot->layout.evacuation.regions,
                                                 slot->layout.evacuation.region_count);
    return 0;
}

/* Returns -1 if the counts look wrong: their layout is not exported. */
__noinline __s64 bytes_moved(__u64 counts, __u32 stage)
{
    __u64 sum = 0;

    for (__u64 i = 0; i < DESTINATIONS; i++) {
        struct {
            __u64 objects, bytes;
        } count;
        __u64 place = counts + (i * STAGES + stage) * sizeof(count);

        if (bpf_probe_read_user(&count, sizeof(count), (void *)place) ||
            count.bytes % OBJECT_ALIGNMENT ||
            (stage == DONE && count.objects * OBJECT_ALIGNMENT > count.bytes))
            return -1;
        sum += count.bytes;
    }
    return (__s64)sum;
}

INLINE bool read_moved(__u64 counts, struct moved_bytes *moved)
{
    moved->done = bytes_moved(counts, DONE);
    moved->tried = bytes_moved(counts, TRIED);
    return moved->done >= 0 && moved->tried >= moved->done;
}

/*
 * A thread's first visit in a cycle notes where it stands. `found` counts unreliable ones. NUMA
 * balancing keeps an idle thread unreadable, which does not matter as long as it stays idle.
 */
INLINE void add_moved(struct walk *walk, struct task_struct *task)
{
    struct jvm_slot *slot = slot_at(walk->index);
    __u32 tid = (__u32)BPF_CORE_READ(task, pid);

    if (!slot || tid == slot->vm_tid) /* the JVM's own sums leave that one out */
        return;
    const struct jvm_layout *layout = &slot->layout;
    struct evacuator_note now = {slot->cycle_ns, BPF_CORE_READ(task, se.sum_exec_runtime), 0, {}};
    __s64 thread = read_count(pthread_of(task, PROBED) + (__u64)(__s64)layout->thread_from_pthread);

    if (!thread) /* it is not one of HotSpot's threads */
        return;
    now.is_read =
        thread > 0 &&
        read_moved(user_word((__u64)thread + layout->evacuation.thread_counts), &now.before);
    const struct evacuator_note *note = bpf_map_lookup_elem(&evacuators, &tid);
    struct moved_bytes moved = now.before;

    if (!note || note->cycle_ns != now.cycle_ns) {
        walk->found +=
            !now.is_read || (moved.tried && BPF_CORE_READ(task, start_time) < now.cycle_ns);
        bpf_map_update_elem(&evacuators, &tid, &now, BPF_ANY);
    } else if (note->is_read && now.is_read) {
        moved.done -= note->before.done;
        moved.tried -= note->before.tried;
    } else {
        walk->found += note->ran_ns != now.ran_ns && (!now.is_read || moved.tried);
        return;
    }
    struct moved_bytes *sum = class_of_task(slot, task) == NO_COLLECTOR ? &walk->moved[BY_MUTATORS]
                                                                        : &walk->moved[BY_WORKERS];

    sum->done += moved.done;
    sum->tried += moved.tried;
}

THREAD_WALK(sum_moved, add_moved)

/* For the mark of a cycle's start or end. */
INLINE void follow_evacuation(struct jvm_slot *slot, struct mark_event *mark)
{
    const struct evacuation_layout *layout = &slot->layout.evacuation;
    struct walk walk;

    if (mark->kind == MARK_CYCLE_START) {
        slot->cycle_ns = mark->head.pause_ns;
        slot->collection_set_bytes = 0;
    } else if (layout->regions && !slot->collection_set_bytes) {
        measure_collection_set(slot_index(slot)); /* it may have been given up before evacuation */
    }
    mark->collection_set_bytes = layout->regions ? slot->collection_set_bytes : -1;
    if (layout->thread_counts && slot->layout.thread_from_pthread &&
        sum_moved(slot_index(slot), &walk) && !walk.found)
        __builtin_memcpy(mark->moved, walk.moved, sizeof(mark->moved));
    else
        __builtin_memset(mark->moved, -1, sizeof(mark->moved));
}
