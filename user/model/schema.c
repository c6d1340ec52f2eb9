#include "model/schema.h"

#define KEY(key) .name = (key), .name_bytes = sizeof(key) - 1
/*
 * Each table redefines T as the struct that it describes. The tables of whole records also redefine
 * IN(), to reach into their member of the record's union.
 */
#define FIELD(key, kind, member, ...)                                                              \
    {                                                                                              \
        KEY(key), .type = kind, .offset = offsetof(T, member), __VA_ARGS__                         \
    }
#define NUMBER(member) FIELD(#member, FIELD_NUMBER, IN(member), )
#define TEXT(member) FIELD(#member, FIELD_TEXT, IN(member), )
#define ENUM(member, list) FIELD(#member, FIELD_ENUM, IN(member), .names = (list))
#define OBJECT(member, table) FIELD(#member, FIELD_OBJECT, IN(member), .fields = (table))
#define ITEMS(kind, member, table)                                                                 \
    FIELD(#member, kind, IN(member), .fields = (table),                                            \
          .item_bytes = sizeof(*((T *)0)->IN(member).items))
#define SIX_TIMES                                                                                  \
    FIELD("on_cpu_ns", FIELD_NUMBER, ns[ON_CPU], ),                                                \
        FIELD("runqueue_ns", FIELD_NUMBER, ns[RUNQUEUE], ),                                        \
        FIELD("throttled_ns", FIELD_NUMBER, ns[THROTTLED], ),                                      \
        FIELD("blocked_ns", FIELD_NUMBER, ns[BLOCKED], ),                                          \
        FIELD("stopped_ns", FIELD_NUMBER, ns[STOPPED], ),                                          \
        FIELD("sleep_ns", FIELD_NUMBER, ns[SLEEP], )
#define WHICH_JVM                                                                                  \
    FIELD("jvm_id", FIELD_TEXT, jvm_id, ), FIELD("pid", FIELD_NUMBER, pid, ),                      \
        FIELD("time", FIELD_TIME, time_ns, )
#define ABOUT_A_JVM WHICH_JVM, FIELD("jvm", FIELD_OBJECT, owner, .fields = owner, .optional = true)
#define NAME(member, at, ...) FIELD(#member, FIELD_TEXT, IN(at.member), __VA_ARGS__)
#define NAMES(at, ...)                                                                             \
    NAME(k8s_namespace, at, __VA_ARGS__), NAME(k8s_pod, at, __VA_ARGS__),                          \
        NAME(container_name, at, __VA_ARGS__)
#define PLACE                                                                                      \
    NAME(container_id, place, ), NAME(pod_uid, place, ), NAME(unit, place, ), NAMES(place.names, )
#define END                                                                                        \
    {                                                                                              \
        0                                                                                          \
    }
#define IN(member) member

/* clang-format off */
#define T struct owner
static const struct field owner[] = {TEXT(host), TEXT(name), PLACE, END};
#undef T

#define T struct client
static const struct field client[] = {NUMBER(pid), TEXT(comm), END};
#undef T

#define T struct requester
static const struct field requester[] = {
    NUMBER(tid), TEXT(thread), FIELD("java_stack", FIELD_TEXTS, java.stack, .optional = true),
    FIELD("thread_kind", FIELD_ENUM, java.thread_kind, .names = java_thread_kind_names),
    FIELD("client", FIELD_OBJECT, client, .fields = client, .optional = true), END};
#undef T

#define T struct gc
static const struct field gc[] = {
    NUMBER(id), ENUM(kind, gc_kind_names), TEXT(cause), NUMBER(duration_ns),
    NUMBER(heap_before_bytes), NUMBER(heap_after_bytes), NUMBER(heap_committed_bytes),
    NUMBER(old_after_bytes), NUMBER(promoted_bytes), NUMBER(metaspace_bytes),
    FIELD("evacuation_failed", FIELD_ANSWER, evacuation_failed, ), NUMBER(humongous_bytes),
    NUMBER(humongous_object_bytes), NUMBER(interned_strings), NUMBER(references),
    NUMBER(finalizers), NUMBER(soft_references), END};
#undef T

#define T struct cleanup_task
static const struct field cleanup_task[] = {TEXT(name), NUMBER(duration_ns), END};
#undef T

#define T struct safepoint_stats
static const struct field safepoint[] = {
    NUMBER(threads_total), NUMBER(threads_running), NUMBER(threads_waited_for),
    NUMBER(threads_page_trap), NUMBER(threads_jni_critical), NUMBER(spin_ns), NUMBER(block_ns),
    NUMBER(cleanup_ns), NUMBER(operation_ns),
    FIELD("cleanup_tasks", FIELD_LIST, cleanup_tasks, .fields = cleanup_task,
          .item_bytes = sizeof(struct cleanup_task), .optional = true), END};
#undef T

#define T struct cpu_use
static const struct field cpu[] = {
    NUMBER(on_cpu_ns), NUMBER(user_ns), NUMBER(system_ns), TEXT(split), NUMBER(steal_ns),
    NUMBER(minor_faults), NUMBER(major_faults), NUMBER(numa_faults), END};
#undef T

#define T struct thread
static const struct field thread[] = {
    NUMBER(tid), TEXT(name), ENUM(role, role_names), SIX_TIMES, NUMBER(switches),
    FIELD("timeline", FIELD_TIMELINE, timeline, ), END};
#undef T

#define PART(key, part) {KEY(key), .type = FIELD_NUMBER, .offset = (part) * sizeof(int64_t)}
static const struct field breakdown[] = {
    PART("work_ns", PART_WORK), PART("straggler_ns", PART_STRAGGLER),
    PART("cpu_wait_ns", PART_CPU_WAIT), PART("throttled_ns", PART_THROTTLED),
    PART("blocked_ns", PART_BLOCKED), PART("stopped_ns", PART_STOPPED),
    PART("other_ns", PART_OTHER), END};

static const struct field work[] = {
#define ACTIVITY(id, key, ...) \
    {KEY(key), .type = FIELD_NUMBER, .offset = ACTIVITY_##id * sizeof(int64_t), .sparse = true},
#include "model/activities.def"
    END};

#define T struct sampled_stack
static const struct field sampled_stack[] = {
    ENUM(role, role_names), NUMBER(count), FIELD("stack", FIELD_TEXTS, stack, ), END};
#undef T

#define T struct culprit
#define BLAME(member, kind, bit) FIELD(#member, kind, member, .culprit_field = (bit), .optional = true)
static const struct field culprit[] = {
    BLAME(tid, FIELD_NUMBER, NAMES_THREAD), BLAME(thread, FIELD_TEXT, NAMES_THREAD),
    BLAME(method, FIELD_TEXT, NAMES_METHOD),
    FIELD("java_stack", FIELD_TEXTS, java.stack, .culprit_field = NAMES_METHOD, .optional = true),
    FIELD("thread_kind", FIELD_ENUM, java.thread_kind, .culprit_field = NAMES_METHOD,
          .names = java_thread_kind_names),
    BLAME(pid, FIELD_NUMBER, NAMES_PROCESS), BLAME(comm, FIELD_TEXT, NAMES_PROCESS),
    BLAME(name, FIELD_TEXT, NAMES_PROCESS), BLAME(rival_thread, FIELD_TEXT, NAMES_PROCESS),
    BLAME(cgroup, FIELD_TEXT, NAMES_CGROUP), NAMES(names, .culprit_field = NAMES_CGROUP),
    BLAME(quota_us, FIELD_NUMBER, NAMES_QUOTA), BLAME(period_us, FIELD_NUMBER, NAMES_QUOTA),
    BLAME(limit, FIELD_TEXT, NAMES_LIMIT), BLAME(limit_bytes, FIELD_NUMBER, NAMES_LIMIT),
    BLAME(syscall, FIELD_TEXT, NAMES_FILE), BLAME(file, FIELD_TEXT, NAMES_FILE),
    BLAME(kernel_stack, FIELD_TEXTS, NAMES_STACK), END};
#undef T

#define T struct note
static const struct field note[] = {TEXT(code), TEXT(text), END};
#undef T

#define T struct verdict
static const struct field verdict[] = {
    ENUM(cause, cause_names), FIELD("share", FIELD_SHARE, share, ), ENUM(finding, finding_names),
    FIELD("culprit", FIELD_CULPRIT, culprit, .fields = culprit), ITEMS(FIELD_LIST, notes, note), END};
#undef T

#define T struct phase
static const struct field phase[] = {
    TEXT(name), NUMBER(start_ns), NUMBER(duration_ns), NUMBER(worker_cpu_ns),
    NUMBER(mutator_cpu_ns), END};
#undef T

#define T struct moved
static const struct field moved[] = {NUMBER(evacuated_bytes), NUMBER(abandoned_bytes), END};
#undef T

#define T struct by_whom
static const struct field by_whom[] = {OBJECT(workers, moved), OBJECT(mutators, moved), END};
#undef T

#define EVACUATION                                                                                 \
    FIELD("collection_set_bytes", FIELD_NUMBER, IN(evacuation.collection_set_bytes), ),            \
    FIELD("evacuation", FIELD_OBJECT, IN(evacuation.moved), .fields = by_whom, .optional = true)

#define T struct found_pause
static const struct field found_pause[] = {
    NUMBER(age_ns), ENUM(phase, pause_phase_names), TEXT(operation), END};
#undef T

#define T struct named_thread
static const struct field named_thread[] = {NUMBER(tid), TEXT(thread), END};
#undef T

#define THREAD(member) FIELD(#member, FIELD_OBJECT, IN(member), .fields = named_thread, .optional = true)
#define HOLDUP_BLAME                                                                               \
    FIELD("culprit", FIELD_OBJECT, IN(blame.culprit), .fields = culprit, .optional = true),        \
    FIELD("stopped_by", FIELD_ENUM, IN(blame.stopped_by), .names = stop_manner_names),             \
    FIELD("ended_by", FIELD_ENUM, IN(blame.ended_by), .names = pause_ending_names),                \
    FIELD("shared", FIELD_BOOLEAN, IN(blame.is_shared), )
#define OPEN_PAUSE_FIELDS                                                                          \
    FIELD("seq", FIELD_NUMBER, IN(so_far.seq), ),                                                  \
    FIELD("start_ns", FIELD_NUMBER, IN(so_far.start_ns), ), NUMBER(age_ns), NUMBER(traced_ns),     \
    ENUM(phase, pause_phase_names), ENUM(ended_by, pause_ending_names),                            \
    FIELD("operation", FIELD_TEXT, IN(so_far.operation), ),                                        \
    FIELD("requester", FIELD_OBJECT, IN(so_far.requester), .fields = requester, .optional = true), \
    FIELD("judged_ns", FIELD_NUMBER, IN(so_far.duration_ns), ),                                    \
    FIELD("cpu", FIELD_OBJECT, IN(so_far.cpu), .fields = cpu),                                     \
    FIELD("threads", FIELD_LIST, IN(so_far.threads), .fields = thread,                             \
          .item_bytes = sizeof(struct thread)),                                                    \
    FIELD("breakdown", FIELD_OBJECT, IN(so_far.breakdown), .fields = breakdown),                   \
    FIELD("work", FIELD_OBJECT, IN(so_far.work), .fields = work, .optional = true),                \
    FIELD("samples", FIELD_NUMBER, IN(so_far.samples), ),                                          \
    FIELD("verdict", FIELD_OBJECT, IN(so_far.verdict), .fields = verdict)

#define T struct open_pause
static const struct field summed_open_pause[] = {OPEN_PAUSE_FIELDS, END};
#undef T

#define T struct holdup_total
static const struct field holdup_total[] = {
    NUMBER(holdups), NUMBER(total_ns), NUMBER(max_ns), HOLDUP_BLAME, END};
#undef T

#define T struct stall_total
static const struct field stall_total[] = {
    NUMBER(stalls), NUMBER(total_ns), NUMBER(max_ns), THREAD(holder), TEXT(file),
    ENUM(ended_by, pause_ending_names), END};
#undef T

#define T struct bucket
static const struct field bucket[] = {NUMBER(le_ns), NUMBER(count), END};
#undef T

#define T struct total
static const struct field total[] = {NUMBER(pauses), NUMBER(total_ns), NUMBER(max_ns), END};
#undef T

#define T struct total
static const struct field handshake_total[] = {
    FIELD("handshakes", FIELD_NUMBER, pauses, ), NUMBER(total_ns), NUMBER(max_ns), END};
#undef T

#define T struct thread_total
static const struct field thread_total[] = {
    NUMBER(tid), TEXT(name), ENUM(role, role_names), NUMBER(pauses), SIX_TIMES, END};
#undef T

#define T struct collection_total
static const struct field collection_total[] = {
    NUMBER(collections), NUMBER(duration_ns), NUMBER(sum_of_pauses_ns), NUMBER(concurrent_cpu_ns),
    NUMBER(degenerated), NUMBER(full), EVACUATION, END};
#undef T

#define T struct phase_total
static const struct field phase_total[] = {
    NUMBER(count), NUMBER(duration_ns), NUMBER(worker_cpu_ns), NUMBER(mutator_cpu_ns), END};
#undef T

#define T struct worst_pause
static const struct field worst[] = {
    NUMBER(seq), FIELD("time", FIELD_TIME, time_ns, ), NUMBER(duration_ns), TEXT(operation),
    ENUM(cause, cause_names), END};
#undef T

#define T struct advice
static const struct field advice[] = {ENUM(cause, cause_names), TEXT(text), END};
#undef T

#define T struct told_finding
static const struct field finding[] = {TEXT(code), NUMBER(lost_ns), TEXT(text), TEXT(advice),
    FIELD("first_time", FIELD_TIME, first_ns, ), FIELD("last_time", FIELD_TIME, last_ns, ), END};
#undef T

#define T struct heap_summary
static const struct field heap[] = {
    NUMBER(live_bytes), NUMBER(first_live_bytes), NUMBER(committed_bytes), NUMBER(max_bytes),
    NUMBER(allocated_bytes), NUMBER(promoted_bytes), NUMBER(metaspace_bytes), END};
#undef T

#define T struct record
#undef IN
#define IN(member) header.member
static const struct field header[] = {
    NUMBER(format), TEXT(version), TEXT(host), TEXT(kernel), NUMBER(cpus),
    FIELD("time", FIELD_TIME, time_ns, ), NUMBER(min_ns), NUMBER(history_ns),
    FIELD("one_jvm", FIELD_BOOLEAN, header.one_jvm, ), END};

#undef IN
#define IN(member) jvm.member
#define SIZE(member) FIELD(#member, FIELD_NUMBER, jvm.sizes.member, )
#define JVM_FIELDS                                                                                 \
    WHICH_JVM, TEXT(host), NUMBER(ns_pid), TEXT(name), TEXT(java_version), TEXT(collector),        \
    TEXT(hooks), TEXT(timing), TEXT(cgroup), PLACE,                                                \
    NUMBER(gc_workers), FIELD("flags", FIELD_TEXTS, jvm.flags, ),                                  \
    SIZE(heap_max_bytes), SIZE(young_min_bytes), SIZE(young_max_bytes), SIZE(region_bytes),        \
    SIZE(metaspace_threshold_bytes), SIZE(metaspace_max_bytes), SIZE(code_cache_bytes),            \
    SIZE(direct_max_bytes), SIZE(heap_initial_bytes), SIZE(pause_goal_ns),                                              \
    FIELD("paused", FIELD_OBJECT, jvm.paused, .fields = found_pause, .optional = true)
static const struct field jvm[] = {JVM_FIELDS, FIELD("update", FIELD_BOOLEAN, jvm.is_update, ), END};
static const struct field untraceable[] = {
    JVM_FIELDS, ENUM(reason, refusal_names), TEXT(message), END};

#undef IN
#define IN(member) pause.member
static const struct field pause[] = {
    ABOUT_A_JVM, NUMBER(seq), NUMBER(start_ns), NUMBER(duration_ns), NUMBER(ttsp_ns),
    NUMBER(release_ns), TEXT(operation),
    FIELD("other_operations", FIELD_TEXTS, pause.other_operations, ),
    FIELD("requester", FIELD_OBJECT, pause.requester, .fields = requester, .optional = true),
    ITEMS(FIELD_LIST, gc, gc), OBJECT(safepoint, safepoint), OBJECT(cpu, cpu),
    ITEMS(FIELD_LIST, threads, thread), OBJECT(breakdown, breakdown),
    FIELD("work", FIELD_OBJECT, pause.work, .fields = work, .optional = true), NUMBER(samples),
    FIELD("profile", FIELD_LIST, pause.profile, .fields = sampled_stack,
          .item_bytes = sizeof(struct sampled_stack), .optional = true),
    OBJECT(verdict, verdict), END};

#undef IN
#define IN(member) open_pause.member
static const struct field open_pause[] = {ABOUT_A_JVM, OPEN_PAUSE_FIELDS, END};

#undef IN
#define IN(member) collection.member
static const struct field collection[] = {
    ABOUT_A_JVM, NUMBER(gc_id), TEXT(name), TEXT(cause), NUMBER(start_ns), NUMBER(duration_ns),
    NUMBER(pauses), NUMBER(sum_of_pauses_ns), NUMBER(longest_pause_ns), NUMBER(concurrent_cpu_ns),
    NUMBER(heap_before_bytes), NUMBER(heap_after_bytes), NUMBER(allocated_bytes), NUMBER(live_bytes),
    TEXT(outcome), ITEMS(FIELD_LIST, phases, phase), EVACUATION, END};

#undef IN
#define IN(member) stall.member
static const struct field stall[] = {
    ABOUT_A_JVM, NUMBER(tid), TEXT(thread), TEXT(kind), NUMBER(start_ns), NUMBER(duration_ns),
    NUMBER(span_ns), NUMBER(threads), THREAD(holder), TEXT(file),
    ENUM(ended_by, pause_ending_names), END};
static const struct field open_stall[] = {
    ABOUT_A_JVM, NUMBER(tid), TEXT(thread), TEXT(kind), NUMBER(start_ns),
    FIELD("age_ns", FIELD_NUMBER, stall.duration_ns, ), NUMBER(threads), THREAD(holder),
    TEXT(file), END};

#undef IN
#define IN(member) holdup.member
static const struct field holdup[] = {
    ABOUT_A_JVM, ENUM(kind, holdup_kind_names), NUMBER(start_ns), NUMBER(duration_ns),
    NUMBER(so_far_ns), NUMBER(span_ns), NUMBER(periods), HOLDUP_BLAME, END};

#undef IN
#define IN(member) handshake.member
static const struct field handshake[] = {
    ABOUT_A_JVM, TEXT(name), NUMBER(start_ns), NUMBER(duration_ns), THREAD(requester),
    THREAD(slowest), END};

#undef IN
#define IN(member) lost.member
static const struct field lost[] = {
    ABOUT_A_JVM, NUMBER(pauses), NUMBER(threads), NUMBER(timeline_events), NUMBER(gc_events),
    NUMBER(evidence), NUMBER(samples), NUMBER(output_records), NUMBER(history_records), END};

#undef IN
#define IN(member) summary.member
static const struct field summary[] = {
    ABOUT_A_JVM, ITEMS(FIELD_LIST, findings, finding), NUMBER(traced_ns), NUMBER(time_lost_ns),
    ITEMS(FIELD_LIST, open_pauses, summed_open_pause), ITEMS(FIELD_MAP, by_holdup, holdup_total),
    NUMBER(stalled_ns), ITEMS(FIELD_MAP, by_stall, stall_total),
    ITEMS(FIELD_MAP, by_handshake, handshake_total),
    NUMBER(pauses), NUMBER(total_ns), NUMBER(p50_ns),
    NUMBER(p99_ns), NUMBER(max_ns), ITEMS(FIELD_LIST, histogram, bucket),
    ITEMS(FIELD_MAP, by_operation, total), ITEMS(FIELD_MAP, by_cause, total),
    ITEMS(FIELD_MAP, by_gc_cause, total), ITEMS(FIELD_MAP, by_requester, total), OBJECT(heap, heap),
    NUMBER(work_ns), NUMBER(samples), ITEMS(FIELD_MAP, by_work, total),
    ITEMS(FIELD_LIST, by_thread, thread_total), ITEMS(FIELD_MAP, by_collection, collection_total),
    ITEMS(FIELD_MAP, by_phase, phase_total), NUMBER(stalls), NUMBER(stall_ns),
    NUMBER(longest_stall_ns), ITEMS(FIELD_LIST, worst, worst), ITEMS(FIELD_LIST, advice, advice),
    NUMBER(unfinished_pause_ns), NUMBER(lost_pauses), NUMBER(lost_threads),
    ENUM(ended_by, pause_ending_names), FIELD("recomputed", FIELD_BOOLEAN, summary.recomputed, ), END};
/* clang-format on */

const struct field *const record_fields[] = {
#define RECORD(id, name, frames) name,
#include "model/records.def"
};

size_t item_bytes_of(const struct field *list)
{
    if (list->type == FIELD_TEXTS)
        return sizeof(char *);
    return list->type == FIELD_TIMELINE ? sizeof(struct change) : list->item_bytes;
}
