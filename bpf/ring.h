/*
 * Who gets how much of the ring. Details stop first, so that they never crowd out a pause. Then a
 * JVM's pauses stop, which leaves the rest to the JVMs that have little waiting.
 */
#pragma once

#include "maps.h"

#define MODEST_BACKLOG_BYTES (128 << 10)
#define LARGEST_ZEROED_BYTES 2048

const volatile __u64 ring_bytes = 0;
const volatile __u64 detail_limit_bytes = 0;
const volatile __u64 essential_limit_bytes = 0;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

enum need {
    DETAIL,
    ESSENTIAL,
};

INLINE __u64 ring_fill_bytes(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

/* The reader comes by on a timer. Waking it costs the JVM, so only a filling ring does that. */
INLINE __u64 wakeup_flag(void)
{
    return ring_fill_bytes() > ring_bytes / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

INLINE bool has_room(const struct jvm_slot *slot, enum need need)
{
    return sub_or_zero(slot->bytes_sent, slot->bytes_read) < MODEST_BACKLOG_BYTES ||
           ring_fill_bytes() < (need == DETAIL ? detail_limit_bytes : essential_limit_bytes);
}

/* For a caller that has asked has_room(). */
INLINE bool send(struct jvm_slot *slot, void *event, __u64 bytes, __u64 flags)
{
    if (bpf_ringbuf_output(&ring, event, bytes, flags))
        return false;
    __sync_fetch_and_add(&slot->bytes_sent, bytes);
    return true;
}

/* For an event too large for the stack. It must be submitted. */
INLINE void *reserve_dirty(struct jvm_slot *slot, const __u32 bytes, enum need need)
{
    void *event = has_room(slot, need) ? bpf_ringbuf_reserve(&ring, bytes, 0) : NULL;

    if (event)
        __sync_fetch_and_add(&slot->bytes_sent, bytes);
    return event;
}

/* A call, since a store for each word would make the programs much longer. */
INLINE void zero_event(void *event, const __u32 bytes)
{
    static const __u8 zeros[LARGEST_ZEROED_BYTES];

    if (bytes > sizeof(zeros))
        __builtin_trap(); /* which does not compile for BPF */
    bpf_probe_read_kernel(event, bytes, zeros);
}

/* The same as reserve_dirty(), zeroed. */
INLINE void *reserve(struct jvm_slot *slot, enum event_type type, const __u32 bytes, enum need need)
{
    struct event_head *head = reserve_dirty(slot, bytes, need);

    if (!head)
        return NULL;
    zero_event(head, bytes);
    head->type = type;
    head->slot = (__u16)slot_index(slot);
    return head;
}
