/* The heap's sizes, by the sums that user space has laid out for this JVM's collector. */
#pragma once

#include "hotspot.h"
#include "sums.h"

/* If the operation is unknown, only a pause this long is read: empty safepoints must stay cheap. */
#define WORTH_A_READING_NS 100000

/* The list for chunks of N words is the Nth. */
__noinline __s64 words_in_free_lists(__u64 first_count, __u64 list_bytes)
{
    __s64 words = 0, unread = 0;

    for (__s64 size = 1; size < FREE_LISTS; size++) {
        __s64 count = -1;

        unread |= bpf_probe_read_user(&count, sizeof(count),
                                      (void *)(first_count + (__u64)size * list_bytes));
        words += size * count;
    }
    return unread ? -1 : words;
}

INLINE __s64 bytes_up_to(const struct heap_layout *heap, __u64 pointer, __u32 limit_field)
{
    __u64 space = user_word(pointer);
    __u64 limit = space ? user_word(space + limit_field) : 0;
    __u64 bottom = space ? user_word(space + heap->space_bottom) : 0;

    return bottom && limit >= bottom ? (__s64)(limit - bottom) : -1;
}

__noinline __s64 read_term(__u32 index, __u64 address, __u32 kind)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return -1;
    const struct heap_layout *heap = &slot->layout.heap;

    if (kind == TERM_WORD)
        return read_count(address);
    if (kind == TERM_INT)
        return user_int(address);
    if (kind == TERM_FREE_LISTS)
        return words_in_free_lists(address, heap->free_list_bytes);
    return bytes_up_to(heap, address, kind == TERM_FILLED ? heap->space_top : heap->space_end);
}

__noinline __s64 read_figure(__u32 index, __u64 figure, __s64 old_bytes)
{
    struct jvm_slot *slot = slot_at(index);
    __s64 sum = 0;

    if (!slot || figure >= HEAP_FIGURES)
        return -1;
    barrier_var(figure);
    const struct term *terms = slot->layout.heap.terms[figure];

    for (int i = 0; i < MAX_TERMS && terms[i].kind; i++) {
        __s64 value = terms[i].kind == TERM_OLD ? old_bytes
                                                : read_term(index, terms[i].address, terms[i].kind);

        if (value < 0)
            return -1;
        sum += value * terms[i].factor;
    }
    return terms[0].kind ? sum : -1;
}

INLINE void read_usage(__u32 index, struct heap_reading *reading)
{
    reading->of[HEAP_OLD] = read_figure(index, HEAP_OLD, -1);
    reading->of[HEAP_HUMONGOUS] = read_figure(index, HEAP_HUMONGOUS, -1);
    reading->of[HEAP_USED] = read_figure(index, HEAP_USED, reading->of[HEAP_OLD]);
}

/* Newer JVMs say which operation it is. On the others, its requester or its length must tell. */
INLINE bool may_be_of_cycle(const struct jvm_slot *slot)
{
    const struct heap_layout *heap = &slot->layout.heap;
    const struct pause_event *pause = &slot->pause;
    __u32 type = (__u32)pause->operation_type;

    if (!heap->has_cycles)
        return false;
    if (slot->layout.operation_type && type < MAX_OPERATION_TYPES)
        return is_among(type % 64, heap->cycle_operations[type / 64]);
    return (pause->operation_count && pause->operations[0].requester_gc_id >= 0) ||
           pause->clock.released_ns >= WORTH_A_READING_NS;
}

/* In the end probe: only by then has every collector brought these up to date. */
GLOBAL read_heap_after_pause(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    struct pause_event *pause = &slot->pause;

    if (!pause->gc_count && !may_be_of_cycle(slot))
        return 0;
    if (!pause->gc_count)
        read_usage(index, &pause->heap);
    for (__u32 figure = HEAP_COMMITTED; figure < HEAP_FIGURES; figure++)
        pause->heap.of[figure] = read_figure(index, figure, -1);
    return 0;
}

/* `place` holds a pointer to the thread. */
__noinline __s64 allocated_by(__u32 index, __u64 place)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 thread = user_word(place);

    return slot && thread ? read_count(thread + slot->layout.heap.thread_bytes) : -1;
}

SUM_OVER_POINTERS(sum_allocations, allocated_by)

/*
 * Where a collector frees memory while threads take it, only the threads' own counts tell. They are
 * found through the JVM's list, since NUMA balancing keeps an idle thread's stack unreadable.
 */
__noinline __s64 allocated_so_far(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return -1;
    const struct heap_layout *heap = &slot->layout.heap;

    /* A thread that starts or exits meanwhile has the list replaced and freed. */
    for (int attempt = 0; attempt < 3; attempt++) {
        __u64 list = user_word(heap->thread_list);
        __s64 of_exited = read_count(heap->exited_bytes);

        if (!list || of_exited < 0)
            break;
        __s64 of_others = sum_allocations(index, user_word(list + heap->list_threads),
                                          (__u32)user_int(list + heap->list_length));

        if (user_word(heap->thread_list) == list)
            return of_others < 0 ? -1 : of_exited + of_others;
    }
    return -1;
}
