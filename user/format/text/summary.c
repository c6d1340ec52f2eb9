#include "format/text/summary.h"

#include "base/utf8.h"
#include "format/text/detail.h"
#include "format/text/lead.h"

#define NAME_COLUMNS 32
#define BAR_COLUMNS 40
#define ROWS_SHOWN 8

static void start_table(struct screen *screen, const char *title)
{
    screen_newline(screen);
    screen_print(screen, BOLD, "%-*s", NAME_COLUMNS + 2, title);
}

static void start_line(struct screen *screen, enum style style, const char *name)
{
    screen_cell(screen, PLAIN, "", 2);
    screen_cell(screen, style, or_else(name, "?"), NAME_COLUMNS);
}

static void put_rest(struct screen *screen, size_t count)
{
    if (count > ROWS_SHOWN) {
        screen_print(screen, DIM, "  and %zu more (see --json)", count - ROWS_SHOWN);
        screen_newline(screen);
    }
}

static void put_histogram(struct screen *screen, const struct summary *summary)
{
    const struct bucket *first = NULL, *last = NULL;
    int64_t tallest = 0;

    LIST_EACH (bucket, summary->histogram) {
        if (bucket->count <= 0)
            continue;
        first = first ? first : bucket;
        last = bucket;
        tallest = most(tallest, bucket->count);
    }
    screen_newline(screen);
    for (const struct bucket *bucket = first; first && bucket <= last; bucket++) {
        bool open = bucket->le_ns == UNKNOWN && bucket > summary->histogram.items;
        int64_t bar = bucket->count > 0 ? most(scaled(BAR_COLUMNS, bucket->count, tallest), 1) : 0;

        screen_print(screen, PLAIN, "  %2s %6s %8s%s",
                     open ? ">" : "<=", brief_ns(open ? bucket[-1].le_ns : bucket->le_ns).text,
                     brief_count(bucket->count).text, bar ? "  " : "");
        while (bar--)
            screen_print(screen, PLAIN, "#");
        screen_newline(screen);
    }
}

static void start_totals(struct screen *screen, const char *title)
{
    start_table(screen, title);
    screen_print(screen, DIM, " %7s %7s %7s %7s", "PAUSES", "TOTAL", "SHARE", "MAX");
    screen_newline(screen);
}

static void put_figures(struct screen *screen, const struct total *total, int64_t whole_ns)
{
    screen_print(screen, PLAIN, " %7s %7s %7s %7s", brief_count(total->pauses).text,
                 brief_ns(total->total_ns).text, brief_share(total->total_ns, whole_ns).text,
                 brief_ns(total->max_ns).text);
    screen_newline(screen);
}

const char *cause_label(const char *name)
{
    int cause = name_index(cause_names, name);

    return cause == UNKNOWN ? name : cause_traits(cause)->label;
}

const char *activity_label(const char *name)
{
    int activity = name_index(activity_names, name);

    return activity == UNKNOWN ? name : activity_labels[activity];
}

static void put_causes(struct screen *screen, const struct summary *summary)
{
    start_totals(screen, "By cause");
    LIST_EACH (total, summary->by_cause) {
        int cause = name_index(cause_names, total->name);
        bool warns = cause != UNKNOWN && !cause_is_healthy(cause) && total->max_ns >= MS;

        start_line(screen, warns ? WARNING : PLAIN, cause_label(total->name));
        put_figures(screen, total, summary->total_ns);
    }
}

static void put_totals(struct screen *screen, const char *title, total_list totals,
                       int64_t whole_ns)
{
    if (!totals.count)
        return;
    start_totals(screen, title);
    for (size_t i = 0; i < totals.count && i < ROWS_SHOWN; i++) {
        start_line(screen, PLAIN, totals.items[i].name);
        put_figures(screen, &totals.items[i], whole_ns);
    }
    put_rest(screen, totals.count);
}

static void put_work(struct screen *screen, const struct summary *summary)
{
    int64_t sampled_ns = 0;

    if (!summary->by_work.count)
        return;
    start_totals(screen, "By activity");
    LIST_EACH (total, summary->by_work)
        add_known(&sampled_ns, total->total_ns);
    LIST_EACH (total, summary->by_work) {
        start_line(screen, PLAIN, activity_label(total->name));
        put_figures(screen, total, sampled_ns);
    }
    screen_print(screen, DIM, "  from %s sample%s, in pauses that hold %s of the JVM's own work",
                 brief_count(summary->samples).text, summary->samples == 1 ? "" : "s",
                 brief_share(sampled_ns, summary->work_ns).text);
    screen_newline(screen);
}

static void put_collections(struct screen *screen, const struct summary *summary)
{
    if (!summary->by_collection.count)
        return;
    start_table(screen, "By collection");
    screen_print(screen, DIM, " %7s %7s %15s", "COUNT", "PAUSED", "CONCURRENT CPU");
    screen_newline(screen);
    LIST_EACH (total, summary->by_collection) {
        start_line(screen, PLAIN, total->name);
        screen_print(screen, PLAIN, " %7s %7s %15s", brief_count(total->collections).text,
                     brief_ns(total->sum_of_pauses_ns).text,
                     brief_ns(total->concurrent_cpu_ns).text);
        if (total->degenerated > 0 || total->full > 0)
            screen_print(screen, WARNING, "  %s degenerated, %s full",
                         brief_count(total->degenerated).text, brief_count(total->full).text);
        screen_newline(screen);
    }
}

static void put_phases(struct screen *screen, const struct summary *summary)
{
    int64_t all_ns = 0;

    if (!summary->by_phase.count)
        return;
    start_table(screen, "By concurrent phase");
    screen_print(screen, DIM, " %7s %7s %15s %15s", "COUNT", "LENGTH", "WORKERS' CPU",
                 "MUTATORS' CPU");
    screen_newline(screen);
    LIST_EACH (total, summary->by_phase)
        add_known(&all_ns, total->duration_ns);
    LIST_EACH (total, summary->by_phase) {
        if (total->duration_ns < all_ns / 50 && !starts_with(total->name, "Concurrent evacuation"))
            continue;
        start_line(screen, PLAIN, total->name);
        screen_print(screen, PLAIN, " %7s %7s %15s %15s", brief_count(total->count).text,
                     brief_ns(total->duration_ns).text, brief_ns(total->worker_cpu_ns).text,
                     brief_ns(total->mutator_cpu_ns).text);
        screen_newline(screen);
    }
}

static void put_evacuation(struct screen *screen, const struct summary *summary)
{
    struct arena arena = {0};

    LIST_EACH (total, summary->by_collection) {
        const char *line = evacuation_line(&total->evacuation, &arena);

        if (!line)
            continue;
        screen_print(screen, PLAIN, "  ");
        screen_wrap(screen, PLAIN, "In all, %s", line);
    }
    arena_free(&arena);
}

static void put_threads(struct screen *screen, const struct summary *summary)
{
    start_table(screen, "By thread");
    screen_print(screen, DIM, " %7s", "PAUSES");
    put_times_heading(screen);
    for (size_t i = 0; i < summary->by_thread.count && i < ROWS_SHOWN; i++) {
        const struct thread_total *thread = &summary->by_thread.items[i];

        start_line(screen, PLAIN, thread->tid == UNKNOWN ? "(further threads)" : thread->name);
        screen_print(screen, PLAIN, " %7s", brief_count(thread->pauses).text);
        put_times(screen, thread->ns);
    }
    put_rest(screen, summary->by_thread.count);
}

static void put_worst(struct screen *screen, const struct summary *summary)
{
    screen_newline(screen);
    screen_wrap(screen, BOLD, "Worst pauses");
    LIST_EACH (pause, summary->worst) {
        start_line(screen, PLAIN, pause->operation);
        screen_print(screen, PLAIN, " %7s  at %s  %s", brief_ns(pause->duration_ns).text,
                     time_of_day(pause->time_ns).text, cause_traits(pause->cause)->label);
        screen_newline(screen);
    }
}

static void put_handshakes(struct screen *screen, const struct summary *summary)
{
    if (!summary->by_handshake.count)
        return;
    start_table(screen, "By handshake");
    screen_print(screen, DIM, " %7s %7s %7s", "COUNT", "TOTAL", "MAX");
    screen_newline(screen);
    for (size_t i = 0; i < summary->by_handshake.count && i < ROWS_SHOWN; i++) {
        const struct total *total = &summary->by_handshake.items[i];

        start_line(screen, PLAIN, total->name);
        screen_print(screen, PLAIN, " %7s %7s %7s", brief_count(total->pauses).text,
                     brief_ns(total->total_ns).text, brief_ns(total->max_ns).text);
        screen_newline(screen);
    }
    put_rest(screen, summary->by_handshake.count);
}

static void put_warnings(struct screen *screen, const struct summary *summary)
{
    if (summary->recomputed)
        screen_wrap(screen, DIM, "These figures cover only the records that were read.");
    if (summary->stalls > 0 && !summary->by_stall.count)
        screen_wrap(screen, WARNING,
                    "Outside pauses, threads stalled for memory %s times: %s in all, at most %s.",
                    brief_count(summary->stalls).text, brief_ns(summary->stall_ns).text,
                    brief_ns(summary->longest_stall_ns).text);
    if (summary_may_end_stuck(summary))
        screen_wrap(screen, ALARM,
                    "Not counted: a last pause that had lasted %s when the trace ended.",
                    brief_ns(summary->unfinished_pause_ns).text);
    if (summary->lost_pauses > 0 || summary->lost_threads > 0)
        screen_wrap(
            screen, ALARM, "LOST, and missing from these figures: %s pauses, %s thread records.",
            brief_count(summary->lost_pauses).text, brief_count(summary->lost_threads).text);
}

static void put_pause_totals(struct screen *screen, const char *jvm_name,
                             const struct summary *summary, bool lacks_symbols)
{
    char during[64] = "", share[64] = "";

    if (summary->traced_ns != UNKNOWN) {
        snprintf(during, sizeof(during), " in %s", brief_ns(summary->traced_ns).text);
        snprintf(share, sizeof(share), " (%s of the time)",
                 brief_share(summary->total_ns, summary->traced_ns).text);
    }
    if (summary->pauses <= 0) {
        screen_wrap(screen, BOLD, "%s: no %spauses%s.", jvm_name,
                    summary_may_end_stuck(summary) ? "finished " : "", during);
        if (lacks_symbols)
            screen_wrap(screen, PLAIN,
                        "Its libjvm.so has no symbols, so a pause that began before the trace "
                        "would not be seen.");
        return;
    }
    screen_wrap(screen, BOLD, "%s: %s pause%s%s, %s in all%s", jvm_name,
                brief_count(summary->pauses).text, summary->pauses == 1 ? "" : "s", during,
                brief_ns(summary->total_ns).text, share);
    screen_wrap(screen, PLAIN, "p50 %s, p99 %s, max %s", brief_ns(summary->p50_ns).text,
                brief_ns(summary->p99_ns).text, brief_ns(summary->max_ns).text);
}

static void put_pause_tables(struct screen *screen, const struct summary *summary)
{
    put_histogram(screen, summary);
    put_causes(screen, summary);
    put_work(screen, summary);
    put_totals(screen, "By operation", summary->by_operation, summary->total_ns);
    put_totals(screen, "By GC cause", summary->by_gc_cause, summary->total_ns);
    put_totals(screen, "By requester", summary->by_requester, summary->total_ns);
    put_collections(screen, summary);
    put_phases(screen, summary);
    put_evacuation(screen, summary);
    put_threads(screen, summary);
    put_worst(screen, summary);
}

void put_summary(struct screen *screen, const char *jvm_name, const struct record *record,
                 bool lacks_symbols)
{
    const struct summary *summary = &record->summary;

    screen_newline(screen);
    put_findings(screen, jvm_name, record);
    if (!put_time_lost(screen, jvm_name, record))
        put_pause_totals(screen, jvm_name, summary, lacks_symbols);
    put_heap(screen, summary);
    if (summary->ended_by == ENDED_BY_EXIT)
        screen_wrap(screen, PLAIN, "It exited at %s.", time_of_day(record->time_ns).text);
    put_warnings(screen, summary);
    if (summary->pauses > 0)
        put_pause_tables(screen, summary);
    put_handshakes(screen, summary);
    if (screen->is_terminal && summary->pauses > 0) /* the tables have scrolled it away */
        repeat_first_finding(screen, summary);
}
