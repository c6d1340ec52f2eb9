#include "format/perfetto/perfetto.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "format/perfetto/tracks.h"
#include "model/loss_words.h"

struct perfetto {
    struct sink sink;
    struct stream *stream;
    struct spool *spool;
    struct tracks *tracks;
    struct arena arena;
};

/* A record on its way to the trace. */
struct source {
    const struct record *record;
    struct row process;
    struct arena *arena;
};

/* What has no known length is an instant. */
static struct stamp stamp_of(int64_t at_ns, int64_t duration_ns)
{
    return (struct stamp){at_ns, at_ns + most(duration_ns, 0),
                          duration_ns == UNKNOWN ? STAMP_INSTANT : STAMP_SLICE};
}

static FILE *start_slice(struct row row, const char *name, struct stamp stamp)
{
    return start_event(row, stamp.kind == STAMP_SLICE ? 'X' : 'i', name, stamp);
}

static void put_slice(struct row row, const char *name, int64_t at_ns, int64_t duration_ns)
{
    if (duration_ns > 0)
        fputc('}', start_slice(row, name, stamp_of(at_ns, duration_ns)));
}

static void end_with_record(FILE *out, const struct record *record)
{
    fputs(",\"args\":", out);
    json_record(out, record);
    fputc('}', out);
}

static void put_counter(const struct source *source, const char *name, int64_t at_ns, int64_t bytes)
{
    if (bytes == UNKNOWN)
        return;
    FILE *out = start_event(source->process, 'C', name, stamp_of(at_ns, UNKNOWN));

    fputs(",\"args\":{\"bytes\":", out);
    json_number(out, bytes);
    fputs("}}", out);
}

static void put_thread(struct row process, const struct pause *pause, int64_t start_ns,
                       const struct thread *thread)
{
    struct row row = row_of(process, thread->tid, or_else(thread->name, "?"));
    FILE *out = start_slice(row, pause->operation, stamp_of(start_ns, pause->duration_ns));
    int64_t at_ns = 0;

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
            put_slice(row, state_names[change->state], start_ns + at_ns,
                      least(until_ns, pause->duration_ns) - at_ns);
        at_ns = most(at_ns, until_ns);
    }
}

static void put_heap(const struct source *source, const struct pause *pause, int64_t start_ns)
{
    const struct gc *last = pause_last_gc(pause);
    int64_t end_ns = start_ns + pause->duration_ns;

    put_counter(source, "Heap", start_ns, pause->gc.items[0].heap_before_bytes);
    put_counter(source, "Heap", end_ns, last->heap_after_bytes);
    put_counter(source, "Heap committed", end_ns, last->heap_committed_bytes);
    put_counter(source, "Old generation", end_ns, last->old_after_bytes);
    put_counter(source, "Humongous", end_ns, last->humongous_bytes);
    put_counter(source, "Metaspace", end_ns, last->metaspace_bytes);
}

static void put_pause(const struct source *source, const struct pause *pause)
{
    int64_t at_ns = dated_ns(source->process, source->record, pause->start_ns, 0);
    int64_t ttsp_ns = least(pause->ttsp_ns, pause->duration_ns);
    struct record without_threads = *source->record;

    if (at_ns == UNKNOWN)
        return;
    struct row row = row_of(source->process, 0, "Pauses");
    const char *name = arena_printf(source->arena, "%s: %s", or_else(pause->operation, "?"),
                                    cause_traits(pause->verdict.cause)->label);

    without_threads.pause.threads.count = 0;
    end_with_record(start_slice(row, name, stamp_of(at_ns, pause->duration_ns)), &without_threads);
    if (ttsp_ns != UNKNOWN) {
        put_slice(row, "reaching the safepoint", at_ns, ttsp_ns);
        put_slice(row, "at the safepoint", at_ns + ttsp_ns, pause->duration_ns - ttsp_ns);
    }
    put_slice(row, "release", at_ns + pause->duration_ns, pause->release_ns);
    LIST_EACH (thread, pause->threads)
        put_thread(source->process, pause, at_ns, thread);
    if (pause->gc.count)
        put_heap(source, pause, at_ns);
}

static struct row put_on_track(const struct source *source, const char *track, const char *name,
                               int64_t at_ns, int64_t duration_ns)
{
    struct stamp stamp = stamp_of(at_ns, duration_ns);

    if (at_ns == UNKNOWN)
        return source->process;
    struct row row = row_with_room(source->process, track, stamp);

    end_with_record(start_slice(row, name, stamp), source->record);
    return row;
}

static void put_phase(struct row row, const struct phase *phase, int64_t at_ns)
{
    FILE *out = start_slice(row, phase->name, stamp_of(at_ns, phase->duration_ns));

    fputs(",\"args\":{\"worker_cpu_ns\":", out);
    json_number(out, phase->worker_cpu_ns);
    fputs(",\"mutator_cpu_ns\":", out);
    json_number(out, phase->mutator_cpu_ns);
    fputs("}}", out);
}

/* A track for each kind, since ZGC's minor cycles overlap its major ones. */
static void put_cycle(const struct source *source, const struct collection *cycle)
{
    const char *name = or_else(cycle->name, "GC");
    int64_t at_ns = dated_ns(source->process, source->record, cycle->start_ns, 0);
    int64_t end_ns = at_ns + most(cycle->duration_ns, 0);

    if (at_ns == UNKNOWN)
        return;
    struct row row =
        put_on_track(source, arena_printf(source->arena, "%s cycles", name),
                     arena_printf(source->arena, "%s #%s", name, brief_count(cycle->gc_id).text),
                     at_ns, cycle->duration_ns);

    LIST_EACH (phase, cycle->phases)
        if (cycle->start_ns != UNKNOWN && phase->start_ns >= cycle->start_ns)
            put_phase(row, phase, at_ns + phase->start_ns - cycle->start_ns);
    put_counter(source, "Heap", at_ns, cycle->heap_before_bytes);
    put_counter(source, "Heap", end_ns, cycle->heap_after_bytes);
    put_counter(source, "Live", end_ns, cycle->live_bytes);
    put_counter(source, "Collection set", end_ns, cycle->evacuation.collection_set_bytes);
    put_counter(source, "Evacuated by workers", end_ns,
                cycle->evacuation.moved.workers.evacuated_bytes);
    put_counter(source, "Evacuated by mutators", end_ns,
                cycle->evacuation.moved.mutators.evacuated_bytes);
}

/*
 * Not on the thread's own track, where it could straddle the edge of a pause. A look at an open
 * one is a slice from its start, so it lies within the stall, if that follows.
 */
static void put_stall(const struct source *source, const struct stall *stall)
{
    bool is_open = source->record->type == RECORD_OPEN_STALL;

    put_on_track(source,
                 arena_printf(source->arena, "Stalls of %s: %s", brief_count(stall->tid).text,
                              or_else(stall->thread, "?")),
                 arena_printf(source->arena, "%s stall%s", or_else(stall->kind, "a"),
                              is_open ? ", so far" : still_going_on(stall->ended_by)),
                 dated_ns(source->process, source->record, stall->start_ns,
                          is_open ? most(stall->duration_ns, 0) : 0),
                 is_open ? stall->duration_ns : stall_span_ns(stall));
}

static void put_holdup(const struct source *source, const struct holdup *holdup)
{
    const char *label = holdup->kind == UNKNOWN ? "held up" : holdup_labels[holdup->kind];

    put_on_track(source, arena_printf(source->arena, "Outside pauses: %s", label),
                 arena_printf(source->arena, "%s for %s%s", label,
                              brief_ns(holdup->duration_ns).text,
                              still_going_on(holdup->blame.ended_by)),
                 dated_ns(source->process, source->record, holdup->start_ns, 0), holdup->span_ns);
}

static void put_handshake(const struct source *source, const struct handshake *handshake)
{
    put_on_track(source,
                 arena_printf(source->arena, "Handshakes of %s: %s",
                              brief_count(handshake->requester.tid).text,
                              or_else(handshake->requester.thread, "?")),
                 handshake->name, dated_ns(source->process, source->record, handshake->start_ns, 0),
                 handshake->duration_ns);
}

/* Each look is a slice from the pause's start, or else from attach, so they nest. */
static void put_open_pause(struct source source, const struct open_pause *open)
{
    bool has_age = open->age_ns != UNKNOWN;
    int64_t length_ns = has_age ? open->age_ns : open->traced_ns;
    struct record without_threads = *source.record;

    without_threads.open_pause.so_far.threads.count = 0;
    source.record = &without_threads;
    put_on_track(&source, "Open pauses",
                 arena_printf(source.arena, "%s: %s%s", or_else(open->so_far.operation, "?"),
                              why_so_far(open, source.arena), has_age ? "" : " (began earlier)"),
                 dated_ns(source.process, source.record, has_age ? open->so_far.start_ns : UNKNOWN,
                          most(length_ns, 0)),
                 length_ns);
}

/* A rotated recording repeats a `jvm` record with its first time, which may be months back. */
static FILE *start_instant(const struct source *source, const char *track, const char *name)
{
    struct stamp stamp = stamp_of(source->record->time_ns, UNKNOWN);

    if (source->record->type == RECORD_JVM || source->record->time_ns == UNKNOWN)
        stamp.kind = STAMP_BACKDATED;
    return start_slice(row_of(source->process, 0, track), name, stamp);
}

static void put_finding(const struct source *source, const struct told_finding *finding)
{
    FILE *out = start_instant(source, "Findings", finding->code);

    fputs(",\"args\":{\"lost_ns\":", out);
    json_number(out, finding->lost_ns);
    fputs(",\"text\":", out);
    json_text(out, finding->text);
    fputs(",\"advice\":", out);
    json_text(out, finding->advice);
    fputs(",\"first_time\":", out);
    json_text(out, finding->first_ns < 0 ? NULL : rfc3339(finding->first_ns).text);
    fputs(",\"last_time\":", out);
    json_text(out, finding->last_ns < 0 ? NULL : rfc3339(finding->last_ns).text);
    fputs("}}", out);
}

static void put_events(const struct source *source, const struct record *record)
{
    switch (record->type) {
    case RECORD_JVM:
        end_with_record(start_instant(source, "JVM", record->jvm.is_update ? "named" : "traced"),
                        record);
        break;
    case RECORD_PAUSE:
        put_pause(source, &record->pause);
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(*source, &record->open_pause);
        break;
    case RECORD_COLLECTION:
        if (collection_is_cycle(&record->collection))
            put_cycle(source, &record->collection);
        break;
    case RECORD_STALL:
    case RECORD_OPEN_STALL:
        put_stall(source, &record->stall);
        break;
    case RECORD_HOLDUP:
        put_holdup(source, &record->holdup);
        break;
    case RECORD_HANDSHAKE:
        put_handshake(source, &record->handshake);
        break;
    case RECORD_LOST:
        end_with_record(start_instant(source, "Lost", "LOST"), record);
        break;
    case RECORD_SUMMARY:
        LIST_EACH (finding, record->summary.findings)
            put_finding(source, finding);
        break;
    case RECORD_HEADER:
    case RECORD_UNTRACEABLE:
        break;
    }
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct perfetto *trace = (struct perfetto *)sink;

    if (record->type == RECORD_HEADER || record->type == RECORD_UNTRACEABLE)
        return;
    arena_reset(&trace->arena);
    put_events(&(struct source){record, process_of(trace->tracks, record), &trace->arena}, record);
}

static bool close_sink(struct sink *sink)
{
    struct perfetto *trace = (struct perfetto *)sink;

    tracks_end(trace->tracks);
    bool is_whole = spool_end(trace->spool, trace->stream->file);
    bool closed = stream_close(trace->stream);

    arena_free(&trace->arena);
    free(trace);
    return is_whole && closed;
}

struct sink *perfetto_sink(struct stream *stream)
{
    struct perfetto *trace = must_alloc(sizeof(*trace));

    *trace = (struct perfetto){.sink = {put_record, sink_has_no_buffer, close_sink},
                               .stream = stream,
                               .spool = spool_new()};
    trace->tracks = tracks_new(trace->spool);
    return &trace->sink;
}
