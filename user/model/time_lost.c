#include "model/time_lost.h"

#include <stdlib.h>

#include "model/copy.h"

#define LOOKS_APART_NS (60 * SECOND) /* at most: after that, nothing says that it goes on */

static void keep(struct record **kept, const struct record *record)
{
    free(*kept);
    *kept = record ? record_copy(record, NULL) : NULL;
}

/* One that is still going on at the end is a better example than the longest. */
static void add_loss(struct loss *loss, const struct record *record, int64_t ns, int ended_by)
{
    if (!loss->count++ || ns > loss->max_ns || ended_by != UNKNOWN)
        keep(&loss->longest, record);
    add_known(&loss->total_ns, ns);
    loss->max_ns = most(loss->max_ns, ns);
}

/* Whichever record comes first, time that the whole process lost is no longer a stall's. */
static void hold_whole(struct time_lost *lost, int64_t from_ns, int64_t span_ns, int64_t ns)
{
    if (from_ns == UNKNOWN || ns <= 0)
        return;
    lost->stalled_ns -=
        least(scaled(ns, spans_within(&lost->stalled, from_ns, from_ns + span_ns), span_ns),
              lost->stalled_ns);
    spans_add(&lost->whole, from_ns, from_ns + span_ns, ns);
}

static bool has_ended(const struct time_lost *lost, const struct stall *open)
{
    return open->start_ns + open->duration_ns <= lost->section_left_ns;
}

static void add_stall(struct time_lost *lost, const struct record *record)
{
    const struct stall *stall = &record->stall;
    int kind = name_index(stall_kind_names, stall->kind);
    int64_t span_ns = stall_span_ns(stall), until_ns = stall->start_ns + span_ns;

    if (kind == STALL_JNI_CRITICAL || kind == STALL_HANDSHAKE)
        lost->section_left_ns = most(lost->section_left_ns, until_ns);
    if (lost->open_stall && (lost->open_stall->stall.start_ns == stall->start_ns ||
                             has_ended(lost, &lost->open_stall->stall)))
        keep(&lost->open_stall, NULL);
    if (!stall->duration_ns && stall->tid == UNKNOWN) /* only the collector waited */
        return;
    add_loss(&lost->stalls[kind == UNKNOWN ? STALL_KINDS : kind], record, stall->duration_ns,
             stall->ended_by);
    if (stall->is_for_memory)
        add_known(&lost->memory_waits_ns, stall->duration_ns);
    if (stall->start_ns == UNKNOWN || stall->duration_ns <= 0)
        return;
    int64_t fresh_ns = stall->duration_ns - spans_within(&lost->stalled, stall->start_ns, until_ns);
    int64_t free_ns = span_ns - spans_within(&lost->whole, stall->start_ns, until_ns);

    add_known(&lost->stalled_ns, scaled(fresh_ns, free_ns, span_ns));
    /* One long wait is surely new where it goes on past all others. */
    int64_t known_ns = most(least(spans_end_ns(&lost->stalled), until_ns), stall->start_ns);
    int64_t tail_ns = stall->duration_ns == span_ns ? until_ns - known_ns : 0;

    spans_add(&lost->stalled, stall->start_ns, until_ns - tail_ns, fresh_ns - tail_ns);
    spans_add(&lost->stalled, until_ns - tail_ns, until_ns, tail_ns);
}

static int64_t end_of(const struct open_pause *open)
{
    return open->so_far.start_ns + most(open->age_ns, 0);
}

/* By time, since merged recordings number one pause differently. */
static bool is_look_at(const struct record *look, int64_t from_ns, int64_t until_ns)
{
    return look && look->open_pause.so_far.start_ns != UNKNOWN &&
           look->open_pause.so_far.start_ns < until_ns && from_ns < end_of(&look->open_pause);
}

static void add_open_pause(struct time_lost *lost, struct record record)
{
    struct open_pause *open = &record.open_pause;
    int64_t from_ns = open->so_far.start_ns, until_ns = end_of(open);
    struct record **kept = open->so_far.seq > 0 ? &lost->unfinished : &lost->at_attach;

    if (is_look_at(lost->unfinished, from_ns, until_ns))
        kept = &lost->unfinished;
    if (is_look_at(lost->at_attach, from_ns, until_ns))
        kept = &lost->at_attach;
    if (is_look_at(*kept, from_ns, until_ns)) {
        const struct open_pause *before = &(*kept)->open_pause;

        open->traced_ns = most(open->traced_ns, until_ns - end_of(before) + before->traced_ns);
    } else if (from_ns != UNKNOWN && from_ns < lost->finished_ns) {
        return; /* another recording has all of it */
    }
    /* A summary holds none of these lists. */
    open->so_far.threads.count = open->so_far.gc.count = 0;
    open->so_far.other_operations.count = open->so_far.profile.count = 0;
    open->so_far.safepoint.cleanup_tasks.count = 0;
    keep(kept, &record);
    if (open->ended_by == UNKNOWN)
        return;
    hold_whole(lost, from_ns, open->age_ns, open->age_ns);
    if (open->ended_by == ENDED_BY_RELEASE && kept == &lost->unfinished && !lost->at_attach) {
        lost->at_attach = *kept;
        *kept = NULL;
    }
}

static void add_pause(struct time_lost *lost, const struct pause *pause)
{
    int64_t until_ns = pause->start_ns + most(pause->duration_ns, 0);

    if (is_look_at(lost->unfinished, 0, until_ns))
        keep(&lost->unfinished, NULL);
    if (is_look_at(lost->at_attach, pause->start_ns, until_ns))
        keep(&lost->at_attach, NULL);
    lost->finished_ns = most(lost->finished_ns, until_ns);
    hold_whole(lost, pause->start_ns, pause->duration_ns, pause->duration_ns);
}

void time_lost_add(struct time_lost *lost, const struct record *record)
{
    const struct holdup *holdup = &record->holdup;

    if (record->type == RECORD_PAUSE) {
        add_pause(lost, &record->pause);
    } else if (record->type == RECORD_OPEN_PAUSE) {
        add_open_pause(lost, *record);
    } else if (record->type == RECORD_STALL) {
        add_stall(lost, record);
    } else if (record->type == RECORD_OPEN_STALL && !has_ended(lost, &record->stall)) {
        keep(&lost->open_stall, record);
    } else if (record->type == RECORD_HOLDUP && holdup->kind != UNKNOWN) {
        add_loss(&lost->holdups[holdup->kind], record, holdup->duration_ns, holdup->blame.ended_by);
        hold_whole(lost, holdup->start_ns, most(holdup->span_ns, holdup->duration_ns),
                   holdup->duration_ns);
    }
}

static int costliest_first(const void *a, const void *b)
{
    int64_t left = ((const struct holdup_total *)a)->total_ns,
            right = ((const struct holdup_total *)b)->total_ns;

    return (left < right) - (left > right);
}

static void summarise_holdups(const struct time_lost *lost, struct summary *summary,
                              struct arena *arena)
{
    summary->by_holdup.items = arena_alloc(arena, HOLDUP_KINDS * sizeof(struct holdup_total));
    for (int kind = 0; kind < HOLDUP_KINDS; kind++) {
        const struct loss *loss = &lost->holdups[kind];

        if (loss->count)
            summary->by_holdup.items[summary->by_holdup.count++] =
                (struct holdup_total){holdup_kind_names[kind], loss->count, loss->total_ns,
                                      loss->max_ns, loss->longest->holdup.blame};
        add_known(&summary->time_lost_ns, loss->total_ns);
    }
    qsort(summary->by_holdup.items, summary->by_holdup.count, sizeof(struct holdup_total),
          costliest_first);
}

static void summarise_stalls(const struct time_lost *lost, struct summary *summary,
                             struct arena *arena)
{
    summary->by_stall.items =
        arena_alloc(arena, COUNT_OF(lost->stalls) * sizeof(struct stall_total));
    summary->longest_stall_ns = UNKNOWN;
    for (size_t kind = 0; kind < COUNT_OF(lost->stalls); kind++) {
        const struct loss *loss = &lost->stalls[kind];

        if (!loss->count)
            continue;
        summary->by_stall.items[summary->by_stall.count++] =
            (struct stall_total){kind < STALL_KINDS ? stall_kind_names[kind] : "other",
                                 loss->count,
                                 loss->total_ns,
                                 loss->max_ns,
                                 loss->longest->stall.holder,
                                 loss->longest->stall.file,
                                 loss->longest->stall.ended_by};
        summary->stalls += loss->count;
        add_known(&summary->stall_ns, loss->total_ns);
        if (kind != STALL_PACING) /* that is a sum */
            summary->longest_stall_ns = most(summary->longest_stall_ns, loss->max_ns);
    }
    summary->stalled_ns = lost->stalled_ns;
    if (summary->traced_ns != UNKNOWN) /* a stall may have begun before the trace */
        summary->stalled_ns =
            least(lost->stalled_ns, most(summary->traced_ns - summary->time_lost_ns, 0));
    add_known(&summary->time_lost_ns, summary->stalled_ns);
}

struct record *time_lost_end_stall(struct time_lost *lost)
{
    struct record *last = lost->open_stall;

    lost->open_stall = NULL;
    if (last) {
        last->type = RECORD_STALL;
        last->stall.ended_by = ENDED_BY_TRACE;
    }
    return last;
}

void time_lost_summarise(struct time_lost *lost, struct summary *summary, struct arena *arena)
{
    const struct record *open[] = {lost->unfinished, lost->at_attach};

    summary->time_lost_ns = summary->total_ns;
    summary->open_pauses.items = arena_alloc(arena, COUNT_OF(open) * sizeof(struct open_pause));
    for (size_t i = 0; i < COUNT_OF(open); i++) {
        if (!open[i])
            continue;
        struct open_pause *pause = &summary->open_pauses.items[summary->open_pauses.count++];

        *pause = open[i]->open_pause;
        add_known(&summary->time_lost_ns, pause->traced_ns);
    }
    summarise_holdups(lost, summary, arena);
    summarise_stalls(lost, summary, arena);
}

size_t time_lost_still_open(const struct time_lost *lost, struct record *open[MAX_STILL_OPEN])
{
    size_t count = 0;

    if (lost->unfinished && lost->unfinished->open_pause.ended_by == UNKNOWN)
        open[count++] = lost->unfinished;
    if (lost->at_attach && lost->at_attach->open_pause.ended_by == UNKNOWN)
        open[count++] = lost->at_attach;
    if (lost->open_stall)
        open[count++] = lost->open_stall;
    return count;
}

void time_lost_age(struct time_lost *lost, int64_t now_ns)
{
    struct record *open[MAX_STILL_OPEN];

    for (size_t i = time_lost_still_open(lost, open); i--;) {
        struct open_pause *pause = &open[i]->open_pause;
        int64_t since_ns = least(now_ns - open[i]->time_ns, LOOKS_APART_NS);

        if (open[i]->type == RECORD_OPEN_STALL) {
            add_known(&open[i]->stall.duration_ns, since_ns);
            continue;
        }
        add_known(&pause->traced_ns, since_ns);
        if (pause->age_ns != UNKNOWN)
            add_known(&pause->age_ns, since_ns);
    }
}

static void each_record(struct time_lost *lost, void (*visit)(struct record **record))
{
    for (size_t kind = 0; kind < COUNT_OF(lost->holdups); kind++)
        visit(&lost->holdups[kind].longest);
    for (size_t kind = 0; kind < COUNT_OF(lost->stalls); kind++)
        visit(&lost->stalls[kind].longest);
    visit(&lost->at_attach);
    visit(&lost->unfinished);
    visit(&lost->open_stall);
}

void time_lost_unshare(struct time_lost *lost)
{
    each_record(lost, record_unshare);
    spans_unshare(&lost->whole);
    spans_unshare(&lost->stalled);
}

static void drop(struct record **kept)
{
    keep(kept, NULL);
}

void time_lost_close(struct time_lost *lost)
{
    each_record(lost, drop);
    spans_free(&lost->whole);
    spans_free(&lost->stalled);
}
