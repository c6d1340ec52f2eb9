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

GLOBAL match_class(__u32 index, __u64 pthread, __u32 by_name)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 vtable = slot ? user_word(hotspot_thread(&slot->layout, pthread)) : 0;

    for (int i = 0; slot && vtable && i < MAX_THREAD_CLASSES; i++) {
        const struct thread_class *class = &slot->layout.thread_classes[i];

        if (class->vtable == vtable)
            return (int)(class->is_pooled && by_name != NO_COLLECTOR ? by_name : class->cpu_class);
    }
    return (int)by_name;
}

/* A cpu_class, or NO_COLLECTOR. */
INLINE __u32 class_of(const struct jvm_slot *slot, __u64 pthread, const char *comm)
{
    __u64 words[2] = {};

    bpf_probe_read_kernel(words, sizeof(words), comm);
    return (__u32)match_class(slot_index(slot), pthread, (__u32)match_name(words[0], words[1]));
}

INLINE __u32 class_of_task(const struct jvm_slot *slot, struct task_struct *task)
{
    return class_of(slot, pthread_of(task), __builtin_preserve_access_index(&task->comm[0]));
}

INLINE bool is_collector(const struct jvm_slot *slot, const struct thread_event *thread)
{
    return class_of(slot, thread->pthread, thread->comm) != NO_COLLECTOR;
}
