#include "format/text/outside.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "format/text/detail.h"
#include "model/copy.h"
#include "model/loss_words.h"

#define RUN_GAP_NS (3 * SECOND) /* longer than a holdup's record can take to arrive */
#define ROWS_AT_FIRST 3
#define ROW_EVERY 60
#define ALARMING_HOLDUP_NS (100 * MS)

static void put_under_row(struct screen *screen, const char *line)
{
    if (line)
        screen_wrap(indented(screen), PLAIN, "%s", line);
}

void put_open_pause(struct table *table, struct outside *outside, const struct record *record)
{
    static const char *const endings[] = {[ENDED_BY_EXIT] = "JVM DIED in this pause",
                                          [ENDED_BY_TRACE] = "STILL PAUSED as the trace ends,",
                                          [ENDED_BY_RELEASE] = "RESUMED"};
    const struct open_pause *open = &record->open_pause;
    struct screen *screen = &table->screen;
    struct arena arena = {0};
    const char *culprit = culprit_line(&open->so_far, record->pid, &arena);
    const char *key =
        arena_printf(&arena, "%s %s", brief_count(open->so_far.seq).text, or_else(culprit, ""));

    start_operation_row(table, record, open->so_far.operation);
    screen_print(screen, PLAIN, " ");
    screen_wrap(screen, open->ended_by == ENDED_BY_RELEASE ? WARNING : ALARM, "%s after %s: %s",
                open->ended_by == UNKNOWN ? "STILL PAUSED" : endings[open->ended_by],
                age_in_words(open, &arena), why_so_far(open, &arena));
    if (same_text(key, outside->last_open_pause))
        put_under_row(screen, culprit);
    else
        put_open_pause_evidence(screen, open, record->pid, INDENT);
    free(outside->last_open_pause);
    outside->last_open_pause = must_copy(key);
    if (table->has_details && open->so_far.threads.count)
        put_thread_times(screen, &open->so_far);
    arena_free(&arena);
}

static const char *who_waits(const struct stall *stall, struct arena *arena)
{
    if (stall->tid == UNKNOWN && !stall->thread)
        return same_text(stall->kind, stall_kind_names[STALL_JNI_CRITICAL]) ? "the collector"
                                                                            : "the JVM";
    return arena_printf(arena, "\"%s\"", or_else(stall->thread, "?"));
}

static const char *holder_of(const struct stall *stall, struct arena *arena)
{
    return stall->holder.thread ? arena_printf(arena, "\"%s\"", stall->holder.thread)
                                : "an unknown thread";
}

static const char *company(const struct stall *stall, struct arena *arena)
{
    if (stall->threads <= 1)
        return "";
    return arena_printf(arena, ", the longest of %s threads", brief_count(stall->threads).text);
}

/* Of threads that wait together, one stands for all but those that wait far longer. */
static bool stands_for(const struct stall_row *row, const struct stall *stall)
{
    if (same_text(stall->kind, stall_kind_names[STALL_PACING]))
        return stall->threads > 1 && stall->start_ns + stall_span_ns(stall) == row->end_ns;
    return stall->start_ns != UNKNOWN && stall->start_ns < row->end_ns &&
           stall->duration_ns / 2 < row->duration_ns;
}

void put_stall(struct table *table, struct outside *outside, const struct record *record)
{
    const struct stall *stall = &record->stall;
    int64_t end_ns = stall->start_ns + stall_span_ns(stall);
    int kind = name_index(stall_kind_names, stall->kind);
    struct stall_row *row = &outside->stall_rows[kind == UNKNOWN ? STALL_KINDS : kind];
    struct arena arena = {0};

    if (!table->has_details && stands_for(row, stall))
        return;
    const char *others = end_ns == row->end_ns ? "" : company(stall, &arena);
    int64_t ns = stall->duration_ns ? stall->duration_ns : stall_span_ns(stall);
    const char *length = ns == UNKNOWN ? "an unknown time" : arena_copy(&arena, brief_ns(ns).text);
    enum style style = stall->duration_ns >= MS ? WARNING : PLAIN;

    *row = (struct stall_row){end_ns, stall->duration_ns};
    start_row(table, record, PLAIN);
    if (kind == STALL_JNI_CRITICAL)
        screen_wrap(&table->screen, style, "JNI critical stall: %s waited %s for %s%s%s",
                    who_waits(stall, &arena), length, holder_of(stall, &arena), others,
                    still_going_on(stall->ended_by));
    else if (kind == STALL_HANDSHAKE)
        screen_wrap(&table->screen, style, "handshake stall: %s waited %s for %s%s",
                    who_waits(stall, &arena), length, holder_of(stall, &arena),
                    still_going_on(stall->ended_by));
    else if (kind == STALL_LOG || kind == STALL_RELEASE)
        screen_wrap(&table->screen, WARNING, "%s stall: %s waited %s for %s%s", stall->kind,
                    who_waits(stall, &arena), length,
                    awaited_in(stall->kind, &stall->holder, stall->file, &arena),
                    still_going_on(stall->ended_by));
    else if (kind == STALL_PACING)
        screen_wrap(&table->screen, style, "pacing: Shenandoah held %s back for %s of %s%s",
                    who_waits(stall, &arena), length, brief_ns(stall->span_ns).text, others);
    else
        screen_wrap(&table->screen, style, "%s stall: %s waited %s for memory",
                    or_else(stall->kind, "a"), who_waits(stall, &arena), length);
    arena_free(&arena);
}

void put_open_stall(struct table *table, const struct record *record)
{
    const struct stall *stall = &record->stall;
    struct arena arena = {0};

    start_row(table, record, PLAIN);
    screen_wrap(&table->screen, ALARM, "STILL WAITING after %s: %s, for %s%s",
                brief_ns(stall->duration_ns).text, who_waits(stall, &arena),
                awaited_in(stall->kind, &stall->holder, stall->file, &arena),
                company(stall, &arena));
    arena_free(&arena);
}

void put_handshake(struct table *table, const struct record *record)
{
    const struct handshake *handshake = &record->handshake;

    start_row(table, record, PLAIN);
    screen_wrap(&table->screen, handshake->duration_ns >= ALARMING_NS ? WARNING : PLAIN,
                "handshake %s: \"%s\" waited %s, last for \"%s\"", or_else(handshake->name, "?"),
                or_else(handshake->requester.thread, "?"), brief_ns(handshake->duration_ns).text,
                or_else(handshake->slowest.thread, "?"));
}

static void put_run_row(struct table *table, struct holdup_run *run)
{
    struct screen *screen = &table->screen;
    struct arena arena = {0};

    if (!run->unprinted)
        return;
    const struct holdup *holdup = &run->unprinted->holdup;
    const char *blamed = holdup_line(holdup->kind, &holdup->blame, &arena);
    enum style style = run->total_ns >= ALARMING_HOLDUP_NS ? ALARM : WARNING;
    const char *middle = arena_printf(&arena, " of %s", brief_ns(holdup->span_ns).text);

    if (run->total_ns > holdup->duration_ns)
        middle = arena_printf(&arena, "%s, %s so far", middle, brief_ns(run->total_ns).text);
    const char *why = holdup_labels[holdup->kind];

    if (holdup->periods > 0)
        why = arena_printf(&arena, "%s in %s period%s", why, brief_count(holdup->periods).text,
                           holdup->periods == 1 ? "" : "s");
    start_operation_row(table, run->unprinted, "outside pauses");
    screen_print(screen, style, " %6s", brief_ns(holdup->duration_ns).text);
    int room = SCREEN_COLUMNS - screen->column - (int)strlen(why);

    screen_cell(screen, PLAIN, middle,
                (int)most(least(MIDDLE_COLUMNS, room), (int)strlen(middle) + 1));
    screen_print(screen, style, "%s", why);
    screen_newline(screen);
    if (!same_text(blamed, run->blamed) || run->count >= ROW_EVERY)
        put_under_row(screen, blamed);
    free(run->blamed);
    free(run->unprinted);
    run->blamed = must_copy(blamed);
    run->unprinted = NULL;
    arena_free(&arena);
}

void end_holdup_runs(struct table *table, struct outside *outside, int64_t time_ns)
{
    for (struct holdup_run *run = outside->runs; run < outside->runs + HOLDUP_KINDS; run++) {
        if (!run->count || time_ns - RUN_GAP_NS <= run->end_ns)
            continue;
        put_run_row(table, run);
        free(run->blamed);
        *run = (struct holdup_run){0};
    }
}

void end_outside(struct table *table, struct outside *outside)
{
    end_holdup_runs(table, outside, INT64_MAX);
    free(outside->last_open_pause);
    outside->last_open_pause = NULL;
}

/* The first few, then the 5th, 10th, 20th and 40th, and then one a minute. */
static bool gets_row(int64_t count)
{
    return count <= ROWS_AT_FIRST || count % ROW_EVERY == 0 ||
           (count < ROW_EVERY && 40 % count == 0 && count % 5 == 0);
}

void put_holdup(struct table *table, struct outside *outside, const struct record *record)
{
    if (record->holdup.kind == UNKNOWN) /* of a later release */
        return;
    struct holdup_run *run = &outside->runs[record->holdup.kind];
    struct record sum = *record;

    run->end_ns = record->time_ns + most(record->holdup.span_ns, 0);
    add_known(&run->total_ns, record->holdup.duration_ns);
    if (run->unprinted) {
        sum.time_ns = run->unprinted->time_ns;
        sum.holdup.span_ns = most(run->end_ns - sum.time_ns, 0);
        add_known(&sum.holdup.duration_ns, run->unprinted->holdup.duration_ns);
        add_known(&sum.holdup.periods, run->unprinted->holdup.periods);
    }
    free(run->unprinted);
    run->unprinted = record_copy(&sum, NULL);
    if (gets_row(++run->count))
        put_run_row(table, run);
}
