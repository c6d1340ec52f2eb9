/* What HotSpot's own safepoint statistics tell: counts of threads, and the clean-up's tasks. */
#pragma once

#include "hotspot.h"
#include "ring.h"

/* In a row of the table that JDK 8 and 11 keep. */
#define ROW_BYTES 64
#define ROW_THREADS_TOTAL 8
#define ROW_THREADS_RUNNING 12

struct timer_key {
    __u64 tgid, timer;
};

struct timed_task {
    __u64 start_ns, title;
};

MAP(timed_tasks, BPF_MAP_TYPE_LRU_HASH, struct timer_key, struct timed_task, 0);

INLINE void clear_statistics(struct jvm_slot *slot)
{
    struct pause_event *pause = &slot->pause;

    pause->threads_running = pause->threads_waited_for = pause->threads_jni_critical = -1;
    pause->threads_page_trap = slot->layout.statistics.state ? 0 : -1;
}

/* As the safepoint is reached: by its end the table has moved on. The row must bear out the count
 * of all threads, since its layout is not exported. */
INLINE void read_statistics_table(struct jvm_slot *slot)
{
    const struct statistics_layout *layout = &slot->layout.statistics;
    __u64 table = user_word(layout->table);

    if (!table)
        return;
    __u64 row = table + (__u64)(__u32)user_int(layout->table_row) * ROW_BYTES;

    if (user_int(row + ROW_THREADS_TOTAL) == user_int(layout->threads_total))
        slot->pause.threads_running = user_int(row + ROW_THREADS_RUNNING);
}

/*
 * One source file's variables lie together, and a read costs much the same whatever its size. So
 * this copies the whole block around one, unless it has it already. NULL if it cannot be read.
 * The mask keeps an aligned variable of that size within the block, for the verifier.
 */
INLINE const void *find_static(struct statics *statics, __u64 address, const __u32 bytes)
{
    __u64 block = address & ~(STATICS_BYTES - 1ULL);

    if (address && block != statics->address)
        statics->address =
            bpf_probe_read_user(statics->bytes, STATICS_BYTES, (void *)block) ? 0 : block;
    return address && statics->address ? &statics->bytes[address & (STATICS_BYTES - bytes)] : NULL;
}

__noinline __u64 static_word(__u32 index, __u64 address)
{
    struct jvm_slot *slot = slot_at(index);
    const __u64 *word = slot ? find_static(&slot->statics, address, sizeof(*word)) : NULL;

    return word ? *word : 0;
}

GLOBAL static_int(__u32 index, __u64 address)
{
    struct jvm_slot *slot = slot_at(index);
    const __s32 *value = slot ? find_static(&slot->statics, address, sizeof(*value)) : NULL;

    return value ? *value : -1;
}

/* At the release, when all of them are final. */
GLOBAL read_statistics(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    const struct jvm_layout *layout = &slot->layout;
    struct pause_event *pause = &slot->pause;

    slot->statics.address = 0;
    pause->threads_total = static_int(index, layout->statistics.threads_total);
    pause->threads_waited_for = static_int(index, layout->statistics.threads_waited_for);
    if (layout->statistics.threads_running)
        pause->threads_running = static_int(index, layout->statistics.threads_running);
    __u64 cleaned_ns = static_word(index, layout->cleanup_time);
    __u64 reached_ns = static_word(index, layout->reached_time);
    __u64 at_ns = reached_at_ns(slot, static_word(index, layout->begin_time), reached_ns);

    pause->threads_jni_critical = static_int(index, layout->statistics.threads_jni_critical);
    if (cleaned_ns && reached_ns)
        pause->cleanup_ns = (__s64)(cleaned_ns - reached_ns);
    if (pause->clock.reached_ns == NOT_YET && at_ns != NOT_YET)
        mark_reached(slot, at_ns, pause->heap_released_bytes);
    return 0;
}

/* Handshakes and concurrent stack scans trap too, and are not part of a safepoint. */
GLOBAL count_page_trap(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (slot && slot->open_ns && user_int(slot->layout.statistics.state) == SAFEPOINT_REACHING)
        __sync_fetch_and_add(&slot->pause.threads_page_trap, 1);
    return 0;
}

INLINE bool is_cleaning_up(struct jvm_slot *slot)
{
    const struct jvm_layout *layout = &slot->layout;

    look_for_reached(slot);
    if (slot->pause.clock.reached_ns == NOT_YET || clock_released(&slot->pause.clock))
        return false;
    if (layout->cleanup_time)
        return user_word(layout->cleanup_time) < user_word(layout->reached_time);
    return !slot->pause.operation_count && !slot->operation.identity;
}

/* Each task runs under one of the JVM's timers, on the VM thread or on a worker. */
GLOBAL begin_task(__u32 index, __u64 timer, __u64 title)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || !slot->open_ns || !is_cleaning_up(slot))
        return 0;
    struct timer_key key = {slot->tgid, timer};
    struct timed_task task = {bpf_ktime_get_ns(), title};

    bpf_map_update_elem(&timed_tasks, &key, &task, BPF_ANY);
    return 0;
}

GLOBAL end_task(__u32 index, __u64 timer)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 now = bpf_ktime_get_ns();

    if (!slot || !slot->open_ns)
        return 0;
    struct timer_key key = {slot->tgid, timer};
    const struct timed_task *found = bpf_map_lookup_elem(&timed_tasks, &key);

    if (!found || found->start_ns < slot->open_ns)
        return 0;
    struct timed_task task = *found;

    bpf_map_delete_elem(&timed_tasks, &key);
    struct task_event *event = reserve(slot, EVENT_TASK, sizeof(*event), DETAIL);

    if (!event) {
        __sync_fetch_and_add(&slot->pause.lost.evidence, 1);
        return 0;
    }
    event->head.pause_ns = slot->open_ns;
    event->duration_ns = now - task.start_ns;
    read_label(event->name, task.title);
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
    return 0;
}
