#include "history/recent.h"

#define THREADS_IN_SUMMARY 64 /* the rest share one row */

static struct period period_from(int64_t from_ns)
{
    struct period period = {.totals = totals_new(), .from_ns = from_ns};

    period.totals->max_threads = THREADS_IN_SUMMARY;
    return period;
}

void recent_start(struct recent *recent, int64_t span_ns, int64_t now_ns)
{
    *recent = (struct recent){
        .older = period_from(now_ns), .span_ns = span_ns, .next_ns = now_ns + span_ns};
}

/* A look is dated by its end, and all else by its start. */
static int64_t began_ns(const struct record *record)
{
    if (record->type == RECORD_OPEN_PAUSE)
        return record->time_ns - most(record->open_pause.traced_ns, 0);
    if (record->type == RECORD_OPEN_STALL)
        return record->time_ns - most(record->stall.duration_ns, 0);
    return record->time_ns;
}

static void add_to(struct period *period, const struct record *record, const struct record *about)
{
    if (!period->totals || !record)
        return;
    struct record copy = *record;

    copy.owner = (struct owner){0};
    totals_add(period->totals, &copy, &about->jvm);
    period->from_ns = least(period->from_ns, most(began_ns(record), about->time_ns));
}

static const struct record *if_still_open(const struct record *look)
{
    return look && look->open_pause.ended_by == UNKNOWN ? look : NULL;
}

static void start_period(struct recent *recent, const struct record *about)
{
    struct period fresh = period_from(recent->next_ns);

    if (recent->newer.totals) {
        totals_free(recent->older.totals);
        recent->older = recent->newer;
    }
    const struct time_lost *before = &recent->older.totals->outside;

    /* What goes on is told of only once a minute. */
    add_to(&fresh, if_still_open(before->unfinished), about);
    add_to(&fresh, if_still_open(before->at_attach), about);
    add_to(&fresh, before->open_stall, about);
    recent->newer = fresh;
    recent->next_ns += recent->span_ns;
}

static void catch_up(struct recent *recent, const struct record *about, int64_t now_ns)
{
    int64_t idle_spans = (now_ns - recent->next_ns) / recent->span_ns - 1;

    recent->next_ns += most(idle_spans, 0) * recent->span_ns;
    while (now_ns >= recent->next_ns)
        start_period(recent, about);
}

void recent_add(struct recent *recent, const struct record *record, const struct record *about,
                int64_t now_ns)
{
    catch_up(recent, about, now_ns);
    add_to(&recent->older, record, about);
    add_to(&recent->newer, record, about);
    if (record->type == RECORD_LOST)
        recent_count_losses(recent, &record->lost);
}

void recent_count_losses(struct recent *recent, const struct lost *lost)
{
    lost_add(&recent->older.lost, lost);
    lost_add(&recent->newer.lost, lost);
}

struct record *recent_summary(struct recent *recent, const struct record *about, int64_t now_ns)
{
    catch_up(recent, about, now_ns);
    return totals_summarise_so_far(recent->older.totals, about, recent->older.from_ns, now_ns);
}

void recent_end(struct recent *recent)
{
    if (recent->older.totals)
        totals_free(recent->older.totals);
    if (recent->newer.totals)
        totals_free(recent->newer.totals);
    recent->older.totals = recent->newer.totals = NULL;
}
