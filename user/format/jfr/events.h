/* The events that gcbpf writes, and how a record becomes one. */
#pragma once

#include "format/jfr/file.h"
#include "model/record.h"

enum jfr_event {
    EVENT_GARBAGE_COLLECTION,
    EVENT_YOUNG_COLLECTION,
    EVENT_OLD_COLLECTION,
    EVENT_HEAP_SUMMARY,
    EVENT_PHASE_PAUSE,
    EVENT_PHASE_CONCURRENT,
    EVENT_SUBPHASE_CONCURRENT, /* never written, but `jfr view gc-concurrent-phases` asks for it */
    EVENT_GC_CPU_TIME,
    EVENT_SAFEPOINT_BEGIN,
    EVENT_SAFEPOINT_SYNCHRONIZATION,
    EVENT_SAFEPOINT_CLEANUP,
    EVENT_SAFEPOINT_END,
    EVENT_VM_OPERATION,
    EVENT_VERDICT,
    EVENT_WORK,
    EVENT_HEAP,
    EVENT_CYCLE,
    EVENT_OPEN_PAUSE,
    EVENT_STALL,
    EVENT_OPEN_STALL,
    EVENT_HOLDUP,
    EVENT_HANDSHAKE,
    EVENT_LOST,
    EVENT_JVM,
    EVENT_FINDING,
    JFR_EVENTS
};

extern const struct jfr_type jfr_types[JFR_EVENTS + 1];

/* A record on its way to the file, with what is known from its JVM's `jvm` record. */
struct jfr_source {
    struct jfr_file *file;
    const struct record *record;
    struct arena *arena;
    int64_t heap_max_bytes;
    long release;
    const struct cpu_use *cpu_so_far; /* of its collections whose system time is known */
};

/* clang-format off */
#define NUMBER(value) {.number = (value)}
#define TEXT(value) {.text = (value)}
#define THREAD(named) {.number = (named).tid, .text = (named).thread}
/* At `offset_ns` from the record's time. The values are in the order of the event's fields. */
#define ADD(source, event, offset_ns, duration_ns, ...)                                            \
    jfr_file_add((source)->file, event, most((source)->record->time_ns, 0) + (offset_ns),          \
                 duration_ns, (const struct jfr_value[]){                                          \
                     __VA_ARGS__, NUMBER((source)->record->pid), TEXT((source)->record->jvm_id)})
/* clang-format on */
