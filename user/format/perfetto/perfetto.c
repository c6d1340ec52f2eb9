#include "format/perfetto/perfetto.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "model/loss_words.h"

/* Past any real id: for tracks that are no thread, and for a PID that two JVMs share. */
#define FIRST_MADE_UP_ID 5000000
#define KEY_BYTES 256

/* A process or a thread of the trace. */
struct track {
    char *key;
    int64_t id;
    int64_t offset_ns; /* a process's: from its host's clock to the trace's */
    bool has_offset;
    UT_hash_handle hh;
};

struct perfetto {
    struct sink sink;
    struct stream *stream;
    FILE *out;
    struct track *tracks;
    struct arena keys, scratch;
    int64_t next_id, boot_ns; /* the trace's clock is the first host's CLOCK_MONOTONIC */
    bool has_boot, has_events;
};

/* Where slices go. */
struct row {
    struct perfetto *trace;
    int64_t pid, tid, offset_ns;
};

static struct track *find_track(struct perfetto *trace, const char *key, bool *is_new)
{
    struct track *track;

    HASH_FIND_STR(trace->tracks, key, track);
    *is_new = !track;
    if (!track) {
        track = arena_alloc(&trace->keys, sizeof(*track));
        track->key = arena_copy(&trace->keys, key);
        HASH_ADD_KEYPTR(hh, trace->tracks, track->key, strlen(track->key), track);
    }
    return track;
}

static void start_event(struct row row, char phase, const char *name)
{
    FILE *out = row.trace->out;

    fprintf(out, "%s{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":",
            row.trace->has_events ? ",\n" : "", phase, row.pid, row.tid);
    json_text(out, or_else(name, "unknown"));
    row.trace->has_events = true;
}

static void put_microseconds(FILE *out, const char *key, int64_t ns)
{
    fprintf(out, ",\"%s\":%s%" PRId64 ".%03" PRId64, key, ns < 0 ? "-" : "", labs(ns) / US,
            labs(ns) % US);
}

static void name_track(struct row row, const char *kind, const char *name)
{
    start_event(row, 'M', kind);
    fputs(",\"args\":{\"name\":", row.trace->out);
    json_text(row.trace->out, name);
    fputs("}}", row.trace->out);
}

static struct row process_of(struct perfetto *trace, const struct record *record, int64_t start_ns)
{
    struct arena *arena = &trace->scratch;
    bool is_new, pid_is_free;
    struct track *track =
        find_track(trace, arena_printf(arena, "jvm %s", or_else(record->jvm_id, "")), &is_new);

    if (is_new) {
        const struct jvm_info *jvm = record->type == RECORD_JVM ? &record->jvm : NULL;

        find_track(trace, arena_printf(arena, "pid %" PRId64, record->pid), &pid_is_free);
        track->id = pid_is_free && record->pid > 0 ? record->pid : trace->next_id++;
        name_track((struct row){trace, track->id, 0, 0}, "process_name",
                   arena_printf(arena, "%s (PID %s on %s)", or_else(jvm ? jvm->name : NULL, "JVM"),
                                brief_count(record->pid).text,
                                or_else(jvm ? jvm->host : NULL, "?")));
    }
    /* Fixed once, so that a step of the wall clock cannot make slices overlap. */
    if (!track->has_offset && start_ns != UNKNOWN && record->time_ns != UNKNOWN) {
        if (!trace->has_boot)
            trace->boot_ns = record->time_ns - start_ns;
        trace->has_boot = track->has_offset = true;
        track->offset_ns = record->time_ns - start_ns - trace->boot_ns;
    }
    return (struct row){trace, track->id, 0, track->offset_ns};
}

/* With no `tid`, the name alone tells the track. */
static struct row row_of(struct row process, int64_t tid, const char *name)
{
    char key[KEY_BYTES];
    bool is_new;

    snprintf(key, sizeof(key), "%" PRId64 " %" PRId64 " %s", process.pid, tid, tid > 0 ? "" : name);
    struct track *track =
        find_track(process.trace, arena_copy(&process.trace->scratch, key), &is_new);

    if (is_new)
        track->id = tid > 0 && process.pid < FIRST_MADE_UP_ID ? tid : process.trace->next_id++;
    process.tid = track->id;
    if (is_new)
        name_track(process, "thread_name", name);
    return process;
}

/* Leaves the event open. */
static void start_slice(struct row row, const char *name, int64_t start_ns, int64_t duration_ns)
{
    start_event(row, 'X', name);
    put_microseconds(row.trace->out, "ts", start_ns + row.offset_ns);
    put_microseconds(row.trace->out, "dur", most(duration_ns, 0));
}

static void put_slice(struct row row, const char *name, int64_t start_ns, int64_t duration_ns)
{
    if (duration_ns > 0) {
        start_slice(row, name, start_ns, duration_ns);
        fputc('}', row.trace->out);
    }
}

static void end_with_record(FILE *out, const struct record *record)
{
    fputs(",\"args\":", out);
    json_record(out, record);
    fputc('}', out);
}

static void put_thread(struct row process, const struct pause *pause, const struct thread *thread)
{
    struct row row = row_of(process, thread->tid, or_else(thread->name, "?"));
    FILE *out = process.trace->out;
    int64_t at_ns = 0;

    start_slice(row, pause->operation, pause->start_ns, pause->duration_ns);
    for (int state = 0; state < THREAD_STATES; state++) {
        fprintf(out, "%s\"%s_ns\":", state ? "," : ",\"args\":{", state_names[state]);
        json_number(out, thread->ns[state]);
    }
    fputs("}}", out);
    for (size_t i = 0; i < thread->timeline.count; i++) {
        const struct change *change = &thread->timeline.items[i];
        int64_t until_ns = i + 1 < thread->timeline.count ? change[1].at_ns : pause->duration_ns;

        at_ns = most(at_ns, change->at_ns);
        if (change->state != SLEEP)
            put_slice(row, state_names[change->state], pause->start_ns + at_ns,
                      least(until_ns, pause->duration_ns) - at_ns);
        at_ns = most(at_ns, until_ns);
    }
}

static void put_heap(struct row process, int64_t at_ns, int64_t bytes)
{
    if (bytes == UNKNOWN)
        return;
    start_event(process, 'C', "Heap");
    put_microseconds(process.trace->out, "ts", at_ns + process.offset_ns);
    fprintf(process.trace->out, ",\"args\":{\"bytes\":%" PRId64 "}}", bytes);
}

static void put_pause(struct perfetto *trace, const struct record *record)
{
    const struct pause *pause = &record->pause;
    struct row process = process_of(trace, record, pause->start_ns);
    struct row row = row_of(process, 0, "Pauses");
    int64_t ttsp_ns = least(pause->ttsp_ns, pause->duration_ns);
    struct record without_threads = *record;

    without_threads.pause.threads.count = 0;
    start_slice(row,
                arena_printf(&trace->scratch, "%s: %s", or_else(pause->operation, "?"),
                             cause_traits(pause->verdict.cause)->label),
                pause->start_ns, pause->duration_ns);
    end_with_record(trace->out, &without_threads);
    if (ttsp_ns != UNKNOWN) {
        put_slice(row, "reaching the safepoint", pause->start_ns, ttsp_ns);
        put_slice(row, "at the safepoint", pause->start_ns + ttsp_ns, pause->duration_ns - ttsp_ns);
    }
    put_slice(row, "release", pause->start_ns + pause->duration_ns, pause->release_ns);
    LIST_EACH (thread, pause->threads)
        put_thread(process, pause, thread);
    if (pause->gc.count) {
        put_heap(process, pause->start_ns, pause->gc.items[0].heap_before_bytes);
        put_heap(process, pause->start_ns + pause->duration_ns,
                 pause->gc.items[pause->gc.count - 1].heap_after_bytes);
    }
}

/* A track for each kind, since ZGC's minor cycles overlap its major ones. */
static void put_cycle(struct perfetto *trace, const struct record *record)
{
    const struct collection *cycle = &record->collection;
    const char *name = or_else(cycle->name, "GC");
    struct row row = row_of(process_of(trace, record, cycle->start_ns), 0,
                            arena_printf(&trace->scratch, "%s cycles", name));

    start_slice(row, arena_printf(&trace->scratch, "%s #%s", name, brief_count(cycle->gc_id).text),
                cycle->start_ns, cycle->duration_ns);
    end_with_record(trace->out, record);
    LIST_EACH (phase, cycle->phases)
        if (phase->start_ns != UNKNOWN)
            put_slice(row, phase->name, phase->start_ns, phase->duration_ns);
}

static void put_on_track(struct perfetto *trace, const struct record *record, const char *track,
                         const char *name, int64_t start_ns, int64_t duration_ns)
{
    if (start_ns == UNKNOWN)
        return;
    start_slice(row_of(process_of(trace, record, start_ns), 0, track), name, start_ns, duration_ns);
    end_with_record(trace->out, record);
}

/* Not on the thread's own track, where it could straddle the edge of a pause. */
static void put_stall(struct perfetto *trace, const struct record *record)
{
    const struct stall *stall = &record->stall;
    const char *name = arena_printf(&trace->scratch, "Stalls of %s: %s",
                                    brief_count(stall->tid).text, or_else(stall->thread, "?"));

    put_on_track(trace, record, name,
                 arena_printf(&trace->scratch, "%s stall", or_else(stall->kind, "a")),
                 stall->start_ns, stall_span_ns(stall));
}

static void put_holdup(struct perfetto *trace, const struct record *record)
{
    const struct holdup *holdup = &record->holdup;
    const char *label = holdup->kind == UNKNOWN ? "held up" : holdup_labels[holdup->kind];

    put_on_track(
        trace, record, arena_printf(&trace->scratch, "Outside pauses: %s", label),
        arena_printf(&trace->scratch, "%s for %s", label, brief_ns(holdup->duration_ns).text),
        holdup->start_ns, holdup->span_ns);
}

static void put_handshake(struct perfetto *trace, const struct record *record)
{
    const struct handshake *handshake = &record->handshake;

    put_on_track(trace, record,
                 arena_printf(&trace->scratch, "Handshakes of %s: %s",
                              brief_count(handshake->requester.tid).text,
                              or_else(handshake->requester.thread, "?")),
                 handshake->name, handshake->start_ns, handshake->duration_ns);
}

/* Each look is a slice from the pause's begin, so they nest. */
static void put_open_pause(struct perfetto *trace, const struct record *record)
{
    const struct open_pause *open = &record->open_pause;
    struct record without_threads = *record;

    without_threads.open_pause.so_far.threads.count = 0;
    if (open->age_ns == UNKNOWN || open->so_far.start_ns == UNKNOWN)
        return;
    process_of(trace, record, open->so_far.start_ns + open->age_ns);
    put_on_track(trace, &without_threads, "Open pauses",
                 arena_printf(&trace->scratch, "%s: %s", or_else(open->so_far.operation, "?"),
                              why_so_far(open, &trace->scratch)),
                 open->so_far.start_ns, open->age_ns);
}

static void start_instant(struct perfetto *trace, const struct record *record, const char *track,
                          const char *name)
{
    start_event(row_of(process_of(trace, record, UNKNOWN), 0, track), 'i', name);
    put_microseconds(trace->out, "ts",
                     trace->has_boot && record->time_ns >= 0 ? record->time_ns - trace->boot_ns
                                                             : 0);
}

static void put_lost(struct perfetto *trace, const struct record *record)
{
    start_instant(trace, record, "Lost", "LOST");
    end_with_record(trace->out, record);
}

static void put_findings(struct perfetto *trace, const struct record *record)
{
    LIST_EACH (finding, record->summary.findings) {
        start_instant(trace, record, "Findings", finding->code);
        fputs(",\"args\":{\"lost_ns\":", trace->out);
        json_number(trace->out, finding->lost_ns);
        fputs(",\"text\":", trace->out);
        json_text(trace->out, finding->text);
        fputs(",\"advice\":", trace->out);
        json_text(trace->out, finding->advice);
        fputs("}}", trace->out);
    }
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct perfetto *trace = (struct perfetto *)sink;

    arena_reset(&trace->scratch);
    switch (record->type) {
    case RECORD_JVM:
        process_of(trace, record, UNKNOWN);
        break;
    case RECORD_PAUSE:
        if (record->pause.start_ns != UNKNOWN)
            put_pause(trace, record);
        break;
    case RECORD_COLLECTION:
        if (record->collection.start_ns != UNKNOWN && collection_is_cycle(&record->collection))
            put_cycle(trace, record);
        break;
    case RECORD_STALL:
        put_stall(trace, record);
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(trace, record);
        break;
    case RECORD_HOLDUP:
        put_holdup(trace, record);
        break;
    case RECORD_HANDSHAKE:
        put_handshake(trace, record);
        break;
    case RECORD_LOST:
        put_lost(trace, record);
        break;
    case RECORD_SUMMARY:
        put_findings(trace, record);
        break;
    case RECORD_HEADER:
    case RECORD_UNTRACEABLE:
    case RECORD_OPEN_STALL: /* its stall follows */
        break;
    }
}

static bool close_sink(struct sink *sink)
{
    struct perfetto *trace = (struct perfetto *)sink;

    fputs("\n]}\n", trace->out);
    bool closed = stream_close(trace->stream);

    HASH_CLEAR(hh, trace->tracks);
    arena_free(&trace->keys);
    arena_free(&trace->scratch);
    free(trace);
    return closed;
}

struct sink *perfetto_sink(struct stream *stream)
{
    struct perfetto *trace = must_alloc(sizeof(*trace));

    *trace = (struct perfetto){.sink = {put_record, sink_has_no_buffer, close_sink},
                               .stream = stream,
                               .out = stream->file,
                               .next_id = FIRST_MADE_UP_ID};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", trace->out);
    return &trace->sink;
}
