/* All that assembly may ask about the JVM and the host. Any question may go unanswered. */
#pragma once

#include "base/arena.h"
#include "jvm/thread_kinds.h"

enum question {
    CLASS_OF_VTABLE,
    OPERATION_OF_TYPE,
    STRING_IN_LIBJVM,
    GC_CAUSE_OF_CODE,
    KERNEL_FUNCTION_AT,
    NATIVE_FUNCTION_AT, /* or its library's name, in brackets */
    CGROUP_OF_PID,
    MAIN_OF_PID, /* another JVM's class or jar */
    FILE_MAPPED_AT,
};

/* Texts are valid UTF-8, and last as long as `arena` does. */
struct resolver {
    const char *(*name)(struct resolver *resolver, enum question question, uint64_t key,
                        struct arena *arena);
    /* Valid until the next call. Its name may be any bytes. */
    const struct thread_identity *(*thread)(struct resolver *resolver, struct thread_clues clues);
    bool (*stopped_at_poll)(struct resolver *resolver, const struct arrival *arrival);
    const char *(*method)(struct resolver *resolver, const struct arrival *arrival,
                          struct arena *arena);
    const char *(*running_method)(struct resolver *resolver, const struct sample_event *sample,
                                  struct arena *arena);
    text_list (*java_stack)(struct resolver *resolver, const struct stack_event *stack,
                            struct arena *arena);
    /* Of the VM thread or a GC thread. UNKNOWN without symbols. */
    int (*activity)(struct resolver *resolver, const struct sample_event *sample);
};

/* What is known of a JVM, and of the trace, before the first pause. */
struct traits {
    int64_t pid, gc_workers, min_ns, attached_ns;
    int64_t fault_ns; /* the least that a page fault takes here */
    int64_t page_bytes;
    char comm[COMM_BYTES], collector[COMM_BYTES];
    bool exact;            /* symbols give the moments of stopping and release */
    bool stores_operation; /* one to a safepoint, read at the end and known by its type */
    bool threads_carry_gc_id, tells_java_threads, tells_failures, tells_collections;
    bool has_steal, is_virtual, timeline, sampling, profile;
};
