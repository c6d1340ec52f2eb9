/* A walk over all threads of the current process, for the rare probes that ask about each. */
#pragma once

#include "maps.h"

#define WALK_BATCH 128

struct walk {
    __u64 cursor, head;
    __u32 index; /* of the slot */
    __u32 found;
    union {
        __u64 cpu_ns[CPU_CLASSES];
        __u64 task;
        struct moved_bytes moved[EVACUATORS];
    };
};

/* Keyed by the walking thread: generational ZGC's two drivers may walk at once. */
MAP(walks, BPF_MAP_TYPE_HASH, __u32, struct walk, 0);

INLINE struct walk *own_walk(void)
{
    __u32 walker = (__u32)bpf_get_current_pid_tgid();

    return bpf_map_lookup_elem(&walks, &walker);
}

/* NULL at the end. */
INLINE struct task_struct *next_thread(struct walk *walk)
{
    __u64 node = walk->cursor;

    if (!node || node == walk->head)
        return NULL;
    walk->cursor = kernel_word(node);
    return entry_of(node, struct task_struct, thread_node);
}

INLINE bool start_walk(__u32 index)
{
    __u32 walker = (__u32)bpf_get_current_pid_tgid();
    struct task_struct *task = current_task();
    struct walk start = {};

    start.head = (__u64)BPF_CORE_READ(task, signal) +
                 bpf_core_field_offset(struct signal_struct, thread_head);
    start.cursor = kernel_word(start.head);
    start.index = index;
    return !bpf_map_update_elem(&walks, &walker, &start, BPF_ANY);
}

/* Returns whether it saw every thread. */
INLINE bool end_walk(struct walk *result)
{
    __u32 walker = (__u32)bpf_get_current_pid_tgid();
    struct walk *walk = own_walk();

    if (!walk)
        return false;
    *result = *walk;
    bpf_map_delete_elem(&walks, &walker);
    return result->cursor == result->head;
}

/* Defines name(index, result), which calls visit(walk, task) for each thread. Three levels of
 * global functions keep the verifier from going through the loops once for each turn. */
#define THREAD_WALK(name, visit)                                                                   \
    GLOBAL name##_one(void)                                                                        \
    {                                                                                              \
        struct walk *walk = own_walk();                                                            \
        struct task_struct *task = walk ? next_thread(walk) : NULL;                                \
                                                                                                   \
        if (!walk || !task)                                                                        \
            return false;                                                                          \
        visit(walk, task);                                                                         \
        return true;                                                                               \
    }                                                                                              \
    GLOBAL name##_batch(void)                                                                      \
    {                                                                                              \
        for (int i = 0; i < WALK_BATCH; i++)                                                       \
            if (!name##_one())                                                                     \
                return false;                                                                      \
        return true;                                                                               \
    }                                                                                              \
    GLOBAL name##_all(void)                                                                        \
    {                                                                                              \
        for (int i = 0; i < WALK_BATCH && name##_batch(); i++)                                     \
            ;                                                                                      \
        return 0;                                                                                  \
    }                                                                                              \
    INLINE bool name(__u32 index, struct walk *result)                                             \
    {                                                                                              \
        return start_walk(index) && !name##_all() && end_walk(result);                             \
    }
