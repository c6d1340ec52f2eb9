#include "model/ranking.h"

#include <stdlib.h>

#include "model/bars.h"

#define ALWAYS_REPORTED_NS SECOND
#define OF_COSTLIEST_PERCENT 5
#define OF_ALL_LOST_PERCENT 10

static struct sums settled(const struct findings *findings, enum finding finding,
                           const struct summary *summary)
{
    const struct tally *tally = &findings->of[finding];
    /* A short trace may hold too few long pauses to pass the bar. */
    bool fills_trace = bar_of(finding) == ROUTINE && summary->traced_ns > 0 &&
                       sums_ns(&tally->ever) >=
                           most(ALWAYS_REPORTED_NS, tolerated_ns(ROUTINE, summary->traced_ns));
    struct sums sums = fills_trace ? tally->ever : tally->counted;

    /* A pause that was recorded later may have taken over some of a stall's time. */
    if (summary->stalled_ns != UNKNOWN && summary->stalled_ns < findings->stalled_ns)
        sums.waited_ns -=
            sums.stalled_ns - scaled(sums.stalled_ns, summary->stalled_ns, findings->stalled_ns);
    return sums;
}

static void fold(struct sums *into, struct sums *from)
{
    add_sums(into, *from);
    *from = (struct sums){0};
}

/* A heap runs short of room before it is seen to be full. Two sizes in the advice would confuse. */
static void fold_shortages(struct sums sums[FINDINGS])
{
    static const enum finding early_signs[] = {FINDING_ALLOCATION_STALL, FINDING_EVACUATION_FAILURE,
                                               FINDING_SURVIVORS};

    for (size_t i = 0; i < COUNT_OF(early_signs); i++) {
        struct sums *sign = &sums[early_signs[i]];

        if (sums_ns(sign) && sums_ns(sign) <= sums_ns(&sums[FINDING_HEAP_FULL]))
            fold(&sums[FINDING_HEAP_FULL], sign);
    }
}

/* Ordinary copying is the finding of last resort: if a closer one fits it, it is part of that. */
static void fold_survivors(const struct findings *findings, struct sums sums[FINDINGS])
{
    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        if (bar_of(finding) == WORK && sums[finding].pauses && sums[FINDING_SURVIVORS].pauses &&
            mix_leans_to(&findings->of[FINDING_SURVIVORS].work, finding))
            fold(&sums[finding], &sums[FINDING_SURVIVORS]);
    }
}

static bool has_run_out(const struct facts *facts)
{
    return facts->tally->oom_dump_ns ||
           (facts->finding == FINDING_METASPACE && facts->heap->has_run_out_of_metaspace);
}

static bool is_worth_reporting(const struct facts *facts, int64_t costliest_ns)
{
    const struct summary *summary = facts->summary;
    int64_t lost_ns = sums_ns(&facts->sums),
            all_ns = most(summary->time_lost_ns, summary->total_ns);

    if (lost_ns <= 0)
        return false;
    if (facts->finding == FINDING_FROZEN || has_run_out(facts) ||
        most(facts->tally->pause.ns, facts->tally->wait.ns) >= ALWAYS_REPORTED_NS)
        return true;
    return lost_ns >= scaled(costliest_ns, OF_COSTLIEST_PERCENT, 100) &&
           (bar_of(facts->finding) != NOISE || lost_ns >= scaled(all_ns, OF_ALL_LOST_PERCENT, 100));
}

static int costliest_first(const void *a, const void *b)
{
    const struct told_finding *left = a, *right = b;

    return (left->lost_ns < right->lost_ns) - (left->lost_ns > right->lost_ns);
}

void rank_findings(const struct findings *findings, struct summary *summary,
                   const struct record *about, struct arena *arena)
{
    struct sums sums[FINDINGS];
    int64_t costliest_ns = 0;

    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        sums[finding] = settled(findings, finding, summary);
        costliest_ns = most(costliest_ns, sums_ns(&sums[finding]));
    }
    fold_survivors(findings, sums);
    fold_shortages(sums);
    summary->findings.items = arena_alloc(arena, FINDINGS * sizeof(struct told_finding));
    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        struct facts facts = {
            finding, sums[finding], &findings->of[finding], &findings->heap, about,
            summary, arena,         &findings->rivals};

        if (is_worth_reporting(&facts, costliest_ns))
            summary->findings.items[summary->findings.count++] = tell_finding(&facts);
    }
    qsort(summary->findings.items, summary->findings.count, sizeof(struct told_finding),
          costliest_first);
}
