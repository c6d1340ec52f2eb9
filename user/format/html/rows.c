#include "format/html/rows.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "model/advice.h"
#include "model/advice_by_cause.h"
#include "model/culprit_line.h"
#include "model/loss_words.h"
#include "model/purpose.h"

static void put_key(const struct row *row, const char *key)
{
    fputs_unlocked(",\"", row->out);
    fputs_unlocked(key, row->out);
    fputs_unlocked("\":", row->out);
}

static void put_number(const struct row *row, const char *key, int64_t number)
{
    if (number == UNKNOWN)
        return;
    put_key(row, key);
    json_number(row->out, number);
}

static void put_text(const struct row *row, const char *key, const char *text)
{
    if (!text)
        return;
    put_key(row, key);
    json_text(row->out, text);
}

static void put_name(const struct row *row, const char *key, const char *const *names, int index)
{
    put_text(row, key, name_by_index(names, index));
}

static void put_kilobytes(const struct row *row, const char *key, int64_t bytes)
{
    put_number(row, key, bytes == UNKNOWN ? UNKNOWN : bytes >> 10);
}

/* The two clocks hardly drift, so the monotonic one is given by how much its step differs. */
static void put_times(const struct row *row, int64_t time_ns, int64_t start_ns)
{
    struct row_clock *clock = row->clock;

    if (time_ns == UNKNOWN)
        return;
    fprintf(row->out, ",\"step\":%" PRId64, time_ns - clock->time_ns);
    clock->start_ns += time_ns - clock->time_ns;
    clock->time_ns = time_ns;
    if (start_ns == UNKNOWN)
        return;
    fprintf(row->out, ",\"drift\":%" PRId64, start_ns - clock->start_ns);
    clock->start_ns = start_ns;
}

static void put_work(const struct row *row, const struct pause *pause)
{
    const char *separator = ",\"work\":{";

    put_number(row, "work_ns", pause->breakdown[PART_WORK]);
    put_number(row, "samples", pause->samples);
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        if (pause->work[activity] <= 0)
            continue;
        fprintf(row->out, "%s\"%s\":%" PRId64, separator, activity_names[activity],
                pause->work[activity]);
        separator = ",";
    }
    if (!separator[1]) /* it is "," once the object has been opened */
        fputc('}', row->out);
}

/* Pairs of a frame's number and a count. */
static void put_stacks(const struct row *row, const struct pause *pause)
{
    for (size_t i = 0; i < pause->profile.count; i++)
        fprintf(
            row->out, "%s%zu,%" PRId64, i ? "," : ",\"stacks\":[",
            frames_add(row->frames, row->frames_out, pause->operation, &pause->profile.items[i]),
            most(pause->profile.items[i].count, 0));
    if (pause->profile.count)
        fputc(']', row->out);
}

static void put_verdict(const struct row *row, const struct pause *pause)
{
    put_text(row, "operation", pause->operation);
    put_name(row, "cause", cause_names, (int)pause_cause(pause));
    put_name(row, "finding", finding_names, pause->verdict.finding);
    put_text(row, "advice", advise_on_pause(pause, row->about, row->arena));
    put_text(row, "why", culprit_line(pause, row->about->pid, row->arena));
}

static void put_pause(const struct row *row, const struct record *record)
{
    const struct pause *pause = &record->pause;

    put_times(row, record->time_ns, pause->start_ns);
    put_verdict(row, pause);
    put_text(row, "requester", pause_requester_name(pause));
    if (pause->gc.count) {
        put_text(row, "gc_cause", or_else(pause_gc_cause(pause), "unknown"));
        put_name(row, "gc_kind", gc_kind_names, (int)pause_kind(pause));
        put_kilobytes(row, "committed_kb", pause_last_gc(pause)->heap_committed_bytes);
        put_kilobytes(row, "before_kb", pause->gc.items[0].heap_before_bytes);
        put_kilobytes(row, "after_kb", pause_last_gc(pause)->heap_after_bytes);
    }
    put_number(row, "ns", pause->duration_ns);
    put_work(row, pause);
    put_stacks(row, pause);
}

static void put_open_pause(const struct row *row, const struct record *record)
{
    const struct open_pause *open = &record->open_pause;

    put_times(row, record->time_ns, open->so_far.start_ns);
    put_verdict(row, &open->so_far);
    put_name(row, "ended_by", pause_ending_names, open->ended_by);
    put_number(row, "age_ns", open->age_ns);
    put_number(row, "ns", open->traced_ns);
    put_work(row, &open->so_far);
}

static void put_phase(const struct row *row, const struct phase *phase, int64_t cycle_start_ns)
{
    fputs("{\"name\":", row->out);
    json_text(row->out, phase->name);
    if (phase->start_ns != UNKNOWN && cycle_start_ns != UNKNOWN)
        put_number(row, "offset", most(phase->start_ns - cycle_start_ns, 0));
    put_number(row, "ns", phase->duration_ns);
    put_number(row, "worker_cpu_ns", phase->worker_cpu_ns);
    put_number(row, "mutator_cpu_ns", phase->mutator_cpu_ns);
    fputc('}', row->out);
}

static void put_cycle(const struct row *row, const struct collection *cycle)
{
    const struct by_whom *moved = &cycle->evacuation.moved;

    put_text(row, "gc_cause", cycle->cause);
    put_number(row, "pauses", most(cycle->pauses, 0));
    put_number(row, "id", cycle->gc_id);
    put_kilobytes(row, "before_kb", cycle->heap_before_bytes);
    put_kilobytes(row, "after_kb", cycle->heap_after_bytes);
    put_number(row, "collection_set_bytes", cycle->evacuation.collection_set_bytes);
    put_number(row, "workers_evacuated", moved->workers.evacuated_bytes);
    put_number(row, "workers_abandoned", moved->workers.abandoned_bytes);
    put_number(row, "mutators_evacuated", moved->mutators.evacuated_bytes);
    put_number(row, "mutators_abandoned", moved->mutators.abandoned_bytes);
    for (size_t i = 0; i < cycle->phases.count; i++) {
        fputs(i ? "," : ",\"phases\":[", row->out);
        put_phase(row, &cycle->phases.items[i], cycle->start_ns);
    }
    if (cycle->phases.count)
        fputc(']', row->out);
}

static void put_collection(const struct row *row, const struct record *record)
{
    const struct collection *collection = &record->collection;

    put_times(row, record->time_ns, UNKNOWN);
    put_text(row, "name", collection->name);
    put_text(row, "outcome", collection->outcome);
    put_number(row, "concurrent_cpu_ns", collection->concurrent_cpu_ns);
    put_number(row, "paused_ns", collection->sum_of_pauses_ns);
    if (collection_is_cycle(collection) || collection->phases.count) {
        put_number(row, "ns", most(collection->duration_ns, 0));
        put_cycle(row, collection);
    }
}

static const char *stall_line(const struct stall *stall, struct arena *arena)
{
    if (!stall_has_holder(stall->kind))
        return NULL;
    return arena_printf(arena, "waited for %s",
                        awaited_in(stall->kind, &stall->holder, stall->file, arena));
}

static void put_stall(const struct row *row, const struct record *record)
{
    const struct stall *stall = &record->stall;

    put_times(row, record->time_ns, stall->start_ns);
    put_text(row, "kind", stall->kind);
    put_text(row, "why", stall_line(stall, row->arena));
    put_name(row, "ended_by", pause_ending_names, stall->ended_by);
    put_text(row, "thread", stall->thread);
    put_number(row, "tid", stall->tid);
    put_number(row, "threads", stall->threads);
    put_number(row, "ns", stall->duration_ns);
    if (stall->span_ns > stall->duration_ns)
        put_number(row, "span_ns", stall->span_ns);
}

static void put_holdup_words(const struct row *row, const struct holdup *holdup)
{
    put_text(row, "why", holdup_line(holdup->kind, &holdup->blame, row->arena));
    put_text(row, "advice", advise_on_holdup(holdup, row->about, row->arena));
}

static void put_holdup(const struct row *row, const struct record *record)
{
    const struct holdup *holdup = &record->holdup;

    put_times(row, record->time_ns, holdup->start_ns);
    put_name(row, "cause", holdup_kind_names, holdup->kind);
    put_holdup_words(row, holdup);
    put_name(row, "ended_by", pause_ending_names, holdup->blame.ended_by);
    if (holdup->so_far_ns > holdup->duration_ns)
        put_number(row, "continues", true);
    put_number(row, "periods", holdup->periods);
    put_number(row, "ns", holdup->duration_ns);
    put_number(row, "span_ns", holdup->span_ns);
}

static void put_handshake(const struct row *row, const struct record *record)
{
    const struct handshake *handshake = &record->handshake;

    put_times(row, record->time_ns, UNKNOWN);
    put_text(row, "name", handshake->name);
    put_text(row, "requester", handshake->requester.thread);
    put_text(row, "slowest", handshake->slowest.thread);
    put_number(row, "ns", handshake->duration_ns);
}

static void put_lost(const struct row *row, struct record record)
{
    record.owner = (struct owner){0};
    put_times(row, record.time_ns, UNKNOWN);
    put_key(row, "missing");
    json_record(row->out, &record);
}

void put_row(const struct row *row, const struct record *record)
{
    fprintf(row->out, "{\"type\":\"%s\",\"run\":%zu", record_type_names[record->type], row->run);
    switch (record->type) {
    case RECORD_PAUSE:
        put_pause(row, record);
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(row, record);
        break;
    case RECORD_COLLECTION:
        put_collection(row, record);
        break;
    case RECORD_STALL:
    case RECORD_OPEN_STALL:
        put_stall(row, record);
        break;
    case RECORD_HOLDUP:
        put_holdup(row, record);
        break;
    case RECORD_HANDSHAKE:
        put_handshake(row, record);
        break;
    case RECORD_LOST:
        put_lost(row, *record);
        break;
    case RECORD_HEADER:
    case RECORD_JVM:
    case RECORD_UNTRACEABLE:
    case RECORD_SUMMARY:
        break;
    }
    fputs("}\n", row->out);
}

static void start_words(const struct row *row, const char **separator, const char *type,
                        const char *kind)
{
    fprintf(row->out, "%s{\"type\":\"%s\"", *separator, type);
    put_text(row, "kind", kind);
    *separator = ",";
}

void put_loss_words(const struct row *row, const struct summary *summary)
{
    const char *separator = "";

    fputc('[', row->out);
    LIST_EACH (total, summary->by_holdup) {
        start_words(row, &separator, "holdup", total->name);
        put_holdup_words(row, &(struct holdup){.kind = name_index(holdup_kind_names, total->name),
                                               .blame = total->blame});
        fputc('}', row->out);
    }
    LIST_EACH (total, summary->by_stall) {
        struct stall stall = {.kind = total->name, .holder = total->holder, .file = total->file};

        start_words(row, &separator, "stall", total->name);
        put_text(row, "why", stall_line(&stall, row->arena));
        put_text(row, "advice", advice_found_for_stall(summary, &stall));
        fputc('}', row->out);
    }
    fputc(']', row->out);
}
