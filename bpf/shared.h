/*
 * What the BPF programs and user space both see: a JVM's slot, and the other maps' entries.
 *
 * There are no locks. Each field has one writer at a time, and these are the writers:
 *
 *   attach    user space, before it enables the slot: it enters the JVM's PID in `slot_of_pid` and
 *             sets `watch.directory`. Until then no program writes the slot.
 *   drain     user space's draining thread.
 *   begin, release, end
 *             the probes at those moments of a pause, and "probes" any in between. All run on the
 *             JVM's VM thread, so never two at once.
 *   switch    the scheduler hooks. They write the entry of the thread that is switched or woken,
 *             under its run queue's lock, and stop charging time at the release.
 *   tick      the timer's hook. It writes the entry of the thread that it has interrupted.
 *   poll      the program that the draining thread runs on each of its ticks.
 *   signal    the hook on signals, in whichever process sends one.
 *   look      the task iterator that a JVM's job runs while a pause is open. For a pause that was
 *             under way at attach, it writes all that begin does.
 *   any       hooks on several CPUs at once, so only by atomic adds.
 */
#pragma once

#include "events.h"
#include "jvm_layout.h"

#define MAX_TIMELINE_EVENTS 4096 /* per pause */
#define SAMPLES_PER_RATE 256     /* in a pause; then only half as many ticks are sampled */
#define SAMPLE_RATES 12
#define STACK_BUDGETS 8
#define LATE_STACKS 4
#define LATE_NS 500000 /* stopping sooner than this is the protocol working, not a straggler */
#define MAX_SEARCHED_DESCRIPTORS 16384
#define MAX_NAME_RULES 40
#define MAX_PAUSED_THREADS 8192 /* in all open pauses together */
#define KEY_THREADS 128         /* so many go with their pause, however short room is */
#define TID_CELLS 16384
#define PROCESS_CELLS 1024
#define ACTIVITY_RANKS 48
#define MAX_GROUP_DEPTH 8
#define MAX_PACED_THREADS 4096
#define MAX_HANDSHAKES 1024 /* under way at once */
#define MAX_TIMED_TASKS 64  /* likewise */
#define MAX_EVACUATORS 4096
#define MAX_SYSCALLS 512
#define STATICS_BYTES 256
#define MAX_CPUS 8192
#define MAX_HELD 256
#define OWN_LINE __attribute__((aligned(64))) /* so that its writers slow no neighbour */
#define HOLD_ARMED_KEY 0                      /* JVMs are held only while the map has this */

enum hold_state {
    HOLD_COMING,  /* by on_rename, before it sends the signal */
    HOLD_STOPPED, /* and after */
    HOLD_TAKEN,   /* by user space, which has begun to attach */
    HOLD_EXPIRED, /* by whoever resumed it for taking too long */
};

/* A launched JVM that is being held. User space deletes it. */
struct held_jvm {
    __u64 since_ns;
    __u64 state;
};

/* A collector's threads whose names start so. By user space, before the programs are loaded. */
struct name_rule {
    __u64 prefix[2], mask[2];
    __u64 cpu_class;
};

/* What look finds of one thread. It goes to the reader of the iterator, not through the ring. One
 * more has only the evidence of a memory limit. */
struct sighting {
    struct thread_event thread;     /* as if it had been in its present state throughout */
    struct evidence_event evidence; /* if that has a weight */
    __u64 pc, sp, fp;               /* as of its last entry into the kernel; untrusted */
    __u64 at_ns, ran_ns;            /* when in the pause, and how long its last turn has lasted */
    __u32 holder_tid;               /* who has the CPU, if it is queued for one */
};

/* By user space, before it runs look. */
struct look_request {
    __u32 index, pid;
    __u32 finds_client;
    /* To open a pause that was under way at attach: */
    __u32 vm_ns_tid, is_reached;
    __s32 operation_type;
    __s64 unseen_ns;
};

/* With the pause in the key, an entry that missed its flush is in no later pause's way. */
struct thread_key {
    __u32 tid;
    __u32 pause; /* the low half of its begin */
};

/* A thread in an open pause: by switch, or by end for one that it finds on a run queue. End deletes
 * it; user space sweeps up those of a pause that never ended. */
struct thread_entry {
    struct thread_event event;
    struct cpu_counters at_switch_in; /* each tick moves its NUMA fields on */
    __u64 limit;                      /* the task_group that last throttled it */
    __u64 reported_ns[2];             /* blocked and throttled time that evidence has covered */
    __u64 sampled_system_ns;          /* by tick */
    __u32 next_tid;                   /* in the list that the end of the pause walks */
    __u32 queue_cpu;
    __u8 counting; /* at_switch_in is valid */
    __u8 absent;   /* it only woke after the release */
    __u8 scanned;  /* found on a run queue, not through an event */
    __u8 named;    /* user space has been told its name */
    __u8 rank;     /* by end, when not all threads fit in the ring */
};

/* The end probe's own notes, as it walks a pause's threads. */
struct flush {
    __u32 next_tid, sent, removed;
    __u32 ranking;              /* this walk only counts them by rank */
    __u32 last_rank, last_room; /* the lowest rank that is sent, and how many of it */
    __u32 ranked[ACTIVITY_RANKS];
};

/* A copy of one block of libjvm's variables: by release. Untrusted. */
struct statics {
    __u64 address; /* 0 if it holds none */
    __u8 bytes[STATICS_BYTES];
};

/* By poll, but for what is marked. */
struct watch {
    __s32 directory; /* gcbpf's descriptor of /proc/PID, or 0 if disabled: by attach and drain */
    __u16 stopped_by;
    __u8 home_is_shared;
    __u64 pid, css_set, home_id;
    __u64 groups[MAX_GROUP_DEPTH]; /* its task_group, and those above */
    __u64 stopped_ns; /* since when, or 0. Signal may race with poll for it and `stopper` */
    struct client_entry stopper;
    __u64 killed_ns; /* by signal: the latest. A handler may let it survive SIGABRT */
};

struct jvm_slot {
    struct watch watch;
    struct jvm_layout layout;
    __u64 bytes_read; /* by drain */

    __u64 bytes_sent;  /* by any */
    __u64 lost_marks;  /* by any */
    __u64 begun;       /* by begin */
    __u64 sent_pauses; /* by end */
    __u64 lost_pauses; /* by end, and by begin for one whose end never came */
    /* The begin of the open pause, or 0. Set last by begin, and cleared by end. User space clears
     * it once the slot is disabled, or if look opened a pause that was over. */
    __u64 open_ns;
    __u64 vm_blocked_ns;       /* by switch of the VM thread, after the release */
    __u32 tgid, vm_tid;        /* by begin */
    __u32 ending;              /* by end: the pause is closed, but not all of it is sent */
    __u32 scanned_tid;         /* by end: the first in the list of those that it found */
    __u32 crowded;             /* cleared by begin, set by switch: a thread has been turned away */
    __u32 has_compared_clocks; /* cleared by begin, set by switch */
    __u32 segments, names, samples; /* zeroed by begin, then by any */
    __u32 is_urgent;         /* by the probes: what was sent must be read before the JVM changes */
    __u32 late_count;        /* zeroed by begin, then by switch, as is `late` */
    __u64 late[LATE_STACKS]; /* the JavaThreads that stopped last */
    __u64 stacks_due_ns[STACK_BUDGETS]; /* by the probes; see may_copy_stack() */
    __u32 operation_depth;              /* by the probes, as is `operation` */
    struct operation_entry operation;
    /* By any; a race costs a needless search. The pause that a JNI wait precedes, and its holder.
     */
    __u64 critical_wait_seq, critical_holder;
    __u64 paced_ns, pacing_resets; /* by Shenandoah's control thread */
    __u64 cycle_ns;                /* likewise: when the latest cycle began */
    __s64 collection_set_bytes;    /* by that thread, and by the probes */
    /* The CPUs with a lane in this pause: zeroed by begin, set by switch. There is no atomic OR, so
     * a CPU sets its whole byte, and marks seven neighbours too. */
    union {
        __u64 words[MAX_CPUS / 64];
        __u8 bytes[MAX_CPUS / 8];
    } lanes_used;
    char vm_path[GIVEN_PATH_BYTES]; /* emptied by begin; by switch: of the call that it waits in */
    struct thread_entry vm;         /* by begin and release, and by switch */
    struct thread_entry scratch;    /* by end */
    struct flush flush;
    struct statics statics;
    struct pause_event pause;
};

/* All that the host-wide hooks read between pauses, in one cache line. */
struct gate {
    __u64 open_pauses;                                 /* by begin and end, and by user space */
    __u64 period_timer_function, slack_timer_function; /* of CPU quotas: by introspect */
    __u64 tick_function;                               /* by tick, once it is found */
    bool spares_bystanders; /* set by drain when every open pause is old, and cleared by begin */
} OWN_LINE;

/* By begin and end. It saves most hooks a lookup in `slot_of_pid`. Processes may share one. */
struct process_cell {
    __u32 open_pauses; /* also by user space, which closes one that will not end */
    __u32 index;       /* of the slot that began a pause last */
};

/* What hooks on any CPU write while a pause is open. */
struct in_pauses {
    __u64 threads_in_table;       /* by any, and by user space as it sweeps */
    __u64 scheduler_clock_offset; /* by switch: CLOCK_MONOTONIC less the run queues' clock */
} OWN_LINE;

/* Filled in by running the `introspect` program. */
struct host_facts {
    __u64 pid_namespace, now_ns;
    __u32 pid_level, loader_tgid;
    __u32 cpu_changes; /* by the hook on CPUs that come and go */
    __u8 has_run_queues, has_steal_clock, has_throttling;
};
