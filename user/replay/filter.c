#include "replay/filter.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/log.h"
#include "base/units.h"
#include "base/utf8.h"
#include "model/copy.h"
#include "model/place.h"
#include "model/totals.h"
#include "replay/window.h"

#define MAX_OPEN_JVMS 16384
#define REMEMBERED_SPANS 256
#define REMEMBERED_IDS 64 /* of collections under way that have had a long pause */

/* Where a record lies in time, and which thread's, collection's or kind it is. */
struct span {
    int64_t start_ns, end_ns, subject;
    size_t source;
    enum record_type type;
};

/* One JVM, from its first record to its summary. */
struct replayed {
    struct record *about; /* its `jvm` record, or as much of one as the others tell */
    struct totals *totals;
    int recordings; /* that have it attached just now */
    bool overlapped, cut, has_exited;
    int64_t from_ns, until_ns;
    size_t source;       /* of its `jvm` record */
    struct span *recent; /* a ring, only when files are merged */
    size_t spans_seen;
    int64_t long_ids[REMEMBERED_IDS], long_pause_ns;
    size_t long_id_count;
    struct arena arena;
    UT_hash_handle hh;
};

struct filter {
    struct filter_options options;
    struct sink *output;
    struct replayed *jvms;
    int64_t recorded_min_ns, header_ns, duplicates;
    int64_t first_ns, last_ns;   /* of all that was read; the last is 0 until a time is known */
    bool header_is_from_history; /* its JVMs are older than it, though it continues no file */
    bool failed, matched, recomputed;
};

struct filter *filter_new(const struct filter_options *options, struct sink *output)
{
    struct filter *filter = must_alloc(sizeof(*filter));

    *filter = (struct filter){.options = *options, .output = output, .first_ns = INT64_MAX};
    return filter;
}

static struct replayed *replayed_of(struct filter *filter, const struct record *record)
{
    const char *id = or_else(record->jvm_id, "");
    struct replayed *replayed;

    HASH_FIND_STR(filter->jvms, id, replayed);
    if (replayed || HASH_COUNT(filter->jvms) == MAX_OPEN_JVMS)
        return replayed;
    replayed = must_alloc(sizeof(*replayed));
    *replayed =
        (struct replayed){.totals = totals_new(), .from_ns = UNKNOWN, .long_pause_ns = UNKNOWN};
    id = arena_copy(&replayed->arena, id);
    struct record about = jvm_as_told_by(record);

    replayed->about = record_copy(&about, NULL);
    HASH_ADD_KEYPTR(hh, filter->jvms, id, strlen(id), replayed);
    return replayed;
}

static void forget(struct filter *filter, struct replayed *replayed)
{
    HASH_DEL(filter->jvms, replayed);
    totals_free(replayed->totals);
    free(replayed->about);
    arena_free(&replayed->arena);
    free(replayed);
}

static void summarise(struct filter *filter, struct replayed *replayed)
{
    int64_t until_ns = least(replayed->until_ns, filter->options.until_ns);
    int64_t from_ns = most(replayed->from_ns, filter->options.since_ns);
    struct record record = {.type = RECORD_SUMMARY,
                            .jvm_id = replayed->about->jvm_id,
                            .pid = replayed->about->pid,
                            .time_ns = until_ns ? until_ns : UNKNOWN,
                            .owner = owner_of(&replayed->about->jvm)};

    record.summary = totals_summarise(
        replayed->totals, replayed->about,
        replayed->from_ns == UNKNOWN ? UNKNOWN : most(until_ns - from_ns, 0), &replayed->arena);
    record.summary.ended_by = replayed->has_exited ? ENDED_BY_EXIT : UNKNOWN;
    record.summary.recomputed = filter->recomputed = true;
    filter->output->put(filter->output, &record);
}

static bool in_window(const struct filter *filter, int64_t time_ns)
{
    return most(time_ns, 0) >= filter->options.since_ns && time_ns <= filter->options.until_ns;
}

/* A summary with no heap maximum was recorded before findings existed, so they are added here. */
static void put_recorded_summary(struct filter *filter, struct replayed *replayed,
                                 struct record record)
{
    if (record.summary.heap.max_bytes == UNKNOWN && !record.summary.findings.count)
        totals_complete(replayed->totals, &record.summary, replayed->about, &replayed->arena);
    filter->output->put(filter->output, &record);
}

static void put_summary(struct filter *filter, struct replayed *replayed,
                        const struct record *record)
{
    replayed->has_exited |=
        record->summary.ended_by == ENDED_BY_EXIT && in_window(filter, record->time_ns);
    if (--replayed->recordings > 0)
        return;
    if (replayed->overlapped || replayed->cut || !in_window(filter, record->time_ns) ||
        !in_window(filter, record->time_ns - most(record->summary.traced_ns, 0)))
        summarise(filter, replayed);
    else
        put_recorded_summary(filter, replayed, *record);
    forget(filter, replayed);
}

static struct span span_of(const struct record *record, size_t source)
{
    struct span span = {.start_ns = UNKNOWN};

    switch (record->type) {
    case RECORD_PAUSE:
        span =
            (struct span){.start_ns = record->pause.start_ns, .end_ns = record->pause.duration_ns};
        break;
    case RECORD_STALL:
        span = (struct span){.start_ns = record->stall.start_ns,
                             .end_ns = stall_span_ns(&record->stall),
                             .subject = record->stall.tid};
        break;
    case RECORD_HOLDUP:
        span = (struct span){.start_ns = record->holdup.start_ns,
                             .end_ns = record->holdup.span_ns,
                             .subject = record->holdup.kind};
        break;
    case RECORD_HANDSHAKE:
        span = (struct span){.start_ns = record->handshake.start_ns,
                             .end_ns = record->handshake.duration_ns,
                             .subject = record->handshake.requester.tid};
        break;
    case RECORD_COLLECTION:
        span = (struct span){.start_ns = record->collection.start_ns,
                             .end_ns = record->collection.duration_ns,
                             .subject = record->collection.gc_id};
        break;
    case RECORD_OPEN_PAUSE: /* these two are looks at a moment, and a later one replaces them */
    case RECORD_OPEN_STALL:
    case RECORD_HEADER:
    case RECORD_JVM:
    case RECORD_UNTRACEABLE:
    case RECORD_LOST:
    case RECORD_SUMMARY:
        break;
    }
    span.end_ns = span.start_ns + most(span.end_ns, 0);
    span.source = source;
    span.type = record->type;
    return span;
}

/*
 * Two tracers stamp one pause a little differently, but two pauses never overlap. Cycles and
 * stalls are recorded when they end, so a twin need not be the record just before.
 */
static bool is_duplicate(struct replayed *replayed, const struct record *record, size_t source)
{
    struct span span = span_of(record, source);

    if (span.start_ns == UNKNOWN)
        return false;
    if (!replayed->recent)
        replayed->recent = arena_alloc(&replayed->arena, REMEMBERED_SPANS * sizeof(span));
    for (size_t i = 0; i < replayed->spans_seen && i < REMEMBERED_SPANS; i++) {
        const struct span *seen = &replayed->recent[i];

        if (seen->source != source && seen->type == span.type && seen->subject == span.subject &&
            span.start_ns < seen->end_ns && seen->start_ns < span.end_ns)
            return true;
    }
    replayed->recent[replayed->spans_seen++ % REMEMBERED_SPANS] = span;
    return false;
}

/* Removes it if it is there. */
static bool take_long_id(struct replayed *replayed, int64_t id)
{
    for (size_t i = 0; i < replayed->long_id_count; i++) {
        if (replayed->long_ids[i] == id) {
            memmove(&replayed->long_ids[i], &replayed->long_ids[i + 1],
                    (--replayed->long_id_count - i) * sizeof(int64_t));
            return true;
        }
    }
    return false;
}

static bool is_long_enough(struct replayed *replayed, const struct record *record, int64_t min_ns)
{
    if (record->type == RECORD_STALL)
        return record->stall.duration_ns == UNKNOWN || record->stall.duration_ns >= min_ns;
    if (record->type == RECORD_HOLDUP)
        return most(record->holdup.duration_ns, record->holdup.so_far_ns) >= min_ns;
    if (record->type == RECORD_HANDSHAKE)
        return record->handshake.duration_ns >= min_ns;
    if (record->type == RECORD_COLLECTION && record->collection.gc_id != UNKNOWN)
        return take_long_id(replayed, record->collection.gc_id) ||
               record->collection.longest_pause_ns >= min_ns;
    if (record->type == RECORD_COLLECTION)
        return replayed->long_pause_ns > record->collection.start_ns;
    if (record->type != RECORD_PAUSE)
        return true;
    if (!pause_passes(&record->pause, min_ns))
        return false;
    LIST_EACH (gc, record->pause.gc) {
        replayed->long_pause_ns = record->pause.start_ns + record->pause.duration_ns;
        if (!take_long_id(replayed, gc->id) && replayed->long_id_count == REMEMBERED_IDS)
            take_long_id(replayed, replayed->long_ids[0]);
        replayed->long_ids[replayed->long_id_count++] = gc->id;
    }
    return true;
}

static void put_event(struct filter *filter, struct replayed *replayed, const struct record *record,
                      size_t source)
{
    struct record part = *record;
    bool is_inside = in_window(filter, record->time_ns);
    bool counts = cut_to_window(&part, filter->options.since_ns, filter->options.until_ns);

    replayed->cut |= !is_inside;
    if (!is_inside && !counts)
        return;
    if (filter->options.merges && is_duplicate(replayed, record, source)) {
        filter->duplicates += record->type == RECORD_PAUSE;
        return;
    }
    totals_add(replayed->totals, &part, &replayed->about->jvm);
    if (is_inside && record->type == RECORD_PAUSE)
        record = &part; /* it is whole, and now has its finding */
    if ((is_inside || filter->options.gives_edges) &&
        (!filter->options.min_ns || is_long_enough(replayed, record, filter->options.min_ns)))
        filter->output->put(filter->output, record);
}

/* Only the names: in a merge, the rest may be another tracer's. */
static void update_jvm(struct filter *filter, struct replayed *replayed,
                       const struct record *record)
{
    struct record update = *record;

    update.jvm.is_update = true;
    if (names_add(&replayed->about->jvm.place.names, &record->jvm.place.names, &replayed->arena))
        filter->output->put(filter->output, &update);
}

static void put_jvm(struct filter *filter, struct replayed *replayed, const struct record *record,
                    size_t source)
{
    /* A file that took over from a rotated one repeats the JVMs that were being traced. */
    bool continues = !filter->header_is_from_history && record->time_ns < filter->header_ns &&
                     record->time_ns == replayed->about->time_ns;

    if (replayed->recordings > 0 && (continues || record->jvm.is_update)) {
        update_jvm(filter, replayed, record);
        return;
    }
    /* Within one file, the earlier recording was cut off before its summary. */
    if (replayed->recordings > 0 && replayed->source == source) {
        if (filter->options.adds_summaries)
            summarise(filter, replayed);
        forget(filter, replayed);
        replayed = replayed_of(filter, record);
    }
    replayed->source = source;
    if (replayed->recordings++ > 0) {
        replayed->overlapped = true;
        update_jvm(filter, replayed, record);
        return;
    }
    free(replayed->about);
    replayed->about = record_copy(record, NULL);
    replayed->until_ns = replayed->from_ns =
        record->time_ns == UNKNOWN ? UNKNOWN : most(record->time_ns, filter->header_ns);
    filter->output->put(filter->output, record);
}

static bool has_wanted_pid(const struct filter *filter, const struct record *record)
{
    for (size_t i = 0; i < filter->options.pid_count; i++)
        if (filter->options.pids[i] == record->pid)
            return true;
    return !filter->options.pid_count;
}

void filter_put(struct filter *filter, const struct record *record, size_t source)
{
    struct span span = span_of(record, source);
    int64_t end_ns = record->time_ns + span.end_ns - span.start_ns;

    if (record->time_ns != UNKNOWN) {
        filter->first_ns = least(filter->first_ns, record->time_ns);
        filter->last_ns = most(filter->last_ns, end_ns);
    }
    if (record->type == RECORD_HEADER) {
        struct record header = *record;

        filter->recorded_min_ns = most(filter->recorded_min_ns, record->header.min_ns);
        filter->header_ns = record->time_ns;
        filter->header_is_from_history = record->header.history_ns != UNKNOWN;
        header.header.min_ns = most(record->header.min_ns, filter->options.min_ns);
        filter->output->put(filter->output, &header);
        return;
    }
    if (!has_wanted_pid(filter, record))
        return;
    struct replayed *replayed = replayed_of(filter, record);

    filter->matched = true;
    if (!replayed) {
        if (!filter->failed)
            complain("more than %d JVMs are open at once; the rest are left out", MAX_OPEN_JVMS);
        filter->failed = true;
    } else if (record->type == RECORD_JVM) {
        put_jvm(filter, replayed, record, source);
    } else if (record->type == RECORD_UNTRACEABLE) {
        filter->output->put(filter->output, record);
        if (--replayed->recordings <= 0)
            forget(filter, replayed);
    } else {
        if (record->type != RECORD_LOST) /* that may be noticed after the trace has ended */
            replayed->until_ns = most(replayed->until_ns, end_ns);
        if (record->type == RECORD_SUMMARY)
            put_summary(filter, replayed, record);
        else
            put_event(filter, replayed, record, source);
    }
}

bool filter_end(struct filter *filter)
{
    while (filter->jvms) {
        if (filter->options.adds_summaries)
            summarise(filter, filter->jvms); /* NOLINT(*.Malloc): uthash moves the head on */
        forget(filter, filter->jvms);        /* NOLINT(*.Malloc) */
    }
    if (filter->duplicates)
        complain("%" PRId64 " pauses are in more than one recording, and count once",
                 filter->duplicates);
    if (filter->recomputed && filter->recorded_min_ns)
        complain("the recording has no pauses under %s, so a recomputed summary lacks them",
                 brief_ns(filter->recorded_min_ns).text);
    /* Or "no pauses" would read as a clean bill of health. */
    if (filter->last_ns &&
        (filter->options.since_ns > filter->last_ns || filter->options.until_ns < filter->first_ns))
        complain("the recording runs from %.19sZ to %.19sZ, and has nothing in that stretch; "
                 "check the date and the time zone",
                 rfc3339(filter->first_ns).text, rfc3339(filter->last_ns).text);
    if (filter->options.pid_count && !filter->matched)
        complain("no JVM in the recording has that PID; leave out --pid to see them all");
    bool sound = !filter->failed && (filter->matched || !filter->options.pid_count);

    free(filter);
    return sound;
}
