/*
 * Healthy JVMs also collect, dump a thread and wait for a CPU. So each finding has a bar: a share
 * of the time that is tolerated, and an allowance on top. What exceeds the share adds up, and
 * drains again in calm times. An episode counts once its excess has passed the allowance. One
 * long pause, a short storm and a steady drain all show in this way, however long the trace is.
 */
#include "model/findings.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/copy.h"
#include "model/purpose.h"

#define FROZEN_NS SECOND
#define SHORT_PAUSE_NS (10 * MS)
#define ALWAYS_TOLD_NS SECOND
#define OF_COSTLIEST_PERCENT 5
#define OF_ALL_LOST_PERCENT 10

enum bar {
    FATAL,    /* however short */
    FAULT,    /* a healthy JVM has none of it */
    SHORTAGE, /* of room, so that even short pauses foretell worse */
    BURDEN,   /* a little of it is usual */
    HABIT,    /* so is a single longer pause */
    NOISE,    /* of any shared host; it must also be much of all the time lost */
    WORK,     /* a part of any collection */
    ROUTINE,  /* collecting itself */
};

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

static const enum bar bars[] = {
#define FINDING(id, code, bar, ...) bar,
#include "model/findings.def"
};

void findings_start(struct findings *findings)
{
    *findings = (struct findings){.heap = no_heap_totals(), .last_purpose = UNKNOWN};
}

static void add_sums(struct sums *to, struct sums more)
{
    to->from_ns = to->pauses || to->waits ? least(to->from_ns, more.from_ns) : more.from_ns;
    to->pauses += more.pauses;
    to->longest_ns = most(to->longest_ns, more.longest_ns);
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

/* An episode lasts until its excess has drained. Returns whether this one has passed the bar. */
static bool weigh(struct tally *tally, const struct height *height, struct sums event)
{
    struct episode *episode = &tally->episode;
    int64_t calm_ns = most(event.from_ns - tally->ever.until_ns, 0);

    episode->excess_ns -= scaled(calm_ns, height->tolerated_per_mille, 1000);
    if (episode->excess_ns <= 0)
        *episode = (struct episode){0};
    add_sums(&tally->ever, event);
    add_sums(&episode->pending, event);
    add_known(&episode->excess_ns,
              scaled(sums_ns(&event), 1000 - height->tolerated_per_mille, 1000));
    episode->longest_ns = most(episode->longest_ns, sums_ns(&event));
    int64_t bar_ns = allowance_ns(height, episode->longest_ns);

    episode->excess_ns = least(episode->excess_ns, 2 * bar_ns);
    episode->counts |= episode->excess_ns >= bar_ns;
    if (episode->counts) {
        add_sums(&tally->counted, episode->pending);
        episode->pending = (struct sums){0};
    }
    return episode->counts;
}

static void keep_if_longest(struct example *example, struct record record, int64_t ns)
{
    if (example->record && ns <= example->ns)
        return;
    if (record.type == RECORD_PAUSE)
        record.pause.threads.count = record.pause.profile.count = 0;
    free(example->record);
    *example = (struct example){record_copy(&record, NULL), ns};
}

static enum bar bar_for(const struct pause *pause, int finding)
{
    if (finding == FINDING_METASPACE && is_last_resort_for_metaspace(pause_last_gc(pause)->cause))
        return FATAL;
    /* Whatever short collections consist of, only their share of the time can be wrong. */
    return bars[finding] == WORK && pause->duration_ns < SHORT_PAUSE_NS ? ROUTINE : bars[finding];
}

static bool tally_pause(struct findings *findings, const struct record *record,
                        struct charge charge, const struct situation *situation)
{
    const struct pause *pause = &record->pause;
    struct tally *tally = &findings->of[charge.finding];
    const char *requester = pause_requester_name(pause);
    int64_t from_ns = most(record->time_ns, 0);

    for (int activity = 0; activity < ACTIVITIES; activity++)
        add_known(&tally->work.ns[activity], pause->work[activity]);
    if (tally->pause.record && requester)
        tally->has_several_requesters |= !same_text(
            requester, or_else(pause_requester_name(&tally->pause.record->pause), requester));
    tally->heap = findings->heap;
    if (dumps_for_lack_of_memory(pause, situation))
        add_known(&tally->last_dump_ns, charge.ns);
    else
        keep_if_longest(&tally->pause, *record, charge.ns);
    return weigh(tally, &heights[bar_for(pause, charge.finding)],
                 (struct sums){.pauses = 1,
                               .full_gcs = pause_kind(pause) == GC_FULL,
                               .failures = pause_failed_evacuation(pause),
                               .paused_ns = charge.ns,
                               .longest_ns = charge.ns,
                               .from_ns = from_ns,
                               .until_ns = from_ns + pause->duration_ns});
}

static void add_pause(struct findings *findings, struct record *record,
                      const struct situation *situation)
{
    struct pause *pause = &record->pause;

    if (pause_kind(pause) == GC_MINOR)
        mix_add(&findings->young, pause);
    struct charges charges = charge_pause(pause, situation);

    for (size_t i = 0; i < COUNT_OF(charges.of) && charges.of[i].finding != UNKNOWN; i++)
        if (tally_pause(findings, record, charges.of[i], situation) &&
            pause->verdict.finding == UNKNOWN)
            pause->verdict.finding = charges.of[i].finding;
    if (pause_kind(pause) == GC_MINOR || pause_kind(pause) == GC_FULL)
        findings->last_purpose = pause_purpose(pause);
}

static void add_wait(struct findings *findings, const struct record *record, struct charge charge,
                     int64_t span_ns)
{
    if (charge.finding == UNKNOWN)
        return;
    struct tally *tally = &findings->of[charge.finding];
    int64_t ns = most(charge.ns, 0), from_ns = most(record->time_ns, 0);
    bool is_stall = record->type == RECORD_STALL;
    int ended_by = is_stall ? record->stall.ended_by : UNKNOWN;

    if (record->type == RECORD_HOLDUP)
        ended_by = record->holdup.blame.ended_by;
    /* One that is still going on tells more than the longest. */
    keep_if_longest(&tally->wait, *record,
                    ended_by != UNKNOWN ? INT64_MAX
                    : is_stall          ? record->stall.duration_ns
                                        : ns);
    tally->heap = findings->heap;
    findings->stalled_ns += is_stall ? ns : 0;
    weigh(tally, &heights[bars[charge.finding]],
          (struct sums){.waits = 1,
                        .waited_ns = ns,
                        .stalled_ns = is_stall ? ns : 0,
                        .from_ns = from_ns,
                        .until_ns = from_ns + most(span_ns, ns)});
}

static bool is_frozen(const struct open_pause *open)
{
    return open->ended_by != ENDED_BY_RELEASE && most(open->age_ns, open->traced_ns) >= FROZEN_NS;
}

/* Such a one began before the stretch that is replayed, and knows all that a pause does. */
static bool is_cut_from_pause(const struct open_pause *open)
{
    return open->ended_by == ENDED_BY_RELEASE && open->so_far.seq > 0;
}

static void add_traced_part(struct findings *findings, const struct open_pause *open,
                            const struct jvm_info *jvm)
{
    struct situation situation = {jvm, &findings->heap, &findings->young, findings->last_purpose};
    struct record record = {.type = RECORD_PAUSE, .pause = open->so_far};

    if (open->so_far.duration_ns <= 0 || open->traced_ns <= 0)
        return;
    heap_totals_add(&findings->heap, &record, jvm);
    struct charges charges = charge_pause(&open->so_far, &situation);

    for (size_t i = 0; i < COUNT_OF(charges.of) && charges.of[i].finding != UNKNOWN; i++) {
        charges.of[i].ns = scaled(charges.of[i].ns, open->traced_ns, open->so_far.duration_ns);
        tally_pause(findings, &record, charges.of[i], &situation);
    }
}

void findings_add(struct findings *findings, struct record *record, const struct jvm_info *jvm,
                  int64_t stalled_ns)
{
    struct situation situation = {jvm, &findings->heap, &findings->young, findings->last_purpose};
    const struct holdup *holdup = &record->holdup;

    heap_totals_add(&findings->heap, record, jvm);
    if (record->type == RECORD_PAUSE) {
        add_pause(findings, record, &situation);
    } else if (record->type == RECORD_OPEN_PAUSE && is_frozen(&record->open_pause)) {
        record->open_pause.so_far.verdict.finding = FINDING_FROZEN;
    } else if (record->type == RECORD_OPEN_PAUSE && is_cut_from_pause(&record->open_pause)) {
        add_traced_part(findings, &record->open_pause, jvm);
    } else if (record->type == RECORD_STALL && record->stall.duration_ns > 0) {
        add_wait(findings, record,
                 (struct charge){finding_of_stall(&record->stall, &situation), stalled_ns},
                 stall_span_ns(&record->stall));
    } else if (record->type == RECORD_HOLDUP && holdup->kind != UNKNOWN) {
        add_wait(findings, record,
                 (struct charge){name_index(finding_names, holdup_kind_names[holdup->kind]),
                                 holdup->duration_ns},
                 holdup->span_ns);
    } else if (record->type == RECORD_HANDSHAKE) {
        add_wait(findings, record,
                 (struct charge){FINDING_VM_OPERATION, record->handshake.duration_ns}, 0);
    }
}

int64_t finding_lost_ns(const struct findings *findings, enum finding finding)
{
    return sums_ns(&findings->of[finding].counted);
}

static void add_frozen(struct findings *findings, const struct record *record, int64_t ns)
{
    struct tally *tally = &findings->of[FINDING_FROZEN];

    add_sums(&tally->counted, (struct sums){.pauses = 1, .paused_ns = ns});
    if (record)
        keep_if_longest(&tally->pause, *record, ns);
}

static void add_open_pause(struct findings *findings, struct open_pause *open,
                           const struct jvm_info *jvm)
{
    if (is_frozen(open)) {
        open->so_far.verdict.finding = FINDING_FROZEN;
        add_frozen(findings, &(struct record){.type = RECORD_OPEN_PAUSE, .open_pause = *open},
                   most(open->traced_ns, 1));
    } else if (!is_cut_from_pause(open)) {
        add_traced_part(findings, open, jvm);
    }
}

static struct sums settled(const struct findings *findings, enum finding finding,
                           const struct summary *summary)
{
    const struct tally *tally = &findings->of[finding];
    /* A short trace may hold too few long pauses to tell by their bar. */
    bool fills_trace = bars[finding] == ROUTINE && summary->traced_ns > 0 &&
                       sums_ns(&tally->ever) >=
                           most(ALWAYS_TOLD_NS, scaled(summary->traced_ns,
                                                       heights[ROUTINE].tolerated_per_mille, 1000));
    struct sums sums = fills_trace ? tally->ever : tally->counted;

    /* A pause that was told later may have taken over some of a stall's time. */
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
        if (bars[finding] == WORK && sums[finding].pauses && sums[FINDING_SURVIVORS].pauses &&
            mix_leans_to(&findings->of[FINDING_SURVIVORS].work, finding))
            fold(&sums[finding], &sums[FINDING_SURVIVORS]);
    }
}

static bool is_worth_telling(const struct facts *facts, int64_t costliest_ns)
{
    const struct summary *summary = facts->summary;
    int64_t lost_ns = sums_ns(&facts->sums),
            all_ns = most(summary->time_lost_ns, summary->total_ns);

    if (lost_ns <= 0)
        return false;
    if (facts->finding == FINDING_FROZEN ||
        most(facts->tally->pause.ns, facts->tally->wait.ns) >= ALWAYS_TOLD_NS)
        return true;
    return lost_ns >= scaled(costliest_ns, OF_COSTLIEST_PERCENT, 100) &&
           (bars[facts->finding] != NOISE || lost_ns >= scaled(all_ns, OF_ALL_LOST_PERCENT, 100));
}

static int costliest_first(const void *a, const void *b)
{
    const struct told_finding *left = a, *right = b;

    return (left->lost_ns < right->lost_ns) - (left->lost_ns > right->lost_ns);
}

void findings_conclude(struct findings *findings, struct summary *summary,
                       const struct record *about, struct arena *arena)
{
    struct sums sums[FINDINGS];
    int64_t costliest_ns = 0;

    LIST_EACH (open, summary->open_pauses)
        add_open_pause(findings, open, &about->jvm);
    if (summary_may_end_stuck(summary))
        add_frozen(findings, NULL, summary->unfinished_pause_ns);
    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        sums[finding] = settled(findings, finding, summary);
        costliest_ns = most(costliest_ns, sums_ns(&sums[finding]));
    }
    fold_survivors(findings, sums);
    fold_shortages(sums);
    summary->findings.items = arena_alloc(arena, FINDINGS * sizeof(struct told_finding));
    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        struct facts facts = {
            finding, sums[finding], &findings->of[finding], &findings->heap, about, summary, arena};

        if (is_worth_telling(&facts, costliest_ns))
            summary->findings.items[summary->findings.count++] = tell_finding(&facts);
    }
    qsort(summary->findings.items, summary->findings.count, sizeof(struct told_finding),
          costliest_first);
}

void findings_close(struct findings *findings)
{
    for (int finding = 0; finding < FINDINGS; finding++) {
        free(findings->of[finding].pause.record);
        free(findings->of[finding].wait.record);
        findings->of[finding].pause.record = findings->of[finding].wait.record = NULL;
    }
}
