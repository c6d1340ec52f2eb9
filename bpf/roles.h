/*
 * Tells a collector's threads by their C++ class, and by their names where that cannot be read: in
 * another process's context, or without symbols. The rules come from user/jvm/thread_kinds.def.
 */
#pragma once

#include "hotspot.h"

const volatile struct name_rule name_rules[MAX_NAME_RULES];
const volatile __u32 name_rule_count = 0;
const volatile __u64 name_initials = 0; /* a bit for the low six bits of each rule's first byte */

GLOBAL match_name(__u64 front, __u64 back)
{
    if (!(name_initials >> (front & 63) & 1))
        return NO_COLLECTOR;
    for (__u32 i = 0; i < name_rule_count && i < MAX_NAME_RULES; i++) {
        const volatile struct name_rule *rule = &name_rules[i];

        if (!(((front & rule->mask[0]) ^ rule->prefix[0]) |
              ((back & rule->mask[1]) ^ rule->prefix[1])))
            return (int)rule->cpu_class;
    }
    return NO_COLLECTOR;
}

/* Its place among the JVM's classes, from 1, or 0. */
GLOBAL find_class(__u32 index, __u64 pthread)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 vtable = slot ? user_word(hotspot_thread(&slot->layout, pthread)) : 0;

    for (int i = 0; slot && vtable && i < MAX_THREAD_CLASSES; i++)
        if (slot->layout.thread_classes[i].vtable == vtable)
            return i + 1;
    return 0;
}

/* A cpu_class, or NO_COLLECTOR. `comm` is an address. */
GLOBAL class_at(__u32 index, __u32 place, __u64 comm)
{
    struct jvm_slot *slot = slot_at(index);
    struct thread_class class = {0, NO_COLLECTOR, true};
    __u64 words[2] = {};

    if (slot && place)
        class = slot->layout.thread_classes[(place - 1) % MAX_THREAD_CLASSES];
    if (!class.is_pooled)
        return (int)class.cpu_class;
    bpf_probe_read_kernel(words, sizeof(words), (void *)comm);
    int by_name = match_name(words[0], words[1]);

    return by_name == NO_COLLECTOR ? (int)class.cpu_class : by_name;
}

/* Once read, its class is noted in its cell: its memory may be unreadable the next time. */
INLINE __u32 class_of_task(const struct jvm_slot *slot, struct task_struct *task)
{
    struct tid_cell *cell = cell_of((__u32)BPF_CORE_READ(task, pid));
    __u64 birth = BPF_CORE_READ(task, start_time) << 8, note = cell ? cell->class : 0;

    if ((note & ~TAG_MASK) != birth || !(note & TAG_MASK))
        note = birth | (__u8)find_class(slot_index(slot), pthread_of(task, PROBED));
    if (cell)
        cell->class = note;
    return (__u32)class_at(slot_index(slot), note & TAG_MASK,
                           as_number(task) + bpf_core_field_offset(struct task_struct, comm));
}

INLINE bool is_collector(const struct jvm_slot *slot, const struct thread_event *thread)
{
    __u32 place = (__u32)find_class(slot_index(slot), thread->pthread);

    return class_at(slot_index(slot), place, as_number(thread->comm)) != NO_COLLECTOR;
}
