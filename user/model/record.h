/*
 * The records: all that any output needs, live or replayed. docs/records.md describes each field.
 * An unknown number is UNKNOWN and an unknown string is NULL. Strings are valid UTF-8.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/failure.h"
#include "base/list.h"
#include "base/units.h"
#include "model/activity.h"
#include "model/cause.h"
#include "model/finding.h"

#define RECORD_FORMAT 1
#define NEWEST_TESTED_RELEASE 28

enum record_type {
#define RECORD(id, ...) RECORD_##id,
#include "model/records.def"
};

enum thread_state {
    ON_CPU,
    RUNQUEUE,
    THROTTLED,
    BLOCKED,
    STOPPED,
    SLEEP,
    THREAD_STATES
};
enum role {
    ROLE_VM,
    ROLE_GC,
    ROLE_JAVA,
    ROLE_COMPILER,
    ROLE_OTHER,
    ROLES
};
enum gc_kind {
    GC_MINOR,
    GC_FULL,
    GC_OTHER,
    GC_NONE,
    GC_KINDS
};

enum java_thread_kind {
    PLATFORM_THREAD,
    CARRIER_THREAD, /* it is running a virtual thread */
};

enum part {
    PART_WORK,
    PART_STRAGGLER,
    PART_CPU_WAIT,
    PART_THROTTLED,
    PART_BLOCKED,
    PART_STOPPED,
    PART_OTHER,
    PARTS,
};

enum holdup_kind {
#define HOLDUP(id, ...) HOLDUP_##id,
#include "model/holdups.def"
    HOLDUP_KINDS
};

enum stop_manner {
    BY_SIGNAL,
    BY_DEBUGGER,
    BY_FREEZER,
};

enum stall_kind {
    STALL_ALLOCATION,
    STALL_RELOCATION,
    STALL_JNI_CRITICAL,
    STALL_PACING,
    STALL_HANDSHAKE,
    STALL_LOG,
    STALL_RELEASE,
    STALL_KINDS,
};

enum pause_phase {
    PHASE_REACHING,
    PHASE_OPERATION,
    PHASE_RELEASE, /* Java threads run again, but no further operation can */
};

enum pause_ending {
    ENDED_BY_EXIT,
    ENDED_BY_TRACE,
    ENDED_BY_RELEASE, /* one that began before attach, and so has no `pause` record */
};

/* As the records spell them; each list ends in NULL. */
extern const char *const record_type_names[];
extern const char *const state_names[];
extern const char *const role_names[];
extern const char *const gc_kind_names[];
extern const char *const refusal_names[];
extern const char *const java_thread_kind_names[];
extern const char *const holdup_kind_names[];
extern const char *const holdup_labels[];
extern const char *const stop_manner_names[];
extern const char *const stall_kind_names[];
extern const char *const pause_phase_names[];
extern const char *const pause_ending_names[];

struct header {
    int64_t format, cpus, min_ns;
    int64_t history_ns; /* known if the recording is what `serve --history` has kept */
    const char *version, *host, *kernel;
    bool one_jvm; /* a single JVM was asked for */
};

/* A pause that a JVM was in when it was inspected. */
struct found_pause {
    int64_t age_ns;
    int phase; /* UNKNOWN if there was none */
    const char *operation;
};

/* As its flags set them. */
struct jvm_sizes {
    int64_t heap_initial_bytes, heap_max_bytes, young_min_bytes, young_max_bytes, region_bytes;
    int64_t metaspace_threshold_bytes, metaspace_max_bytes, code_cache_bytes, direct_max_bytes;
    int64_t pause_goal_ns;
};

/* As the kubelet, Docker or Podman call it. */
struct names {
    const char *k8s_namespace, *k8s_pod, *container_name;
};

/* What a cgroup's path tells, and the names that those ids have. */
struct place {
    const char *container_id, *pod_uid, *unit;
    struct names names;
};

/* Enough of a `jvm` record for another record to be read without it. */
struct owner {
    const char *host, *name;
    struct place place;
};

struct jvm_info {
    const char *host, *name, *java_version, *collector, *hooks, *timing;
    const char *cgroup;
    struct place place;
    int64_t ns_pid, gc_workers;
    struct jvm_sizes sizes;
    text_list flags; /* those that advice depends on and that are on */
    struct found_pause paused;
    bool is_update;  /* it repeats an earlier record, with names that have appeared since */
    bool is_stopped; /* for `list` alone */
    int reason;      /* with `message`, only when untraceable */
    const char *message;
};

/* Where a Java thread was. */
struct java_place {
    text_list stack;
    int thread_kind;
};

/* A tool, such as jcmd. */
struct client {
    int64_t pid;
    const char *comm;
};

struct requester {
    int64_t tid;
    const char *thread;
    struct java_place java;
    struct client client;
};

struct gc {
    int64_t id, duration_ns, heap_before_bytes, heap_after_bytes;
    int64_t heap_committed_bytes, old_after_bytes, promoted_bytes, metaspace_bytes;
    int64_t humongous_bytes, humongous_object_bytes, interned_strings;
    int64_t references, finalizers, soft_references;
    int kind;
    int evacuation_failed; /* true, false or UNKNOWN */
    const char *cause;
};

struct cleanup_task {
    const char *name;
    int64_t duration_ns;
};

struct safepoint_stats {
    int64_t threads_total, threads_running, threads_waited_for;
    int64_t threads_page_trap, threads_jni_critical;
    int64_t spin_ns, block_ns, cleanup_ns, operation_ns;
    LIST(struct cleanup_task) cleanup_tasks;
};

struct cpu_use {
    int64_t on_cpu_ns, user_ns, system_ns, steal_ns, minor_faults, major_faults, numa_faults;
    const char *split;
};

struct change {
    int64_t at_ns;
    int state;
};

struct thread {
    int64_t tid, switches;
    int64_t ns[THREAD_STATES];
    const char *name;
    int role;
    LIST(struct change) timeline;
};

struct culprit {
    int64_t tid, pid, quota_us, period_us, limit_bytes;
    const char *thread, *method, *comm, *cgroup, *syscall, *file;
    const char *limit;               /* which of the cgroup's memory limits */
    const char *name, *rival_thread; /* of a rival that is a JVM, and of the JVM's own */
    struct names names;              /* of the cgroup */
    text_list kernel_stack;
    struct java_place java;
};

struct note {
    const char *code, *text;
};

struct verdict {
    int cause, finding;
    double share;
    struct culprit culprit;
    LIST(struct note) notes;
};

struct sampled_stack {
    int role;
    int64_t count;
    text_list stack;
};

struct pause {
    int64_t seq, start_ns, duration_ns, ttsp_ns, release_ns;
    const char *operation;
    text_list other_operations;
    struct requester requester;
    LIST(struct gc) gc;
    struct safepoint_stats safepoint;
    struct cpu_use cpu;
    LIST(struct thread) threads;
    int64_t breakdown[PARTS];
    int64_t work[ACTIVITIES]; /* UNKNOWN for one that was not seen */
    int64_t samples;
    LIST(struct sampled_stack) profile;
    struct verdict verdict;
};

/* A pause that a trace begins or ends in is not reported if it is younger than this. */
#define NOTABLE_OPEN_NS (100 * MS)

struct open_pause {
    struct pause so_far; /* its `duration_ns` is the stretch that was judged */
    int64_t age_ns, traced_ns;
    int phase, ended_by;
};

struct phase {
    const char *name;
    int64_t start_ns, duration_ns, worker_cpu_ns, mutator_cpu_ns;
};

struct moved {
    int64_t evacuated_bytes, abandoned_bytes;
};

struct evacuation {
    int64_t collection_set_bytes;
    struct by_whom {
        struct moved workers, mutators;
    } moved;
};

struct collection {
    int64_t gc_id, start_ns, duration_ns;
    int64_t pauses, sum_of_pauses_ns, longest_pause_ns, concurrent_cpu_ns;
    int64_t heap_before_bytes, heap_after_bytes, allocated_bytes, live_bytes;
    const char *name, *cause;
    const char *outcome; /* "degenerated", "full" or "aborted" where a cycle was given up */
    LIST(struct phase) phases;
    struct evacuation evacuation;
};

struct named_thread {
    int64_t tid;
    const char *thread;
};

struct stall {
    int64_t tid, start_ns, duration_ns;
    int64_t span_ns; /* for pacing: the stretch over which `duration_ns` was summed */
    int64_t threads; /* that are reported together, the longest wait first */
    const char *thread, *kind;
    struct named_thread holder;
    const char *file; /* that the holder writes */
    int ended_by;
    bool is_for_memory; /* whoever is to blame. Only the metrics report this */
};

struct holdup_blame {
    struct culprit culprit;
    int stopped_by, ended_by;
    bool is_shared;
};

struct holdup {
    int kind;
    int64_t start_ns, duration_ns, span_ns, periods;
    int64_t so_far_ns; /* with the records that it continues */
    struct holdup_blame blame;
};

struct handshake {
    const char *name;
    int64_t start_ns, duration_ns;
    struct named_thread requester, slowest;
};

struct lost {
    int64_t pauses, threads, timeline_events, gc_events, evidence, samples, output_records;
    int64_t history_records;
};

struct bucket {
    int64_t le_ns, count;
};

struct total {
    const char *name;
    int64_t pauses, total_ns, max_ns;
};

struct thread_total {
    int64_t tid, pauses;
    int64_t ns[THREAD_STATES];
    const char *name;
    int role;
};

struct collection_total {
    const char *name;
    int64_t collections, duration_ns, sum_of_pauses_ns, concurrent_cpu_ns, degenerated, full;
    struct evacuation evacuation;
};

struct phase_total {
    const char *name;
    int64_t count, duration_ns, worker_cpu_ns, mutator_cpu_ns;
};

/* These two take their culprit from the longest holdup or stall. */
struct holdup_total {
    const char *name;
    int64_t holdups, total_ns, max_ns;
    struct holdup_blame blame;
};

struct stall_total {
    const char *name;
    int64_t stalls, total_ns, max_ns;
    struct named_thread holder;
    const char *file;
    int ended_by;
};

struct worst_pause {
    int64_t seq, time_ns, duration_ns;
    const char *operation;
    int cause;
};

struct advice {
    int cause;
    const char *text;
};

struct told_finding {
    const char *code, *text, *advice;
    int64_t lost_ns;
    int64_t first_ns, last_ns; /* times of day */
};

struct heap_summary {
    int64_t live_bytes, first_live_bytes, committed_bytes, max_bytes;
    int64_t allocated_bytes, promoted_bytes, metaspace_bytes;
};

typedef LIST(struct total) total_list;

struct summary {
    int64_t traced_ns, pauses, total_ns, p50_ns, p99_ns, max_ns;
    int64_t time_lost_ns, stalled_ns;
    LIST(struct told_finding) findings;
    struct heap_summary heap;
    LIST(struct open_pause) open_pauses;
    LIST(struct holdup_total) by_holdup;
    LIST(struct stall_total) by_stall;
    total_list by_handshake;
    int64_t stalls, stall_ns, longest_stall_ns;
    int64_t lost_pauses, lost_threads, unfinished_pause_ns;
    LIST(struct bucket) histogram;
    int64_t work_ns, samples;
    total_list by_operation, by_cause, by_work, by_gc_cause, by_requester;
    LIST(struct thread_total) by_thread;
    LIST(struct collection_total) by_collection;
    LIST(struct phase_total) by_phase;
    LIST(struct worst_pause) worst;
    LIST(struct advice) advice;
    int ended_by;
    bool recomputed; /* by a report, from the records that it had */
};

struct record {
    enum record_type type;
    const char *jvm_id;
    int64_t pid;
    int64_t time_ns;    /* since 1970, UTC */
    struct owner owner; /* in all but the header, `jvm` and `untraceable` */
    union {
        struct header header;
        struct jvm_info jvm;
        struct pause pause;
        struct open_pause open_pause;
        struct collection collection;
        struct stall stall; /* open, too: then its `duration_ns` is its age */
        struct holdup holdup;
        struct handshake handshake;
        struct lost lost;
        struct summary summary;
    };
};

/* Takes records. One is valid only during the call. */
struct sink {
    void (*put)(struct sink *sink, const struct record *record);
    /* These two return false after reporting an error. `close` also frees the sink. */
    bool (*flush)(struct sink *sink);
    bool (*close)(struct sink *sink);
};

extern const struct jvm_sizes unknown_sizes;
extern const struct gc unknown_gc;
extern const struct evacuation unknown_evacuation;
extern const struct culprit no_culprit;
extern const struct requester no_requester;
extern const struct named_thread no_thread;
extern const struct found_pause not_paused;

bool sink_has_no_buffer(struct sink *sink);      /* a `flush` or `close` with nothing to do */
bool record_frames(const struct record *record); /* see records.def */
void lost_add(struct lost *sum, const struct lost *more);
bool lost_anything(const struct lost *lost);
bool jvm_has_flag(const struct jvm_info *jvm, const char *name);
long jvm_release(const struct jvm_info *jvm); /* 8, 17 and so on, or 0 if it is unknown */
bool jvm_is_untested(const struct jvm_info *jvm);
bool pause_passes(const struct pause *pause, int64_t min_ns); /* --min, counting its release */
enum gc_kind pause_kind(const struct pause *pause);
bool pause_is_explicit_gc(const struct pause *pause); /* for System.gc() */
enum cause pause_cause(const struct pause *pause);
enum part largest_part(const struct pause *pause);
int64_t pause_cause_ns(const struct pause *pause); /* how much of it that cause accounts for */
bool pause_is_mostly_cleanup(const struct pause *pause);
/* The one that took most of its clean-up, or NULL. */
const struct cleanup_task *pause_chief_task(const struct pause *pause);
bool pause_has_note(const struct pause *pause, const char *code);
const struct gc *pause_last_gc(const struct pause *pause); /* `unknown_gc` if it has none */
bool pause_failed_evacuation(const struct pause *pause);
int64_t stall_span_ns(const struct stall *stall);
/* Older recordings have no open pauses, only the age of an unfinished one in the summary. */
bool summary_may_end_stuck(const struct summary *summary);
bool collection_is_cycle(const struct collection *collection);
int name_index(const char *const *names, const char *name);     /* UNKNOWN if it is not there */
const char *name_by_index(const char *const *names, int index); /* NULL for UNKNOWN */
