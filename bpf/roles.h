/* Tells a collector's threads by their names. The rules come from user/jvm/thread_names.def. */
#pragma once

#include "core.h"

#define NO_COLLECTOR CPU_CLASSES

const volatile struct name_rule name_rules[MAX_NAME_RULES];
const volatile __u32 name_rule_count = 0;
const volatile __u64 name_initials = 0; /* a bit for the low six bits of each rule's first byte */

GLOBAL match_name(__u64 front, __u64 back)
{
    for (__u32 i = 0; i < name_rule_count && i < MAX_NAME_RULES; i++) {
        const volatile struct name_rule *rule = &name_rules[i];

        if (!(((front & rule->mask[0]) ^ rule->prefix[0]) |
              ((back & rule->mask[1]) ^ rule->prefix[1])))
            return (int)rule->cpu_class;
    }
    return NO_COLLECTOR;
}

/* A cpu_class, or NO_COLLECTOR. */
INLINE __u32 class_of_name(const char *comm)
{
    __u64 words[2] = {};

    bpf_probe_read_kernel(words, sizeof(words), comm);
    return name_initials >> (words[0] & 63) & 1 ? (__u32)match_name(words[0], words[1])
                                                : NO_COLLECTOR;
}

INLINE __u32 class_of_task(struct task_struct *task)
{
    return class_of_name(__builtin_preserve_access_index(&task->comm[0]));
}
