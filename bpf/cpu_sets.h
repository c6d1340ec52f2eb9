/* The CPUs that a pause has to do with, so that its end need not visit all that a host has. */
#pragma once

#include "maps.h"

#define MAX_VISITED_CPUS 4096 /* the verifier follows only so many turns of a loop */

enum cpu_set {
    CPUS_WITH_LANES, /* and their neighbours */
    CPUS_OF_PROCESS, /* those, and any that the kernel knows to have run it lately */
    CPUS_SEEN,
};

INLINE void clear_lanes(struct jvm_slot *slot)
{
    for (__u32 word = 0; word < MAX_CPUS / 64 && word * 64 < cpu_count; word++)
        *(volatile __u64 *)&slot->lanes_used.words[word] = 0;
}

/* `cpu` is the current one. */
INLINE struct lane *open_lane(struct jvm_slot *slot, __u32 cpu, __u64 pause_ns)
{
    struct lane *lane = lane_at(slot_index(slot), cpu);

    if (lane && lane->pause_ns != pause_ns) {
        *lane = (struct lane){.pause_ns = pause_ns};
        slot->lanes_used.bytes[cpu % MAX_CPUS / 8] = 0xff;
    }
    return lane;
}

INLINE __u32 lowest_bit(__u64 bits)
{
    __u32 place = 0;

    for (__u32 width = 32; width; width /= 2) {
        if (!(bits & ((1ULL << width) - 1))) {
            bits >>= width;
            place += width;
        }
    }
    return place;
}

/* The first of the set from `first` on, or `cpu_count`. In the JVM's own context. */
GLOBAL next_cpu(__u32 index, __u32 set, __u32 first)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || set == CPUS_SEEN)
        return (int)(first < cpus_seen ? first : cpu_count);
    __u64 of_process = set == CPUS_OF_PROCESS ? cpus_of_process(current_task()) : 0;
    __u64 wanted = ~0ULL << first % 64, bits = 0;
    __u32 word = first / 64;

    for (__u32 turn = 0; turn * 64 < cpu_count && word * 64 < cpus_seen; turn++, word++) {
        bits = slot->lanes_used.words[word % (MAX_CPUS / 64)];
        if (of_process)
            bits |= kernel_word(of_process + word * sizeof(__u64));
        bits &= wanted;
        if (bits)
            break;
        wanted = ~0ULL;
    }
    return (int)(bits ? min_u64(word * 64 + lowest_bit(bits), cpu_count) : cpu_count);
}
