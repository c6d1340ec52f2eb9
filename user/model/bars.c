#include "model/bars.h"

/* A large heap's pauses are long. So some allowances grow to a multiple of the longest one. */
static const struct height {
    int64_t tolerated_per_mille, allowance_ns;
    int64_t times_longest, most_allowance_ns;
} heights[] = {
    [FATAL] = {5, 0, 0, 0},
    [FAULT] = {5, 30 * MS, 0, 0},
    [SHORTAGE] = {50, 30 * MS, 2, 400 * MS},
    [BURDEN] = {20, 100 * MS, 0, 0},
    [HABIT] = {20, 100 * MS, 2, 400 * MS},
    [NOISE] = {30, 150 * MS, 0, 0},
    [WORK] = {30, 80 * MS, 2, 400 * MS},
    [ROUTINE] = {100, 200 * MS, 3, 600 * SECOND},
};

enum bar bar_of(enum finding finding)
{
    static const enum bar bars[] = {
#define FINDING(id, code, bar, ...) bar,
#include "model/findings.def"
    };

    return bars[finding];
}

int64_t tolerated_ns(enum bar bar, int64_t span_ns)
{
    return scaled(span_ns, heights[bar].tolerated_per_mille, 1000);
}

void add_sums(struct sums *to, struct sums more)
{
    to->from_ns = to->pauses || to->waits ? least(to->from_ns, more.from_ns) : more.from_ns;
    to->pauses += more.pauses;
    to->longest_ns = most(to->longest_ns, more.longest_ns);
    to->full_pauses += more.full_pauses;
    to->full_gcs += more.full_gcs;
    to->failures += more.failures;
    to->waits += more.waits;
    add_known(&to->paused_ns, more.paused_ns);
    add_known(&to->waited_ns, more.waited_ns);
    add_known(&to->stalled_ns, more.stalled_ns);
    to->until_ns = most(to->until_ns, more.until_ns);
}

static int64_t allowance_ns(const struct height *height, int64_t longest_ns)
{
    return most(height->allowance_ns,
                least(height->times_longest * longest_ns, height->most_allowance_ns));
}

int64_t excess_at(const struct tally *tally, enum bar bar, int64_t time_ns)
{
    return tally->episode.excess_ns - tolerated_ns(bar, most(time_ns - tally->ever.until_ns, 0));
}

bool weigh(struct tally *tally, enum bar bar, struct sums event)
{
    const struct height *height = &heights[bar];
    struct episode *episode = &tally->episode;

    episode->excess_ns = excess_at(tally, bar, event.from_ns);
    if (episode->excess_ns <= 0)
        *episode = (struct episode){0};
    add_sums(&tally->ever, event);
    add_sums(&episode->pending, event);
    add_known(&episode->excess_ns,
              scaled(sums_ns(&event), 1000 - height->tolerated_per_mille, 1000));
    episode->longest_ns = most(episode->longest_ns, sums_ns(&event));
    int64_t bar_ns = allowance_ns(height, episode->longest_ns);

    if (bar != FATAL)
        episode->excess_ns = least(episode->excess_ns, 2 * bar_ns);
    episode->counts |= episode->excess_ns >= bar_ns;
    if (episode->counts) {
        add_sums(&tally->counted, episode->pending);
        episode->pending = (struct sums){0};
    }
    return episode->counts;
}
