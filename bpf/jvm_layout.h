/* Where things lie in one JVM. User space finds them at attach, and the BPF programs follow. */
#pragma once

#include "thread_times.h"

#define MAX_SITES 32
#define MAX_THREAD_CLASSES 32
#define MAX_OPERATION_TYPES 256
#define MAX_TERMS 8
#define FREE_LISTS 257 /* CMS keeps one for each small size of chunk */
#define MAX_CYCLE_TRACERS 6
#define DIRECT_CALL 0xe8 /* on x86-64, with four bytes of distance */
#define MAX_PLAUSIBLE_CHARS 65536
#define CALLING_THREAD_OFFSET 8 /* in a VM_Operation; user space checks the thread id it gives */
#define VM_FRAMES_BYTES (64 << 10)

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
    HOOK_SYSTEM_GC,
    HOOK_CRITICAL_WAIT,
    HOOK_CRITICAL_LEAVE,
    HOOK_CRITICAL_SPIN,
    HOOK_CRITICAL_ENTER,
    HOOK_CRITICAL_BLOCK,
    HOOK_PACING_RESET,
    HOOK_HANDSHAKE_BEGIN,
    HOOK_HANDSHAKE_TURN,
    HOOK_HANDSHAKE_END,
    HOOK_EVACUATION_FAILURE,
    HOOK_HUMONGOUS,
    HOOK_REFERENCES,
    HOOK_PAGE_TRAP,
    HOOK_TASK_BEGIN,
    HOOK_TASK_END,
    HOOK_EVACUATE,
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

enum cpu_class {
    CPU_OTHER,
    CPU_GC,
    CPU_GC_OLD, /* generational ZGC's old generation */
    CPU_CLASSES,
    NO_COLLECTOR = CPU_CLASSES,
};

struct thread_class {
    __u64 vtable;
    __u32 cpu_class;
    __u32 is_pooled; /* one class serves all pools of workers, and only a name tells them apart */
};

/* Sets of a Java thread's states, with a bit for each of the JVM's own numbers. */
struct thread_states {
    __u64 native, blocked;
    __u64 unsafe; /* in Java or VM code, so that a safepoint must wait */
    __u64 running;
};

TIMES_FN bool is_among(__s32 number, __u64 set)
{
    return (__u32)number < 64 && set >> number & 1;
}

/* What the JVM counts for each safepoint. */
struct statistics_layout {
    __u64 threads_total, threads_running, threads_waited_for, threads_jni_critical;
    __u64 table, table_row; /* of JDK 8 and 11, which keep one only if they are to print it */
    __u64 state;            /* where page traps have a probe */
};

/* SafepointSynchronize's states, which no release exports. */
enum {
    SAFEPOINT_NONE,
    SAFEPOINT_REACHING,
    SAFEPOINT_REACHED
};

/* Shenandoah's regions, and each thread's counts of what it has moved. */
struct evacuation_layout {
    __u64 regions, collected_states;
    __u32 region_count, state, bottom, top;
    __u32 thread_counts;
};

/* The way from a JavaThread to its name. Without `eetop` there is none. */
struct name_layout {
    __u64 oop_base;
    __u32 thread_object, handle_object;
    __u32 name, eetop;  /* in java.lang.Thread */
    __u32 value, coder; /* in java.lang.String */
    __u32 array_length;
    __u8 has_handle, compressed, oop_shift, coloured;
};

/* Generational ZGC keeps colours below the address. */
TIMES_FN __u64 without_colour(__u64 pointer)
{
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
    /* The address starts just above whichever of the four remap bits is set. */
    for (int bit = 12; bit < 16; bit++)
        if (pointer >> bit & 1)
            return pointer >> (bit + 1);
    return 0;
#else
    return pointer >> 16;
#endif
}

/* On x86-64, what a direct call that ends at `address` calls, given the word before it; or 0. */
TIMES_FN __u64 direct_callee(__u64 address, __u64 word)
{
    return (word >> 24 & 0xff) == DIRECT_CALL ? address + (__u64)((__s64)word >> 32) : 0;
}

/* What is read of the heap: the first three around each collection, the rest once in its pause. */
enum heap_figure {
    HEAP_OLD, /* without humongous objects */
    HEAP_HUMONGOUS,
    HEAP_USED,
    HEAP_COMMITTED,
    HEAP_METASPACE,
    HEAP_STRINGS, /* a count */
    HEAP_FIGURES,
};

enum term_kind {
    TERM_NONE,
    TERM_WORD,
    TERM_INT,
    TERM_FILLED, /* the address holds a pointer to a space */
    TERM_SIZE,   /* likewise */
    TERM_FREE_LISTS,
    TERM_OLD, /* HEAP_OLD, which has just been read */
};

struct term {
    __u64 address;
    __s32 factor;
    __u32 kind;
};

/* Each figure is the sum of its terms, and unknown if it has none. */
struct heap_layout {
    struct term terms[HEAP_FIGURES][MAX_TERMS];
    __u64 used;         /* HEAP_USED where that is one word, and so cheap enough for any pause */
    __u64 exited_bytes; /* that threads which have exited allocated */
    __u64 thread_list;  /* holds a pointer to the list of the others */
    __u64 cycle_operations[MAX_OPERATION_TYPES / 64]; /* a bit for each type */
    __u32 list_length, list_threads;
    __u32 thread_bytes; /* in a thread: what it has allocated */
    __u32 space_top, space_bottom, space_end;
    __u32 free_list_bytes;
    __u32 has_cycles;
};

/* An address or offset of 0 is unknown. */
struct jvm_layout {
    struct hook_site sites[MAX_SITES];
    __u64 begin_time, reached_time, cleanup_time;
    struct statistics_layout statistics;
    __u64 operation_type, operation;
    __u64 next_gc_id;
    __u64 cause, last_cause;
    __u64 minor_count, full_count;
    struct heap_layout heap;
    struct evacuation_layout evacuation;
    struct thread_class thread_classes[MAX_THREAD_CLASSES];
    struct thread_states states;
    __u64 cycle_tracers[MAX_CYCLE_TRACERS];
    __u64 allocation_stall, relocation_stall, critical_stall;
    __u64 gc_wanted;              /* a byte: a collection waits for JNI critical sections to end */
    __u64 critical_count;         /* of the threads that are in one */
    __u64 code_start, code_bytes; /* libjvm's own */
    __u64 requested_causes;       /* a bit for each code of a collection that somebody asks for */
    __s32 thread_from_pthread;    /* see pthread_of() */
    __s32 method_from_fp;         /* in an interpreted frame */
    __u32 osthread, osthread_tid, thread_gc_id;
    __u32 thread_state, poll_pc, last_sp, last_pc, last_fp;
    __u32 stack_base, virtual_thread;
    __u32 critical_depth, paced_seconds; /* in a thread */
    struct name_layout names;
    __u8 releases_early;        /* Java threads resume before the end probe */
    __u8 abandons_collections;  /* one that is given up takes an id, and fires no probe */
    __u8 cause_outlasts_pauses; /* one cycle at a time, whose cause stays set */
};
