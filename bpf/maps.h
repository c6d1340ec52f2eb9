/* The maps, and the ways in and out of them. The loader sets every size. */
#pragma once

#include "core.h"

#define SLICE_HISTORY 16
#define MODEST_BACKLOG_BYTES (128 << 10)

const volatile __u32 cpu_count = 1;
const volatile __u64 ring_bytes = 0;
const volatile __u64 ring_share_bytes = 0; /* the part that is open to any JVM */
const volatile bool keep_timeline = false;

/* All that the scheduler hooks look at between pauses. */
__u64 open_pauses;
/* CLOCK_MONOTONIC less the run queues' clock, as of the last switch in a pause. */
__u64 scheduler_clock_offset;

struct slice {
    __u64 end_ns, task;
    __u32 tgid;
};

/* A question to weigh_holders(), and its answer: a global function takes only numbers. */
struct holders {
    __u64 from_ns, until_ns, hole_from_ns, hole_until_ns;
    __u64 own_ns, rival_ns, idle_ns;
    __u64 longest_ns, longest_task;
    __u32 tgid, longest_tgid;
};

struct cpu_state {
    __u64 run_queue;
    __u32 latest;
    struct slice slices[SLICE_HISTORY]; /* who ran last, kept while any pause is open */
    struct holders holders;
    struct queue_split split;
} __attribute__((aligned(64)));

/* One JVM on one CPU. Scheduler events run with interrupts off, so it needs no lock. */
struct lane {
    __u64 pause_ns;
    __u64 throttled_ns, limit;
    __u32 first_tid;
    __u32 throttled;
};

#define MAP(name, map_type, key_type, value_type, flags)                                           \
    struct {                                                                                       \
        __uint(type, map_type);                                                                    \
        __uint(max_entries, 1);                                                                    \
        __uint(map_flags, flags);                                                                  \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

MAP(slot_of_pid, BPF_MAP_TYPE_HASH, __u32, __u32, 0);
MAP(slots, BPF_MAP_TYPE_ARRAY, __u32, struct jvm_slot, BPF_F_MMAPABLE);
MAP(threads, BPF_MAP_TYPE_HASH, __u32, struct thread_entry, 0); /* of open pauses only */
MAP(cpus, BPF_MAP_TYPE_ARRAY, __u32, struct cpu_state, 0);
MAP(lanes, BPF_MAP_TYPE_ARRAY, __u32, struct lane, 0);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

static const struct thread_entry blank_entry;

INLINE struct jvm_slot *slot_at(__u32 index)
{
    return bpf_map_lookup_elem(&slots, &index);
}

INLINE struct cpu_state *cpu_at(__u32 cpu)
{
    return bpf_map_lookup_elem(&cpus, &cpu);
}

INLINE struct lane *lane_at(__u32 index, __u32 cpu)
{
    __u32 key = index * cpu_count + cpu;

    return bpf_map_lookup_elem(&lanes, &key);
}

INLINE __u32 slot_index(const struct jvm_slot *slot)
{
    return slot->pause.vm.head.slot;
}

INLINE struct jvm_slot *slot_of(struct task_struct *task, __u32 tgid)
{
    __u32 pid = visible_pid(task, tgid);
    __u32 *index = bpf_map_lookup_elem(&slot_of_pid, &pid);

    return index ? slot_at(*index) : NULL;
}

/* The reader comes by on a timer. Waking it costs the JVM, so only a filling ring does that. */
INLINE __u64 wakeup_flag(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > ring_bytes / 8 ? BPF_RB_FORCE_WAKEUP
                                                                        : BPF_RB_NO_WAKEUP;
}

/* Part of the ring is kept for the JVMs that have little waiting, so a flood starves no other. */
INLINE bool within_share(const struct jvm_slot *slot)
{
    return elapsed_ns(slot->bytes_read, slot->bytes_sent) < MODEST_BACKLOG_BYTES ||
           bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < ring_share_bytes;
}

INLINE bool send(struct jvm_slot *slot, void *event, __u64 bytes, __u64 flags)
{
    if (!within_share(slot) || bpf_ringbuf_output(&ring, event, bytes, flags))
        return false;
    __sync_fetch_and_add(&slot->bytes_sent, bytes);
    return true;
}

/* For an event too large for the stack. It comes zeroed, and must be submitted. */
INLINE void *reserve(struct jvm_slot *slot, enum event_type type, const __u32 bytes)
{
    struct event_head *head = within_share(slot) ? bpf_ringbuf_reserve(&ring, bytes, 0) : NULL;

    if (!head)
        return NULL;
    __sync_fetch_and_add(&slot->bytes_sent, bytes);
    __builtin_memset(head, 0, bytes);
    head->type = type;
    head->slot = (__u16)slot_index(slot);
    return head;
}
