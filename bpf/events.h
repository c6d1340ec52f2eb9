/*
 * The events in the ring. shared.h lists the writers that the comments name.
 *
 * An event is written whole before it is committed to the ring, and never afterwards. A pause's
 * events come in this order: evidence, samples, segments, tasks, names and stacks as they happen,
 * then its threads, and last the pause itself. Marks, callers and holdups come at any time.
 *
 * Whatever was read from a JVM's memory is the JVM's to choose. Such fields are marked "untrusted".
 */
#pragma once

#include "jvm_layout.h"
#include "thread_times.h"

#define MAX_OPERATIONS 8
#define MAX_GCS 6
#define MAX_STACK_DEPTH 32
#define MAX_NATIVE_DEPTH 64
#define MAX_INTERRUPTED_DEPTH 48 /* the timer interrupt's own frames are among them */
#define STACK_COPY_BYTES 16384
#define COMM_BYTES 16
#define LABEL_BYTES 56
#define PATH_BYTES 512
#define GIVEN_PATH_BYTES 256
#define MAX_NAME_CHARS 256

enum event_type {
    EVENT_THREAD,
    EVENT_PAUSE,
    EVENT_EVIDENCE,
    EVENT_SAMPLE,
    EVENT_SEGMENT,
    EVENT_MARK,
    EVENT_NAME,
    EVENT_STACK,
    EVENT_CALLER,
    EVENT_HOLDUP,
    EVENT_TASK,
    EVENT_HELD,
};

#define NO_SLOT 0xffff

struct event_head {
    __u16 type;
    __u16 slot;
    __u32 tid;
    __u64 pause_ns; /* the begin of the pause, which identifies it; for an event of no pause, its
                       own time */
};

struct cpu_counters {
    __u64 user_ticks_ns, system_ticks_ns, steal_ns, minor_faults, major_faults;
    __u64 numa_faults; /* in pages */
    __u32 numa_scan,
        numa_restarts; /* in a reading: whether the count starts anew with the next scan */
};

enum arrival_flag {
    SEEN_UNSAFE = 1, /* in Java or VM code, so the safepoint had to wait for it */
    SEEN_SAFE = 2,   /* in native code all along */
    ARRIVED = 4,
    STILL_AWAITED = 8, /* by a look: it was told to stop, and is awake and has not */
};

/* Where a Java thread stopped for the safepoint: by switch, as it leaves the CPU. */
struct arrival {
    __u64 at_ns;
    __u64 poll_pc, last_pc;                                    /* untrusted */
    __u64 stub_caller_pc, frame_caller_pc, interpreted_method; /* untrusted */
    __u32 flags;
};

/* The process that held the CPU for the greater part of a thread's waits: by switch. */
struct rival {
    __u64 lead_ns;
    __u32 tgid, pid;
    char comm[COMM_BYTES];
};

/* By switch while it lies in its entry. The end probe sends it as it finds it. */
struct thread_event {
    struct event_head head; /* on joining, as are `pthread` and `ns_tid` */
    struct thread_times times;
    struct cpu_counters counters;
    struct arrival arrival;
    struct rival rival;
    __u64 waking_ns;    /* from its wakers' calls until a CPU had it in its queue */
    __u64 pthread;      /* see pthread_of() */
    __u64 cpus_used;    /* a bit for each that it has left, modulo 64 */
    __u32 cpus_allowed; /* on joining */
    __u32 ns_tid;       /* as the JVM sees it */
    __u32 holds_up;     /* on joining: runnable or in a fault, so the safepoint may wait for it */
    char comm[COMM_BYTES];
};

/* By the probes. All but the times are untrusted. */
struct operation_entry {
    __u64 identity; /* its vtable, or its name where USDT supplies that */
    __u64 start_ns, duration_ns, address, requester;
    __s32 requester_ns_tid, requester_gc_id;
};

/* Untrusted, and negative where unknown. */
struct heap_reading {
    __s64 of[HEAP_FIGURES];
};

/* By the probes at a collection's start and end. All but the times are untrusted. */
struct gc_entry {
    __u64 tracer;        /* 0 where only USDT saw it */
    __u64 tracer_vtable; /* 0 also if that could not be read */
    __u64 start_ns, end_ns;
    struct heap_reading before, after;
    __s64 minors, fulls;                           /* USDT: how many of each took place */
    __s64 references, finalizers, soft_references; /* untrusted */
    __s32 id, full, cause_code, has_failed;
    char cause[LABEL_BYTES];
};

/* What found no room in the thread table or the ring. Zeroed by begin, then by any. */
struct pause_losses {
    __u32 threads, segments, evidence, samples;
};

/* Another process, such as the tool that talks to the JVM. Either field may be empty. */
struct client_entry {
    __u32 pid;
    char comm[COMM_BYTES];
};

struct pause_event {
    struct thread_event vm; /* by end, from the VM thread's entry; `head.slot` by attach too */
    /* `released_ns` by release, and `awaited` by switch of the VM thread. `reached_ns` is
     * untrusted, and by the first hook to notice: any other would write the same. */
    struct pause_clock clock;
    __u64 seq;                 /* by begin; 0 for a pause that was under way at attach */
    __s64 unseen_ns;           /* how old that one was when look opened it; negative if unknown */
    __u64 end_ns;              /* by end */
    __s64 cleanup_ns;          /* by release; untrusted */
    __s64 heap_reached_bytes;  /* with `reached_ns`; untrusted */
    __s64 heap_released_bytes; /* by release; untrusted */
    struct heap_reading heap;  /* by end */
    __u64 humongous_words;     /* of the latest such object: by any; untrusted */
    __u64 quota_ns, period_ns; /* by end; 0 without one */
    __s32 first_gc_id;         /* by begin, for Serial and CMS; untrusted */
    __s32 threads_total;       /* by release; untrusted */
    __s32 threads_running;     /* by the probes; untrusted */
    __s32 threads_waited_for, threads_jni_critical; /* by release; untrusted */
    __s32 threads_page_trap;    /* zeroed by begin, then by any; negative without its probe */
    __s32 operation_type;       /* by begin; untrusted */
    struct client_entry client; /* by end, and by look */
    __u32 gc_calls;             /* of System.gc() so far, where that has a probe; by any */
    struct pause_losses lost;
    __u32 operation_count, gc_count; /* by the probes; `gc_count` goes on past MAX_GCS */
    char cycle_cause[LABEL_BYTES];   /* by end; untrusted */
    struct operation_entry operations[MAX_OPERATIONS];
    struct gc_entry gcs[MAX_GCS]; /* last: only gc_count of them are sent */
};

enum evidence_kind {
    EVIDENCE_BLOCKED,
    EVIDENCE_BLOCKED_AFTER_RELEASE,
    EVIDENCE_THROTTLED,
    EVIDENCE_MEMORY_LIMIT, /* no wait: the limit that the JVM is closest to, by end or by look */
};

enum memory_limit {
    LIMIT_MAX,
    LIMIT_HIGH,
    LIMIT_OF_V1,
    MEMORY_LIMITS,
};

/* When room is short, the lower is dropped first. */
enum evidence_priority {
    OF_BYSTANDER,
    OF_AWAITED_THREAD, /* a GC thread, or one that the safepoint may have waited for */
    OF_VM_THREAD,
};

/* Of a file or a cgroup: names from the leaf up, each ending in NUL. */
struct path_names {
    __u32 bytes, is_complete;
    char names[PATH_BYTES];
};

/* What a system call's arguments begin with. */
enum syscall_subject {
    ON_NOTHING,
    ON_DESCRIPTOR,
    ON_PATH,
    ON_PATH_AT, /* a directory's descriptor, and then a path */
    ON_MAPPING,
};

#define IS_A_PATH(subject) ((subject) == ON_PATH || (subject) == ON_PATH_AT)

/* By switch, when a long wait ends, or by look. */
struct evidence_event {
    struct event_head head;
    __u64 weight_ns;
    __u64 quota_ns, period_ns;
    __u64 limit_pages;
    __u64 inode;
    __u64 address; /* of the path or the mapping that the call is about; untrusted */
    __s32 syscall; /* negative in a fault */
    __u16 file_mode;
    __u8 kind, priority;
    __u8 awaits_io, limit;
    __u64 stack[MAX_STACK_DEPTH];
    struct path_names path;            /* for a call that is given a path, of its directory */
    char given_path[GIVEN_PATH_BYTES]; /* untrusted */
};

/* One of a safepoint's clean-up tasks: by a probe, on whichever thread did it. */
struct task_event {
    struct event_head head;
    __u64 duration_ns;
    char name[LABEL_BYTES]; /* untrusted */
};

enum sample_manner {
    SAMPLE_WORKS,
    SAMPLE_YIELDS,
    SAMPLE_HANDS_OVER, /* in a futex call: it falls asleep, wakes up, or wakes another */
};

/* By tick. Both stacks begin with the innermost frame. */
struct sample_event {
    struct event_head head;
    __u64 at_ns;
    __u32 tick;  /* the same on all CPUs */
    __u16 ticks; /* that it stands for */
    __u8 in_kernel, manner;
    __u64 stack[MAX_NATIVE_DEPTH]; /* untrusted */
    __u64 kernel_stack[MAX_INTERRUPTED_DEPTH];
};

/* A Java thread's last frame, and its stack from `sp` up: by a probe. All untrusted. */
struct stack_event {
    struct event_head head;
    __u64 thread, sp, fp, pc, poll_pc;
    __s32 ns_tid;
    __u32 gc_calls; /* as in a pause */
    __u16 bytes, is_carrier;
    __u32 is_running; /* only in user space's own copies: `pc` is any instruction, not a call */
    __u64 words[STACK_COPY_BYTES / sizeof(__u64)];
};

/* By switch or by a probe, while the thread is sure to be there. `head.tid` may be 0. */
struct name_event {
    struct event_head head;
    __u64 thread; /* the JavaThread; this and the rest are untrusted */
    __s32 ns_tid;
    __u16 chars, wide;
    __u8 bytes[2 * MAX_NAME_CHARS]; /* Latin-1, or UTF-16 if `wide` */
};

/* A finished stretch of a thread's timeline: by switch. */
struct segment_event {
    struct event_head head;
    __u64 end_ns, throttled_from_ns, throttled_until_ns;
    __u32 state;
};

enum mark_kind {
    MARK_CYCLE_START,
    MARK_CYCLE_END,
    MARK_PHASE_START,
    MARK_PHASE_END,
    MARK_ALLOCATION_STALL,
    MARK_RELOCATION_STALL,
    MARK_ALLOC_FAILURE,
    MARK_CRITICAL_WAIT,   /* the thread begins to wait for critical sections to end */
    MARK_CRITICAL_STALL,  /* ZGC has timed such a wait */
    MARK_CRITICAL_BLOCK,  /* generational ZGC begins to wait for them */
    MARK_CRITICAL_HOLDER, /* the thread is in one, or has just left it */
    MARK_PACING,
    MARK_HANDSHAKE,
};

enum evacuator {
    BY_WORKERS,
    BY_MUTATORS,
    EVACUATORS,
};

struct moved_bytes {
    __s64 done, tried;
};

/* Something that a thread did outside a safepoint: by a probe, mostly on that thread. */
struct mark_event {
    struct event_head head;
    __u64 tracer_vtable, duration_ns; /* untrusted */
    __u64 pthread;
    __u64 cpu_ns[CPU_CLASSES];
    __s64 heap_bytes, allocated_bytes; /* at a cycle's start and end; untrusted */
    __s64 collection_set_bytes;        /* at a cycle's end; untrusted, as is `moved` */
    struct moved_bytes moved[EVACUATORS];
    __u64 since_ns; /* what a sum of pacing covers */
    __u64 slowest;  /* of a handshake: the JavaThread; untrusted, as is its id */
    __s32 slowest_ns_tid;
    __u32 holders;      /* how many there are, with this one */
    __u32 gc_threads;   /* 0 when cpu_ns is unknown */
    __s32 gc_id, cause; /* untrusted, as is `label` */
    __u32 kind, ns_tid;
    char label[LABEL_BYTES];
    char comm[COMM_BYTES];
};

enum holdup_event_kind {
    OUT_OF_QUOTA,
    STOPPED_BY_SIGNAL,
    STOPPED_BY_DEBUGGER,
    STOPPED_BY_FREEZER,
    NEW_HOME, /* no holdup: the JVM's place in the unified hierarchy, whenever that changes */
};

/* The whole process was held up from `from_ns` until the event. The next may repeat part of it. */
struct holdup_event {
    struct event_head head;
    __u64 from_ns;
    __u64 quota_ns, period_ns, cgroup_id;
    __u16 kind;
    __u8 is_shared;
    __u8 has_ended; /* the quota's period, or the stop */
    struct client_entry stopper;
    struct path_names cgroup;
};
