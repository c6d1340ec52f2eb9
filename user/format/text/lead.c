#include "format/text/lead.h"

#include "base/utf8.h"
#include "format/text/detail.h"
#include "model/loss_words.h"

#define AMOUNT_COLUMNS 10
#define OVER_AFTER_NS (60 * SECOND)

static struct screen *with_amount(struct screen *screen, int64_t ns)
{
    screen_print(screen, PLAIN, "%*s  ", AMOUNT_COLUMNS - 2,
                 ns == UNKNOWN ? "" : brief_ns(ns).text);
    return screen;
}

static void put_open(struct screen *screen, const struct open_pause *open, int64_t pid)
{
    struct arena arena = {0};

    screen_wrap(with_amount(screen, open->traced_ns), ALARM, "in %s: %s, %s old, %s",
                open_pause_in_words(open), or_else(open->so_far.operation, "operation unknown"),
                age_in_words(open, &arena), why_so_far(open, &arena));
    put_open_pause_evidence(screen, open, pid, AMOUNT_COLUMNS);
    arena_free(&arena);
}

static void put_holdups(struct screen *screen, const struct holdup_total *total)
{
    int kind = name_index(holdup_kind_names, total->name);
    struct arena arena = {0};
    const char *blamed = holdup_line(kind, &total->blame, &arena);

    screen_wrap(with_amount(screen, total->total_ns), WARNING, "%s",
                holdups_in_words(total, &arena));
    if (blamed)
        screen_wrap(with_amount(screen, UNKNOWN), PLAIN, "%s", blamed);
    arena_free(&arena);
}

static void put_stalls(struct screen *screen, const struct summary *summary)
{
    struct arena arena = {0};

    screen_wrap(with_amount(screen, summary->stalled_ns), WARNING,
                "in which threads stalled, outside pauses");
    LIST_EACH (total, summary->by_stall)
        screen_wrap(with_amount(screen, UNKNOWN), PLAIN, "%s", stalls_in_words(total, &arena));
    arena_free(&arena);
}

static void put_pauses(struct screen *screen, const struct summary *summary)
{
    screen_wrap(with_amount(screen, summary->total_ns), PLAIN,
                "in %s %spause%s: p50 %s, p99 %s, max %s", brief_count(summary->pauses).text,
                summary->open_pauses.count ? "other " : "", summary->pauses == 1 ? "" : "s",
                brief_ns(summary->p50_ns).text, brief_ns(summary->p99_ns).text,
                brief_ns(summary->max_ns).text);
}

/* Holdups are in order already. Stalls and pauses each go before the first that cost less. */
static void put_costliest_first(struct screen *screen, const struct summary *summary)
{
    const struct holdup_total *holdup = summary->by_holdup.items;
    int64_t stalls_ns = summary->by_stall.count ? most(summary->stalled_ns, 0) : UNKNOWN;
    int64_t pauses_ns = summary->pauses > 0 ? most(summary->total_ns, 0) : UNKNOWN;

    for (size_t left = summary->by_holdup.count; left || most(stalls_ns, pauses_ns) != UNKNOWN;) {
        if (left && holdup->total_ns >= most(stalls_ns, pauses_ns)) {
            put_holdups(screen, holdup++);
            left--;
        } else if (stalls_ns > pauses_ns) {
            put_stalls(screen, summary);
            stalls_ns = UNKNOWN;
        } else {
            put_pauses(screen, summary);
            pauses_ns = UNKNOWN;
        }
    }
}

bool put_time_lost(struct screen *screen, const char *jvm_name, const struct record *record)
{
    const struct summary *summary = &record->summary;

    if (!summary->open_pauses.count && !summary->by_holdup.count && !summary->by_stall.count)
        return false;
    if (summary->traced_ns == UNKNOWN)
        screen_wrap(screen, BOLD, "%s: lost %s", jvm_name, brief_ns(summary->time_lost_ns).text);
    else
        screen_wrap(screen, BOLD, "%s: lost %s in %s (%s of the time)", jvm_name,
                    brief_ns(summary->time_lost_ns).text, brief_ns(summary->traced_ns).text,
                    brief_share(summary->time_lost_ns, summary->traced_ns).text);
    LIST_EACH (open, summary->open_pauses)
        put_open(screen, open, record->pid);
    put_costliest_first(screen, summary);
    return true;
}

static void put_finding(struct screen *screen, const struct told_finding *finding, int64_t end_ns)
{
    screen_wrap(with_amount(screen, finding->lost_ns), WARNING, "%s [%s]",
                or_else(finding->text, "?"), or_else(finding->code, "?"));
    if (finding->last_ns != UNKNOWN && end_ns - finding->last_ns >= OVER_AFTER_NS)
        screen_wrap(with_amount(screen, UNKNOWN), PLAIN, "Last seen at %s, %s before the end.",
                    time_of_day(finding->last_ns).text, brief_ns(end_ns - finding->last_ns).text);
    if (finding->advice)
        screen_wrap(with_amount(screen, UNKNOWN), BOLD, "What to do: %s", finding->advice);
    screen_newline(screen);
}

void put_findings(struct screen *screen, const char *jvm_name, const struct record *record)
{
    const struct summary *summary = &record->summary;
    size_t count = summary->findings.count;
    bool has_lost_much = summary->traced_ns > 0 && summary->time_lost_ns > summary->traced_ns / 10;

    if (!count) {
        if (summary->pauses > 0)
            screen_wrap(screen, PLAIN, "No findings for %s.%s", jvm_name,
                        has_lost_much ? " It did lose time, so a longer trace may show more." : "");
        return;
    }
    screen_wrap(screen, BOLD, "%zu finding%s for %s", count, count == 1 ? "" : "s", jvm_name);
    LIST_EACH (finding, summary->findings)
        put_finding(screen, finding, record->time_ns);
}

void repeat_first_finding(struct screen *screen, const struct summary *summary)
{
    if (!summary->findings.count)
        return;
    screen_newline(screen);
    screen_wrap(screen, BOLD, "The first finding again");
    put_finding(screen, summary->findings.items, UNKNOWN);
}

void put_heap(struct screen *screen, const struct summary *summary)
{
    const struct heap_summary *heap = &summary->heap;
    struct arena arena = {0};
    const struct {
        int64_t bytes;
        const char *what;
    } figures[] = {{heap->live_bytes, " live at most"},
                   {heap->committed_bytes, " committed"},
                   {heap->max_bytes, " maximum"},
                   {heap->allocated_bytes > 0 && summary->traced_ns > 0
                        ? scaled(heap->allocated_bytes, SECOND, summary->traced_ns)
                        : UNKNOWN,
                    "/s allocated"},
                   {heap->promoted_bytes, " promoted"}};
    const char *line = NULL;

    for (size_t i = 0; i < COUNT_OF(figures) && heap->live_bytes != UNKNOWN; i++)
        if (figures[i].bytes != UNKNOWN)
            line = arena_printf(&arena, "%s%s%s%s", or_else(line, "heap: "), line ? ", " : "",
                                brief_bytes(figures[i].bytes).text, figures[i].what);
    if (line)
        screen_wrap(screen, PLAIN, "%s", line);
    arena_free(&arena);
}
