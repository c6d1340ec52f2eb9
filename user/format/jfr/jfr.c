#include "format/jfr/jfr.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "format/jfr/file.h"
#include "model/culprit_line.h"
#include "model/loss_words.h"

enum event {
    GARBAGE_COLLECTION,
    GC_CPU_TIME,
    SAFEPOINT_BEGIN,
    VM_OPERATION,
    VERDICT,
    STALL,
    OPEN_PAUSE,
    HOLDUP,
    HANDSHAKE,
    LOST,
    JVM,
    FINDING,
    EVENTS
};

/* clang-format off */
/* Each ends with the JVM, since one file may hold several. */
#define FIELDS(...) (const struct jfr_field[]){                                                    \
    __VA_ARGS__, {"pid", "Process Identifier", JFR_LONG}, {"jvmId", "JVM Identifier", JFR_TEXT}, {0}}
#define GC_ID {"gcId", "GC Identifier", JFR_INT}
#define SAFEPOINT_ID {"safepointId", "Safepoint Identifier", JFR_LONG}
#define EVENT_THREAD {"eventThread", "Event Thread", JFR_THREAD}
#define IN_THE_JVM "Java Virtual Machine"

static const struct jfr_type types[EVENTS + 1] = {
    [GARBAGE_COLLECTION] = {"jdk.GarbageCollection", "Garbage Collection", IN_THE_JVM, FIELDS(
        GC_ID, {"name", "Name", JFR_TEXT}, {"cause", "Cause", JFR_TEXT},
        {"sumOfPauses", "Sum of Pauses", JFR_TIMESPAN},
        {"longestPause", "Longest Pause", JFR_TIMESPAN})},
    [GC_CPU_TIME] = {"jdk.GCCPUTime", "GC CPU Time", IN_THE_JVM, FIELDS(
        GC_ID, {"userTime", "User Time", JFR_TIMESPAN}, {"systemTime", "System Time", JFR_TIMESPAN},
        {"realTime", "Real Time", JFR_TIMESPAN})},
    [SAFEPOINT_BEGIN] = {"jdk.SafepointBegin", "Safepoint Begin", IN_THE_JVM, FIELDS(
        EVENT_THREAD, SAFEPOINT_ID, {"totalThreadCount", "Total Threads", JFR_INT},
        {"jniCriticalThreadCount", "JNI Critical Threads", JFR_INT})},
    [VM_OPERATION] = {"jdk.ExecuteVMOperation", "VM Operation", IN_THE_JVM, FIELDS(
        EVENT_THREAD, {"operation", "Operation", JFR_TEXT},
        {"safepoint", "At Safepoint", JFR_BOOLEAN}, {"blocking", "Caller Blocked", JFR_BOOLEAN},
        {"caller", "Caller", JFR_THREAD}, SAFEPOINT_ID)},
    [VERDICT] = {"gcbpf.Verdict", "Pause Verdict", "gcbpf", FIELDS(
        SAFEPOINT_ID, {"operation", "Operation", JFR_TEXT}, {"cause", "Cause", JFR_TEXT},
        {"share", "Share of the Pause", JFR_PERCENTAGE}, {"culprit", "Culprit", JFR_TEXT},
        {"kernelStack", "Kernel Stack", JFR_TEXT}, {"notes", "Notes", JFR_TEXT},
        {"timeToSafepoint", "Time to Safepoint", JFR_TIMESPAN}, {"work", "Work", JFR_TIMESPAN},
        {"straggler", "Late Thread", JFR_TIMESPAN}, {"cpuWait", "CPU Wait", JFR_TIMESPAN},
        {"throttled", "Throttled", JFR_TIMESPAN}, {"blocked", "Blocked", JFR_TIMESPAN},
        {"stopped", "Stopped", JFR_TIMESPAN}, {"other", "Unexplained", JFR_TIMESPAN})},
    [STALL] = {"gcbpf.Stall", "Stall Outside Pauses", "gcbpf", FIELDS(
        EVENT_THREAD, {"kind", "Kind", JFR_TEXT}, {"holder", "Thread Waited For", JFR_THREAD},
        {"file", "File", JFR_TEXT})},
    [OPEN_PAUSE] = {"gcbpf.OpenPause", "Pause That Has Not Ended", "gcbpf", FIELDS(
        SAFEPOINT_ID, {"operation", "Operation", JFR_TEXT}, {"age", "Age", JFR_TIMESPAN},
        {"cause", "Cause", JFR_TEXT}, {"culprit", "Culprit", JFR_TEXT}, {"endedBy", "Ended By", JFR_TEXT})},
    [HOLDUP] = {"gcbpf.Holdup", "Held Up Outside Pauses", "gcbpf", FIELDS(
        {"kind", "Kind", JFR_TEXT}, {"timeLost", "Time Lost", JFR_TIMESPAN}, {"culprit", "Culprit", JFR_TEXT})},
    [HANDSHAKE] = {"gcbpf.Handshake", "Handshake", "gcbpf", FIELDS(
        EVENT_THREAD, {"name", "Name", JFR_TEXT}, {"slowest", "Slowest Thread", JFR_THREAD})},
    [LOST] = {"gcbpf.Lost", "Lost Data", "gcbpf", FIELDS(
        {"pauses", "Pauses", JFR_LONG}, {"threads", "Thread Records", JFR_LONG},
        {"gcEvents", "GC Events", JFR_LONG}, {"evidence", "Details of Waits", JFR_LONG},
        {"samples", "Stack Samples", JFR_LONG}, {"outputRecords", "Records Not Written", JFR_LONG})},
    [JVM] = {"gcbpf.Jvm", "Traced JVM", "gcbpf", FIELDS(
        {"host", "Host", JFR_TEXT}, {"name", "Name", JFR_TEXT},
        {"javaVersion", "Java Version", JFR_TEXT}, {"collector", "Collector", JFR_TEXT})},
    [FINDING] = {"gcbpf.Finding", "Finding", "gcbpf", FIELDS(
        {"code", "Code", JFR_TEXT}, {"timeLost", "Time Lost", JFR_TIMESPAN},
        {"text", "What Is Wrong", JFR_TEXT}, {"advice", "What to Do", JFR_TEXT})},
};

#define NUMBER(value) {.number = (value)}
#define TEXT(value) {.text = (value)}
#define THREAD(tid, name) {.number = (tid), .text = (name)}
#define ADD(event, offset_ns, duration_ns, ...)                                                    \
    jfr_file_add(jfr->file, event, most(record->time_ns, 0) + (offset_ns), duration_ns,            \
                 (const struct jfr_value[]){__VA_ARGS__, NUMBER(record->pid), TEXT(record->jvm_id)})
/* clang-format on */

struct jfr {
    struct sink sink;
    struct stream *stream;
    struct jfr_file *file;
    struct arena arena;
};

static const char *joined(struct arena *arena, const char *before, const char *separator,
                          const char *next)
{
    return before ? arena_printf(arena, "%.2000s%s%s", before, separator, or_else(next, "?"))
                  : next;
}

/* CPU time is measured per pause. Several collections in one share it by their lengths. */
static void put_cpu_times(struct jfr *jfr, const struct record *record)
{
    const struct pause *pause = &record->pause;
    bool alone = pause->gc.count == 1;
    int64_t all_ns = 0;

    LIST_EACH (gc, pause->gc)
        add_known(&all_ns, gc->duration_ns);
    LIST_EACH (gc, pause->gc) {
        bool known = pause->cpu.user_ns != UNKNOWN && pause->cpu.system_ns != UNKNOWN &&
                     (alone || gc->duration_ns > 0);
        int64_t part = alone ? 1 : gc->duration_ns, whole = alone ? 1 : all_ns;

        ADD(GC_CPU_TIME, pause->duration_ns, 0, NUMBER(gc->id),
            NUMBER(known ? scaled(pause->cpu.user_ns, part, whole) : UNKNOWN),
            NUMBER(known ? scaled(pause->cpu.system_ns, part, whole) : UNKNOWN),
            NUMBER(alone ? pause->duration_ns : gc->duration_ns));
    }
}

static void put_verdict(struct jfr *jfr, const struct record *record)
{
    const struct pause *pause = &record->pause;
    const int64_t *parts = pause->breakdown;
    const char *stack = NULL, *notes = NULL;

    for (size_t i = 0; i < pause->verdict.culprit.kernel_stack.count && i < 64; i++)
        stack = joined(&jfr->arena, stack, " < ", pause->verdict.culprit.kernel_stack.items[i]);
    for (size_t i = 0; i < pause->verdict.notes.count && i < 64; i++)
        notes = joined(&jfr->arena, notes, "; ", pause->verdict.notes.items[i].text);
    ADD(VERDICT, 0, pause->duration_ns, NUMBER(pause->seq), TEXT(pause->operation),
        TEXT(cause_names[pause_cause(pause)]), {.share = pause->verdict.share},
        TEXT(culprit_line(&record->pause, record->pid, &jfr->arena)), TEXT(stack), TEXT(notes),
        NUMBER(pause->ttsp_ns), NUMBER(parts[PART_WORK]), NUMBER(parts[PART_STRAGGLER]),
        NUMBER(parts[PART_CPU_WAIT]), NUMBER(parts[PART_THROTTLED]), NUMBER(parts[PART_BLOCKED]),
        NUMBER(parts[PART_STOPPED]), NUMBER(parts[PART_OTHER]));
}

static void put_pause(struct jfr *jfr, const struct record *record)
{
    const struct pause *pause = &record->pause;
    int64_t begin_ns =
        least(most(pause->ttsp_ns, 0) + most(pause->safepoint.cleanup_ns, 0), pause->duration_ns);
    struct requester vm = {.tid = UNKNOWN, .thread = NULL};

    LIST_EACH (thread, pause->threads)
        if (thread->role == ROLE_VM)
            vm = (struct requester){.tid = thread->tid, .thread = thread->name};
    ADD(SAFEPOINT_BEGIN, 0, begin_ns, THREAD(vm.tid, vm.thread), NUMBER(pause->seq),
        NUMBER(pause->safepoint.threads_total), NUMBER(UNKNOWN));
    if (!same_text(pause->operation, "none"))
        ADD(VM_OPERATION, begin_ns, pause->duration_ns - begin_ns, THREAD(vm.tid, vm.thread),
            TEXT(pause->operation), NUMBER(true), NUMBER(pause->requester.tid != UNKNOWN),
            THREAD(pause->requester.tid, pause->requester.thread), NUMBER(pause->seq));
    put_cpu_times(jfr, record);
    put_verdict(jfr, record);
}

static void put_open_pause(struct jfr *jfr, const struct record *record)
{
    const struct open_pause *open = &record->open_pause;
    const struct pause *pause = &open->so_far;

    ADD(OPEN_PAUSE, 0, 0, NUMBER(pause->seq), TEXT(pause->operation), NUMBER(open->age_ns),
        TEXT(cause_names[pause_cause(pause)]), TEXT(culprit_line(pause, record->pid, &jfr->arena)),
        TEXT(open->ended_by == UNKNOWN ? NULL : pause_ending_names[open->ended_by]));
}

static void put_holdup(struct jfr *jfr, const struct record *record)
{
    const struct holdup *holdup = &record->holdup;

    ADD(HOLDUP, 0, holdup->span_ns,
        TEXT(holdup->kind == UNKNOWN ? NULL : holdup_kind_names[holdup->kind]),
        NUMBER(holdup->duration_ns), TEXT(holdup_line(holdup->kind, &holdup->blame, &jfr->arena)));
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct jfr *jfr = (struct jfr *)sink;
    const struct collection *collection = &record->collection;
    const struct handshake *handshake = &record->handshake;

    arena_reset(&jfr->arena);
    switch (record->type) {
    case RECORD_PAUSE:
        put_pause(jfr, record);
        break;
    case RECORD_COLLECTION:
        ADD(GARBAGE_COLLECTION, 0, collection->duration_ns, NUMBER(collection->gc_id),
            TEXT(collection->name), TEXT(collection->cause), NUMBER(collection->sum_of_pauses_ns),
            NUMBER(collection->longest_pause_ns));
        break;
    case RECORD_STALL:
        ADD(STALL, 0, record->stall.duration_ns, THREAD(record->stall.tid, record->stall.thread),
            TEXT(record->stall.kind), THREAD(record->stall.holder.tid, record->stall.holder.thread),
            TEXT(record->stall.file));
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(jfr, record);
        break;
    case RECORD_HOLDUP:
        put_holdup(jfr, record);
        break;
    case RECORD_HANDSHAKE:
        ADD(HANDSHAKE, 0, handshake->duration_ns,
            THREAD(handshake->requester.tid, handshake->requester.thread), TEXT(handshake->name),
            THREAD(handshake->slowest.tid, handshake->slowest.thread));
        break;
    case RECORD_LOST:
        ADD(LOST, 0, 0, NUMBER(record->lost.pauses), NUMBER(record->lost.threads),
            NUMBER(record->lost.gc_events), NUMBER(record->lost.evidence),
            NUMBER(record->lost.samples), NUMBER(record->lost.output_records));
        break;
    case RECORD_JVM:
        if (!record->jvm.is_update)
            ADD(JVM, 0, 0, TEXT(record->jvm.host), TEXT(record->jvm.name),
                TEXT(record->jvm.java_version), TEXT(record->jvm.collector));
        break;
    case RECORD_SUMMARY:
        LIST_EACH (finding, record->summary.findings)
            ADD(FINDING, 0, 0, TEXT(finding->code), NUMBER(finding->lost_ns), TEXT(finding->text),
                TEXT(finding->advice));
        break;
    case RECORD_HEADER:
    case RECORD_UNTRACEABLE:
    case RECORD_OPEN_STALL: /* its stall follows */
        break;
    }
}

static bool close_sink(struct sink *sink)
{
    struct jfr *jfr = (struct jfr *)sink;

    jfr_file_end(jfr->file);
    bool closed = stream_close(jfr->stream);

    arena_free(&jfr->arena);
    free(jfr);
    return closed;
}

struct sink *jfr_sink(struct stream *stream)
{
    struct jfr *jfr = must_alloc(sizeof(*jfr));

    *jfr = (struct jfr){.sink = {put_record, sink_has_no_buffer, close_sink},
                        .stream = stream,
                        .file = jfr_file_new(stream->file, types)};
    return &jfr->sink;
}
