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
    *recent = (struct recent){.older = period_from(now_ns),
                              .span_ns = span_ns,
                              .started_ns = now_ns,
                              .next_ns = now_ns + span_ns};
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

static void add_to(struct period *period, const struct record *record, const struct record *about,
                   int64_t from_ns)
{
    struct record copy = *record;

    if (!period->totals)
        return;
    copy.owner = (struct owner){0};
    totals_add(period->totals, &copy, &about->jvm);
    period->from_ns = least(period->from_ns, from_ns);
}

static int64_t steady_start_ns(const struct recent *recent, const struct record *record,
                               struct moment now)
{
    return most(began_ns(record) - now.wall_ns + now.steady_ns, recent->started_ns);
}

static void start_period(struct recent *recent, const struct record *about, struct moment now)
{
    struct period fresh = period_from(recent->next_ns);

    if (recent->newer.totals) {
        totals_free(recent->older.totals);
        recent->older = recent->newer;
    }
    struct record *open[MAX_STILL_OPEN];

    /* Carry over what is still open, as it is reported only once a minute. */
    for (size_t i = time_lost_still_open(&recent->older.totals->outside, open); i--;)
        add_to(&fresh, open[i], about, steady_start_ns(recent, open[i], now));
    recent->newer = fresh;
    recent->next_ns += recent->span_ns;
}

static void catch_up(struct recent *recent, const struct record *about, struct moment now)
{
    int64_t idle_spans = (now.steady_ns - recent->next_ns) / recent->span_ns - 1;

    recent->next_ns += most(idle_spans, 0) * recent->span_ns;
    while (now.steady_ns >= recent->next_ns)
        start_period(recent, about, now);
}

void recent_add(struct recent *recent, const struct record *record, const struct record *about,
                struct moment now)
{
    int64_t from_ns = steady_start_ns(recent, record, now);

    catch_up(recent, about, now);
    add_to(&recent->older, record, about, from_ns);
    add_to(&recent->newer, record, about, from_ns);
    if (record->type == RECORD_LOST)
        recent_count_losses(recent, &record->lost);
}

void recent_count_losses(struct recent *recent, const struct lost *lost)
{
    lost_add(&recent->older.lost, lost);
    lost_add(&recent->newer.lost, lost);
}

struct record *recent_summary(struct recent *recent, const struct record *about, struct moment now)
{
    catch_up(recent, about, now);
    return totals_summarise_so_far(recent->older.totals, about,
                                   now.steady_ns - recent->older.from_ns, now.wall_ns);
}

void recent_end(struct recent *recent)
{
    if (recent->older.totals)
        totals_free(recent->older.totals);
    if (recent->newer.totals)
        totals_free(recent->newer.totals);
    recent->older.totals = recent->newer.totals = NULL;
}
