/* The maps, and the ways into them. The loader sets every size. */
#pragma once

#include "core.h"

#define SLICE_HISTORY 16

const volatile __u32 cpu_count = 1;
const volatile bool keep_timeline = false;

struct gate gate;
struct process_cell processes[PROCESS_CELLS] OWN_LINE;
struct in_pauses in_pauses;
/* One more than the highest CPU that has been online. Each CPU's hooks correct a lost race. */
__u32 cpus_seen;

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
    __u32 latest, in_tick;
    struct slice slices[SLICE_HISTORY]; /* who ran last, kept while any pause is open */
    struct holders holders;
    struct queue_split split;
} OWN_LINE;

/*
 * For each JVM and CPU, in the open pause: the list of thread entries that this CPU made, and its
 * last throttle. Scheduler events run with interrupts off, so it needs no lock.
 */
struct lane {
    __u64 pause_ns;
    __u64 throttled_ns, limit;
    __u32 first_tid;
    __u32 throttled;
};

/* Notes on threads that have no entry. Ids share cells, so each note carries a tag. */
struct tid_cell {
    __u64 turned_away; /* see crowd.h */
    __u64 named;       /* see names.h */
    __u64 class;       /* see roles.h */
    __u64 waking;      /* see sched_hooks.h */
};

#define TAG_MASK 0xffULL /* of a note that is otherwise a time */

INLINE __u64 tag_of(__u32 tid)
{
    return tid / TID_CELLS & TAG_MASK;
}

INLINE __u64 note_of(__u32 tid, __u64 time_ns)
{
    return (time_ns & ~TAG_MASK) | tag_of(tid);
}

INLINE bool is_own_note(__u64 note, __u32 tid)
{
    return note && (note & TAG_MASK) == tag_of(tid);
}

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
MAP(threads, BPF_MAP_TYPE_HASH, struct thread_key, struct thread_entry, 0);
MAP(tid_cells, BPF_MAP_TYPE_ARRAY, __u32, struct tid_cell, 0);
MAP(cpus, BPF_MAP_TYPE_ARRAY, __u32, struct cpu_state, 0);
MAP(lanes, BPF_MAP_TYPE_ARRAY, __u32, struct lane, 0);

static const struct thread_entry blank_entry;

INLINE struct jvm_slot *slot_at(__u32 index)
{
    return bpf_map_lookup_elem(&slots, &index);
}

INLINE struct cpu_state *cpu_at(__u32 cpu)
{
    return bpf_map_lookup_elem(&cpus, &cpu);
}

/* For the current CPU. */
INLINE void note_cpu(struct cpu_state *here, struct task_struct *task)
{
    __u32 cpu = bpf_get_smp_processor_id();

    if (!here->run_queue)
        here->run_queue = (__u64)task_run_queue(task, PROBED);
    if (cpu >= cpus_seen)
        cpus_seen = cpu + 1;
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

INLINE struct process_cell *process_cell(__u32 tgid)
{
    return &processes[tgid % PROCESS_CELLS];
}

/* The cell's slot may have passed to another process, or have been disabled. */
INLINE struct jvm_slot *slot_of(struct task_struct *task, __u32 tgid)
{
    struct jvm_slot *slot = slot_at(process_cell(tgid)->index);

    if (slot && slot->tgid == tgid && slot->watch.directory)
        return slot;
    __u32 pid = visible_pid(task, tgid);
    __u32 *index = bpf_map_lookup_elem(&slot_of_pid, &pid);

    return index ? slot_at(*index) : NULL;
}

/* Hooks inside a safepoint count only on its VM thread. */
INLINE struct jvm_slot *paused_slot(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    return slot && slot->open_ns && slot->vm_tid == (__u32)bpf_get_current_pid_tgid() ? slot : NULL;
}

INLINE __u64 pause_age_ns(const struct jvm_slot *slot)
{
    return elapsed_ns(slot->open_ns, bpf_ktime_get_ns());
}

INLINE struct jvm_slot *slot_if_paused(struct task_struct *task, __u32 tgid)
{
    return tgid && process_cell(tgid)->open_pauses ? slot_of(task, tgid) : NULL;
}

INLINE struct tid_cell *cell_of(__u32 tid)
{
    __u32 key = tid % TID_CELLS;

    return bpf_map_lookup_elem(&tid_cells, &key);
}
