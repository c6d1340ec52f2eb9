/*
 * Sends a closed pause: its threads, and then the pause itself. If the ring cannot take all the
 * threads, a first walk ranks them, and the least active are dropped.
 *
 * Older verifiers allow eight frames, and the way down to send_name() takes them all.
 */
#pragma once

#include "names.h"
#include "thread_table.h"

#define FLUSH_BATCH 128
#define KEY_RANK 20 /* a millisecond */
#define THREAD_BYTES (sizeof(struct thread_event) + BPF_RINGBUF_HDR_SZ)
#define PROMPT_READ_NS 2000000

GLOBAL rank_of_ns(__u64 ns)
{
    int rank = 0;

    for (; rank < ACTIVITY_RANKS - 2 && ns > 1; rank++)
        ns >>= 1;
    return rank;
}

INLINE __u32 rank_of(const struct jvm_slot *slot, const struct thread_event *thread)
{
    if (is_collector(slot, thread))
        return ACTIVITY_RANKS - 1;
    return (__u32)rank_of_ns(
        times_activity_ns(&thread->times, slot->pause.clock.released_ns, thread->holds_up));
}

INLINE void rank_thread(struct jvm_slot *slot, struct thread_entry *entry)
{
    __u64 rank = rank_of(slot, &entry->event);

    barrier_var(rank);
    if (rank >= ACTIVITY_RANKS)
        return;
    barrier_var(rank);
    entry->rank = (__u8)rank;
    slot->flush.ranked[rank]++;
}

INLINE bool makes_the_cut(struct jvm_slot *slot, __u32 rank)
{
    struct flush *flush = &slot->flush;

    if (rank < flush->last_rank || (rank == flush->last_rank && !flush->last_room))
        return false;
    flush->last_room -= rank == flush->last_rank;
    /* Another JVM may be filling the same room. */
    return flush->sent < KEY_THREADS || rank >= KEY_RANK || has_room(slot, DETAIL);
}

INLINE void send_thread(struct jvm_slot *slot, struct thread_entry *entry)
{
    if (!makes_the_cut(slot, entry->rank)) {
        __sync_fetch_and_add(&slot->pause.lost.threads, 1);
        return;
    }
    if (!entry->named)
        name_thread(slot, entry, true);
    if (send(slot, &entry->event, sizeof(entry->event), BPF_RB_NO_WAKEUP))
        slot->flush.sent++;
    else
        __sync_fetch_and_add(&slot->pause.lost.threads, 1);
}

GLOBAL visit_thread(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return false;
    struct thread_key key = {slot->flush.next_tid, (__u32)slot->pause.vm.head.pause_ns};
    struct thread_entry *entry = bpf_map_lookup_elem(&threads, &key);

    if (!entry)
        return false;
    slot->flush.next_tid = entry->next_tid;
    if (slot->flush.ranking) {
        if (!entry->absent)
            rank_thread(slot, entry);
    } else {
        if (!entry->absent)
            send_thread(slot, entry);
        slot->flush.removed += !bpf_map_delete_elem(&threads, &key);
    }
    return slot->flush.next_tid != 0;
}

GLOBAL visit_batch(__u32 index)
{
    for (int i = 0; i < FLUSH_BATCH; i++)
        if (!visit_thread(index))
            return false;
    return true;
}

/* Each CPU has a list, and after them comes that of the threads found on run queues. */
GLOBAL visit_list(__u32 index, __u32 list)
{
    struct jvm_slot *slot = slot_at(index);
    struct lane *lane = list < cpu_count ? lane_at(index, list) : NULL;

    if (!slot)
        return 0;
    if (!lane)
        slot->flush.next_tid = slot->scanned_tid;
    else
        slot->flush.next_tid = lane->pause_ns == slot->pause.vm.head.pause_ns ? lane->first_tid : 0;
    if (!slot->flush.next_tid)
        return 0;
    for (int i = 0; i <= MAX_PAUSED_THREADS / FLUSH_BATCH && visit_batch(index); i++)
        ;
    return 0;
}

GLOBAL visit_threads(__u32 index)
{
    for (__u32 turn = 0, cpu = 0; turn < cpu_count && turn < MAX_VISITED_CPUS; turn++, cpu++) {
        cpu = (__u32)next_cpu(index, CPUS_WITH_LANES, cpu);
        if (cpu >= cpu_count)
            break;
        visit_list(index, cpu);
    }
    return visit_list(index, cpu_count);
}

GLOBAL place_cut(__u32 index, __u32 room)
{
    struct jvm_slot *slot = slot_at(index);

    for (int rank = ACTIVITY_RANKS - 1; slot && rank >= 0; rank--) {
        slot->flush.last_rank = (__u32)rank;
        slot->flush.last_room = room;
        if (slot->flush.ranked[rank] >= room)
            break;
        room -= slot->flush.ranked[rank];
    }
    return 0;
}

/* Ranks the threads, and finds the rank at which `room` runs out. */
INLINE void find_cut(struct jvm_slot *slot, __u32 room)
{
    struct flush *flush = &slot->flush;

    __builtin_memset(flush->ranked, 0, sizeof(flush->ranked));
    flush->ranking = true;
    visit_threads(slot_index(slot));
    flush->ranking = false;
    place_cut(slot_index(slot), room);
}

GLOBAL flush_pause(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    struct pause_event *pause = &slot->pause;
    struct flush *flush = &slot->flush;
    bool admitted = has_room(slot, ESSENTIAL);

    flush->sent = flush->removed = 0;
    flush->last_rank = admitted ? 0 : ACTIVITY_RANKS;
    flush->last_room = MAX_PAUSED_THREADS;
    if (admitted && in_pauses.threads_in_table > KEY_THREADS) {
        __u64 room = sub_or_zero(detail_limit_bytes, ring_fill_bytes()) / THREAD_BYTES;

        /* The names that go with the threads take some of it. */
        room = sub_or_zero(room, 2 * NAMES_PER_PAUSE);
        if (in_pauses.threads_in_table > room)
            find_cut(slot, room > KEY_THREADS ? (__u32)room : KEY_THREADS);
    }
    visit_threads(index);
    if (flush->removed)
        __sync_fetch_and_add(&in_pauses.threads_in_table, -(__u64)flush->removed);
    __u64 bytes = __builtin_offsetof(struct pause_event, gcs) +
                  min_u64(pause->gc_count, MAX_GCS) * sizeof(*pause->gcs);
    /* Methods must be named before their code, or the whole JVM, is gone. */
    bool is_urgent = slot->is_urgent || (pause->clock.reached_ns >= PROMPT_READ_NS &&
                                         pause->clock.reached_ns != NOT_YET);

    if (admitted && send(slot, pause, bytes, is_urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag()))
        slot->sent_pauses += pause->seq != 0;
    else
        slot->lost_pauses += pause->seq != 0;
    slot->ending = false;
    return 0;
}
