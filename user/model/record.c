#include "model/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "base/utf8.h"

const char *const record_type_names[] = {
#define RECORD(id, name, frames) #name,
#include "model/records.def"
    NULL};
const char *const state_names[] = {"on_cpu",  "runqueue", "throttled", "blocked",
                                   "stopped", "sleep",    NULL};
const char *const role_names[] = {"vm", "gc", "java", "compiler", "other", NULL};
const char *const gc_kind_names[] = {"minor", "full", "other", "none", NULL};
const char *const refusal_names[] = {"no_hooks",      "not_hotspot", "permission", "limit",
                                     "silent_probes", "error",       NULL};
const char *const java_thread_kind_names[] = {"platform", "carrier", NULL};
const char *const holdup_kind_names[] = {
#define HOLDUP(id, name, ...) name,
#include "model/holdups.def"
    NULL};
const char *const holdup_labels[] = {
#define HOLDUP(id, name, label) label,
#include "model/holdups.def"
    NULL};
const char *const finding_names[] = {
#define FINDING(id, code, ...) code,
#include "model/findings.def"
    NULL};
const char *const stop_manner_names[] = {"signal", "debugger", "freezer", NULL};
const char *const stall_kind_names[] = {"allocation", "relocation", "jni_critical", "pacing",
                                        "handshake",  "log",        "release",      NULL};
const char *const pause_phase_names[] = {"reaching", "operation", "release", NULL};
const char *const pause_ending_names[] = {"jvm_exit", "trace_end", "release", NULL};

const struct jvm_sizes unknown_sizes = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                        UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
const struct gc unknown_gc = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                              UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                              UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NULL};
const struct evacuation unknown_evacuation = {UNKNOWN, {{UNKNOWN, UNKNOWN}, {UNKNOWN, UNKNOWN}}};
const struct named_thread no_thread = {.tid = UNKNOWN};
const struct found_pause not_paused = {.age_ns = UNKNOWN, .phase = UNKNOWN};
const struct culprit no_culprit = {.tid = UNKNOWN,
                                   .pid = UNKNOWN,
                                   .quota_us = UNKNOWN,
                                   .period_us = UNKNOWN,
                                   .limit_bytes = UNKNOWN,
                                   .java.thread_kind = UNKNOWN};
const struct requester no_requester = {
    .tid = UNKNOWN, .java.thread_kind = UNKNOWN, .client.pid = UNKNOWN};

bool sink_has_no_buffer(struct sink *sink)
{
    (void)sink;
    return true;
}

bool record_frames(const struct record *record)
{
    static const bool frames[] = {
#define RECORD(id, name, frames) frames,
#include "model/records.def"
    };

    return frames[record->type];
}

void lost_add(struct lost *sum, const struct lost *more)
{
    sum->pauses += more->pauses;
    sum->threads += more->threads;
    sum->timeline_events += more->timeline_events;
    sum->gc_events += more->gc_events;
    sum->evidence += more->evidence;
    sum->samples += more->samples;
    sum->output_records += more->output_records;
    sum->history_records += more->history_records;
}

bool lost_anything(const struct lost *lost)
{
    return memcmp(lost, &(struct lost){0}, sizeof(*lost)) != 0;
}

bool jvm_has_flag(const struct jvm_info *jvm, const char *name)
{
    LIST_EACH (flag, jvm->flags)
        if (same_text(*flag, name))
            return true;
    return false;
}

long jvm_release(const struct jvm_info *jvm)
{
    const char *version = jvm->java_version;

    return version ? strtol(version + (starts_with(version, "1.") ? 2 : 0), NULL, 10) : 0;
}

bool jvm_is_untested(const struct jvm_info *jvm)
{
    return jvm_release(jvm) > NEWEST_TESTED_RELEASE;
}

bool pause_passes(const struct pause *pause, int64_t min_ns)
{
    int64_t total_ns = pause->duration_ns;

    add_known(&total_ns, pause->release_ns);
    return total_ns >= min_ns;
}

enum gc_kind pause_kind(const struct pause *pause)
{
    enum gc_kind kind = pause->gc.count ? GC_OTHER : GC_NONE;

    LIST_EACH (gc, pause->gc) {
        if (gc->kind == GC_FULL)
            return GC_FULL;
        if (gc->kind == GC_MINOR)
            kind = GC_MINOR;
    }
    return kind;
}

bool pause_is_explicit_gc(const struct pause *pause)
{
    return same_text(pause_last_gc(pause)->cause, "System.gc()");
}

enum cause pause_cause(const struct pause *pause)
{
    return pause->verdict.cause == UNKNOWN ? CAUSE_UNKNOWN : (enum cause)pause->verdict.cause;
}

enum part largest_part(const struct pause *pause)
{
    enum part largest = PART_WORK;

    for (enum part part = 0; part < PARTS; part++)
        if (pause->breakdown[part] > pause->breakdown[largest])
            largest = part;
    return largest;
}

/* Stolen time is not a part of the breakdown: it lies within the work, or between its turns. */
int64_t pause_cause_ns(const struct pause *pause)
{
    const struct cpu_use *cpu = &pause->cpu;
    int64_t part_ns = pause->breakdown[largest_part(pause)];

    if (pause_cause(pause) != CAUSE_CPU_STEAL || part_ns == UNKNOWN || cpu->steal_ns <= 0 ||
        largest_part(pause) != PART_WORK)
        return part_ns;
    return scaled(part_ns, cpu->steal_ns, most(cpu->on_cpu_ns, cpu->steal_ns));
}

bool pause_is_mostly_cleanup(const struct pause *pause)
{
    return pause->safepoint.cleanup_ns >= MS &&
           pause->safepoint.cleanup_ns > pause->duration_ns / 2;
}

const struct cleanup_task *pause_chief_task(const struct pause *pause)
{
    const struct cleanup_task *longest = NULL;

    LIST_EACH (task, pause->safepoint.cleanup_tasks)
        if (task->name && (!longest || task->duration_ns > longest->duration_ns))
            longest = task;
    return longest && longest->duration_ns >= pause->safepoint.cleanup_ns / 2 ? longest : NULL;
}

bool pause_has_note(const struct pause *pause, const char *code)
{
    LIST_EACH (note, pause->verdict.notes)
        if (same_text(note->code, code))
            return true;
    return false;
}

const struct gc *pause_last_gc(const struct pause *pause)
{
    return pause->gc.count ? &pause->gc.items[pause->gc.count - 1] : &unknown_gc;
}

bool pause_failed_evacuation(const struct pause *pause)
{
    LIST_EACH (gc, pause->gc)
        if (gc->evacuation_failed == true)
            return true;
    return false;
}

int64_t stall_span_ns(const struct stall *stall)
{
    return most(stall->span_ns, stall->duration_ns);
}

/* Every JVM leaves its last, short safepoint unfinished. */
bool summary_may_end_stuck(const struct summary *summary)
{
    return summary->time_lost_ns == UNKNOWN && summary->unfinished_pause_ns >= SECOND;
}

/* Did it run beside the application, rather than inside one pause? */
bool collection_is_cycle(const struct collection *collection)
{
    return collection->pauses != 1 || collection->duration_ns > collection->sum_of_pauses_ns;
}

int name_index(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (same_text(names[i], name))
            return i;
    return UNKNOWN;
}

const char *name_by_index(const char *const *names, int index)
{
    return index == UNKNOWN ? NULL : names[index];
}
