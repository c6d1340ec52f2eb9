/* What the BPF programs and user space both see: a JVM's slot, and the events in the ring. */
#pragma once

#include "thread_times.h"

#define MAX_SITES 24
#define MAX_OPERATIONS 8
#define MAX_GCS 6
#define HEAP_SPACES 3
#define MAX_CYCLE_TRACERS 6
#define MAX_STACK_DEPTH 32
#define MAX_TIMELINE_EVENTS 4096 /* per pause */
#define SAMPLE_PERIOD_NS 1000000
#define COMM_BYTES 16
#define LABEL_BYTES 56
#define PATH_BYTES 512

enum hook {
    HOOK_NONE,
    HOOK_BEGIN,
    HOOK_REACHED,
    HOOK_RELEASE,
    HOOK_END,
    HOOK_EVALUATE,
    HOOK_VMOP_BEGIN,
    HOOK_VMOP_END,
    HOOK_USDT_GC_BEGIN,
    HOOK_USDT_GC_END,
    HOOK_GC_START,
    HOOK_GC_END,
    HOOK_PHASE_START,
    HOOK_PHASE_END,
    HOOK_Z_STALL,
    HOOK_Z_STALL_WITH_TIMER,
    HOOK_ALLOC_FAILURE,
    HOOK_ALLOC_FAILURE_MAY_BLOCK,
};

enum argument_kind {
    ARGUMENT_CALL, /* the function's first argument */
    ARGUMENT_CONSTANT,
    ARGUMENT_REGISTER,
    ARGUMENT_MEMORY,
    ARGUMENT_UNKNOWN,
};

struct hook_site {
    __u64 address;
    __s32 value; /* the constant, or the displacement from the register */
    __u8 hook;
    __u8 argument_kind;
    __u16 register_index; /* among the words of the saved registers */
};

/* Where things lie in one JVM. An address or offset of 0 is unknown. */
struct jvm_layout {
    struct hook_site sites[MAX_SITES];
    __u64 begin_time, reached_time, cleanup_time;
    __u64 threads_total, threads_running;
    __u64 operation_type, operation;
    __u64 next_gc_id;
    __u64 cause, last_cause;
    __u64 minor_count, full_count;
    __u64 heap_used;                /* a count of bytes, or else: */
    __u64 heap_spaces[HEAP_SPACES]; /* pointers to the spaces that hold objects */
    __u64 cycle_tracers[MAX_CYCLE_TRACERS];
    __u64 allocation_stall, relocation_stall;
    __s32 thread_from_pthread; /* see pthread_of() */
    __u32 space_top, space_bottom;
    __u32 osthread, osthread_tid, thread_gc_id;
    __u32 thread_state, poll_pc, last_sp, last_pc, last_fp;
    __u8 releases_early;        /* Java threads resume before the end probe */
    __u8 cause_outlasts_pauses; /* one cycle at a time, whose cause stays set */
};

enum event_type {
    EVENT_THREAD,
    EVENT_PAUSE,
    EVENT_EVIDENCE,
    EVENT_SEGMENT,
    EVENT_MARK,
    EVENT_HELD,
};

#define NO_SLOT 0xffff
#define MAX_HELD 256
#define HOLD_ARMED_KEY 0 /* JVMs are held only while the map has this */

enum hold_state {
    HOLD_COMING,
    HOLD_STOPPED,
};

struct event_head {
    __u16 type;
    __u16 slot;
    __u32 tid;
    __u64 pause_ns; /* the begin of the pause, which identifies it; for a mark, its own time */
};

struct cpu_counters {
    __u64 user_ticks_ns, system_ticks_ns, steal_ns, minor_faults, major_faults;
};

enum arrival_flag {
    SEEN_UNSAFE = 1, /* in Java or VM code, so the safepoint had to wait for it */
    SEEN_SAFE = 2,   /* in native code all along */
    ARRIVED = 4,
};

/* Where a Java thread stopped for the safepoint. */
struct arrival {
    __u64 at_ns;
    __u64 poll_pc, last_pc;
    __u64 stub_caller_pc, frame_caller_pc, interpreted_method;
    __u32 flags;
};

/* The process that held the CPU for the greater part of a thread's waits. */
struct rival {
    __u64 lead_ns;
    __u32 tgid, pid;
    char comm[COMM_BYTES];
};

struct thread_event {
    struct event_head head;
    struct thread_times times;
    struct cpu_counters counters;
    struct arrival arrival;
    struct rival rival;
    __u64 pthread; /* see pthread_of() */
    __u32 user_samples, kernel_samples;
    __u32 ns_tid; /* as the JVM sees it */
    char comm[COMM_BYTES];
};

struct operation_entry {
    __u64 identity; /* its vtable, or its name where USDT supplies that */
    __u64 start_ns, duration_ns, requester;
    __s32 requester_ns_tid, requester_gc_id;
};

struct gc_entry {
    __u64 tracer_vtable; /* 0 where only USDT saw it */
    __u64 start_ns, end_ns;
    __s64 heap_before_bytes, heap_after_bytes;
    __s64 minors, fulls; /* USDT: how many of each took place */
    __s32 id, full, cause_code;
    char cause[LABEL_BYTES];
};

struct pause_event {
    struct thread_event vm;
    struct pause_clock clock;
    __u64 seq, end_ns;
    __s64 cleanup_ns, heap_reached_bytes, heap_released_bytes;
    __u64 quota_ns, period_ns; /* 0 without one */
    __s32 threads_total, threads_running, operation_type, cpus_allowed, first_gc_id;
    __u32 threads_lost, segments_lost;
    __u32 operation_count, gc_count;
    char cycle_cause[LABEL_BYTES];
    struct operation_entry operations[MAX_OPERATIONS];
    struct gc_entry gcs[MAX_GCS]; /* last: only gc_count of them are sent */
};

enum evidence_kind {
    EVIDENCE_BLOCKED,
    EVIDENCE_BLOCKED_AFTER_RELEASE,
    EVIDENCE_THROTTLED,
    EVIDENCE_KERNEL_SAMPLE,
};

struct evidence_event {
    struct event_head head;
    __u64 weight_ns;
    __u64 quota_ns, period_ns;
    __u64 inode;
    __s32 syscall; /* negative in a fault */
    __u16 kind, file_mode;
    __u64 stack[MAX_STACK_DEPTH];
    __u32 path_bytes, path_complete;
    char path[PATH_BYTES]; /* of the file or cgroup: names from the leaf up, each ending in NUL */
};

/* A finished stretch of a thread's timeline. */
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
};

enum cpu_class {
    CPU_OTHER,
    CPU_GC,
    CPU_GC_OLD, /* generational ZGC's old generation */
    CPU_CLASSES,
};

/* Something that a collector did outside a safepoint. */
struct mark_event {
    struct event_head head;
    __u64 tracer_vtable, duration_ns, pthread;
    __u64 cpu_ns[CPU_CLASSES];
    __u32 gc_threads; /* 0 when cpu_ns is unknown */
    __s32 gc_id, cause;
    __u32 kind, ns_tid;
    char label[LABEL_BYTES];
    char comm[COMM_BYTES];
};

/* A thread in an open pause. */
struct thread_entry {
    struct thread_event event;
    struct cpu_counters at_switch_in;
    __u64 limit;          /* the task_group that last throttled it */
    __u64 reported_ns[2]; /* blocked and throttled time that evidence has covered */
    __u32 next_tid;       /* in the list that the end of the pause walks */
    __u32 queue_cpu;
    __u8 counting; /* at_switch_in is valid */
    __u8 absent;   /* it only woke after the release */
    __u8 scanned;  /* found on a run queue, not through an event */
};

struct jvm_slot {
    struct jvm_layout layout;
    __u64 bytes_read; /* by user space, which writes nothing below */

    __u64 bytes_sent;
    __u64 begun, finished;
    __u64 lost_pauses, lost_marks;
    __u64 open_ns; /* the begin of the open pause, or 0 */
    __u64 vm_blocked_ns;
    __u32 tgid, vm_tid, scanned_tid, list_cursor;
    __u32 segments, operation_depth;
    struct operation_entry operation;
    struct thread_entry vm, scratch;
    struct pause_event pause;
};

/* Filled in by running the `introspect` program. */
struct host_facts {
    __u64 pid_namespace, now_ns;
    __u32 pid_level, loader_tgid;
    __u8 has_run_queues, has_steal, has_throttling;
};
