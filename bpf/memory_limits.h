/* The memory cgroup whose limit a JVM has come up against. */
#pragma once

#include "evidence.h"

#define WORTH_A_LIMIT_NS 1000000
#define NEAR_SIXTEENTHS 12 /* reclaim, or the collection itself, has freed some since */

INLINE struct mem_cgroup *memory_group_of(struct task_struct *task)
{
    if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
        return NULL;
    __u64 states =
        (__u64)BPF_CORE_READ(task, cgroups) + bpf_core_field_offset(struct css_set, subsys);

    return (struct mem_cgroup *)kernel_word(
        states + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id) * sizeof(void *));
}

INLINE __u64 limit_pages(struct mem_cgroup *group)
{
    return min_u64(BPF_CORE_READ(group, memory.high), BPF_CORE_READ(group, memory.max));
}

/* Of its own group and those above, the fullest; or 0 if none is nearly full. */
__noinline __u64 find_fullest_group(__u64 task)
{
    struct mem_cgroup *group = memory_group_of((struct task_struct *)task);
    __u64 fullest = 0, most = NEAR_SIXTEENTHS << 12;

    for (int i = 0; bpf_core_type_exists(struct mem_cgroup) && i < MAX_GROUP_DEPTH && group; i++) {
        __u64 share =
            ((__u64)BPF_CORE_READ(group, memory.usage.counter) << 16) / (limit_pages(group) ?: 1);

        if (share > most) {
            most = share;
            fullest = (__u64)group;
        }
        group = (struct mem_cgroup *)BPF_CORE_READ(group, css.parent);
    }
    return fullest;
}

INLINE void describe_limit(struct evidence_event *evidence, struct task_struct *task,
                           struct mem_cgroup *group)
{
    if (!bpf_core_type_exists(struct mem_cgroup))
        return;
    evidence->limit_pages = limit_pages(group);
    evidence->limit =
        evidence->limit_pages < BPF_CORE_READ(group, memory.max) ? LIMIT_HIGH : LIMIT_MAX;
    if (BPF_CORE_READ(group, css.cgroup, root) != BPF_CORE_READ(task, cgroups, dfl_cgrp, root))
        evidence->limit = LIMIT_OF_V1;
    name_cgroup(&evidence->path, BPF_CORE_READ(group, css.cgroup));
}

/* In the end probe. Whether the limit was to blame is for user space to say. */
GLOBAL report_memory_limit(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);
    __u64 group = find_fullest_group(bpf_get_current_task());

    if (!slot || !group)
        return 0;
    struct evidence_event *evidence = new_evidence(slot, &slot->vm, EVIDENCE_MEMORY_LIMIT, 1);

    if (!evidence)
        return 0;
    describe_limit(evidence, current_task(), (struct mem_cgroup *)group);
    bpf_ringbuf_submit(evidence, BPF_RB_NO_WAKEUP);
    return 0;
}
