#include "format/text/summary.h"

#include "base/utf8.h"
#include "format/text/detail.h"

#define NAME_COLUMNS 30
#define BAR_COLUMNS 40
#define ROWS_SHOWN 8
#define STUCK_NS SECOND /* every JVM leaves its last, short safepoint unfinished */

static void start_table(struct page *page, const char *title)
{
    page_newline(page);
    page_print(page, BOLD, "%-*s", NAME_COLUMNS + 2, title);
}

static void start_line(struct page *page, enum style style, const char *name)
{
    page_cell(page, PLAIN, "", 2);
    page_cell(page, style, or_else(name, "?"), NAME_COLUMNS);
}

static void put_rest(struct page *page, size_t count)
{
    if (count > ROWS_SHOWN) {
        page_print(page, DIM, "  and %zu more (see --json)", count - ROWS_SHOWN);
        page_newline(page);
    }
}

static void put_histogram(struct page *page, const struct summary *summary)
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
    page_newline(page);
    for (const struct bucket *bucket = first; first && bucket <= last; bucket++) {
        bool open = bucket->le_ns == UNKNOWN && bucket > summary->histogram.items;
        int64_t bar = bucket->count > 0 ? most(scaled(BAR_COLUMNS, bucket->count, tallest), 1) : 0;

        page_print(page, PLAIN, "  %2s %6s %8s%s",
                   open ? ">" : "<=", brief_ns(open ? bucket[-1].le_ns : bucket->le_ns).text,
                   brief_count(bucket->count).text, bar ? "  " : "");
        while (bar--)
            page_print(page, PLAIN, "#");
        page_newline(page);
    }
}

static void put_totals(struct page *page, const struct summary *summary, bool causes)
{
    const total_list *totals = causes ? &summary->by_cause : &summary->by_operation;

    start_table(page, causes ? "By cause" : "By operation");
    page_print(page, DIM, " %7s %7s %7s %7s", "PAUSES", "TOTAL", "SHARE", "MAX");
    page_newline(page);
    for (size_t i = 0; i < totals->count && (causes || i < ROWS_SHOWN); i++) {
        const struct total *total = &totals->items[i];
        int cause = causes ? name_index(cause_names, total->name) : UNKNOWN;

        start_line(page,
                   cause != UNKNOWN && !cause_is_healthy(cause) && total->max_ns >= MS ? WARNING
                                                                                       : PLAIN,
                   cause == UNKNOWN ? total->name : cause_label(cause));
        page_print(page, PLAIN, " %7s %7s %7s %7s", brief_count(total->pauses).text,
                   brief_ns(total->total_ns).text,
                   brief_share(total->total_ns, summary->total_ns).text,
                   brief_ns(total->max_ns).text);
        page_newline(page);
    }
    put_rest(page, causes ? 0 : totals->count);
}

static void put_collections(struct page *page, const struct summary *summary)
{
    if (!summary->by_collection.count)
        return;
    start_table(page, "By collection");
    page_print(page, DIM, " %7s %7s %15s", "COUNT", "PAUSED", "CONCURRENT CPU");
    page_newline(page);
    LIST_EACH (total, summary->by_collection) {
        start_line(page, PLAIN, total->name);
        page_print(page, PLAIN, " %7s %7s %15s", brief_count(total->collections).text,
                   brief_ns(total->sum_of_pauses_ns).text, brief_ns(total->concurrent_cpu_ns).text);
        if (total->degenerated > 0 || total->full > 0)
            page_print(page, WARNING, "  %s degenerated, %s full",
                       brief_count(total->degenerated).text, brief_count(total->full).text);
        page_newline(page);
    }
}

static void put_phases(struct page *page, const struct summary *summary)
{
    int64_t all_ns = 0;

    if (!summary->by_phase.count)
        return;
    start_table(page, "By concurrent phase");
    page_print(page, DIM, " %7s %7s %15s %15s", "COUNT", "LENGTH", "WORKERS' CPU", "MUTATORS' CPU");
    page_newline(page);
    LIST_EACH (total, summary->by_phase)
        add_known(&all_ns, total->duration_ns);
    LIST_EACH (total, summary->by_phase) {
        if (total->duration_ns < all_ns / 50 && !starts_with(total->name, "Concurrent evacuation"))
            continue;
        start_line(page, PLAIN, total->name);
        page_print(page, PLAIN, " %7s %7s %15s %15s", brief_count(total->count).text,
                   brief_ns(total->duration_ns).text, brief_ns(total->worker_cpu_ns).text,
                   brief_ns(total->mutator_cpu_ns).text);
        page_newline(page);
    }
}

static void put_threads(struct page *page, const struct summary *summary)
{
    start_table(page, "By thread");
    page_print(page, DIM, " %7s", "PAUSES");
    put_times_heading(page);
    for (size_t i = 0; i < summary->by_thread.count && i < ROWS_SHOWN; i++) {
        const struct thread_total *thread = &summary->by_thread.items[i];

        start_line(page, PLAIN, thread->tid == UNKNOWN ? "(further threads)" : thread->name);
        page_print(page, PLAIN, " %7s", brief_count(thread->pauses).text);
        put_times(page, thread->ns);
    }
    put_rest(page, summary->by_thread.count);
}

static void put_worst(struct page *page, const struct summary *summary)
{
    page_newline(page);
    page_wrap(page, BOLD, "Worst pauses");
    LIST_EACH (pause, summary->worst) {
        start_line(page, PLAIN, pause->operation);
        page_print(page, PLAIN, " %7s  at %s  %s", brief_ns(pause->duration_ns).text,
                   time_of_day(pause->time_ns).text, cause_label(pause->cause));
        page_newline(page);
    }
}

static void put_warnings(struct page *page, const struct summary *summary)
{
    if (summary->recomputed)
        page_wrap(page, DIM, "These figures cover only the records that were read.");
    if (summary->stalls > 0)
        page_wrap(page, WARNING,
                  "Outside pauses, threads stalled for memory %s times: %s in all, at most %s.",
                  brief_count(summary->stalls).text, brief_ns(summary->stall_ns).text,
                  brief_ns(summary->longest_stall_ns).text);
    if (summary->unfinished_pause_ns >= STUCK_NS)
        page_wrap(page, ALARM, "Not counted: a last pause that had lasted %s when the trace ended.",
                  brief_ns(summary->unfinished_pause_ns).text);
    if (summary->lost_pauses > 0 || summary->lost_threads > 0)
        page_wrap(page, ALARM,
                  "LOST, and missing from these figures: %s pauses, %s thread records.",
                  brief_count(summary->lost_pauses).text, brief_count(summary->lost_threads).text);
}

void put_summary(struct page *page, const char *jvm_name, const struct summary *summary)
{
    char during[64] = "", share[64] = "";

    if (summary->traced_ns != UNKNOWN) {
        snprintf(during, sizeof(during), " in %s", brief_ns(summary->traced_ns).text);
        snprintf(share, sizeof(share), " (%s of the time)",
                 brief_share(summary->total_ns, summary->traced_ns).text);
    }
    page_newline(page);
    if (summary->pauses <= 0) {
        page_wrap(page, BOLD, "%s: no pauses%s.", jvm_name, during);
        put_warnings(page, summary);
        return;
    }
    page_wrap(page, BOLD, "%s: %s pause%s%s, %s in all%s", jvm_name,
              brief_count(summary->pauses).text, summary->pauses == 1 ? "" : "s", during,
              brief_ns(summary->total_ns).text, share);
    page_wrap(page, PLAIN, "p50 %s, p99 %s, max %s", brief_ns(summary->p50_ns).text,
              brief_ns(summary->p99_ns).text, brief_ns(summary->max_ns).text);
    put_warnings(page, summary);
    put_histogram(page, summary);
    put_totals(page, summary, true);
    put_totals(page, summary, false);
    put_collections(page, summary);
    put_phases(page, summary);
    put_threads(page, summary);
    put_worst(page, summary);
    if (summary->advice.count) {
        page_newline(page);
        page_wrap(page, BOLD, "What to do");
    }
    LIST_EACH (advice, summary->advice) {
        page_print(page, WARNING, "  %-16s", cause_label(advice->cause));
        page_wrap(page, PLAIN, "%s", or_else(advice->text, "?"));
    }
}
