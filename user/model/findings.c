#include "model/findings.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/bars.h"
#include "model/charges.h"
#include "model/copy.h"
#include "model/purpose.h"

#define FROZEN_NS SECOND
#define SHORT_PAUSE_NS (10 * MS)

void findings_start(struct findings *findings)
{
    *findings = (struct findings){.heap = no_heap_totals(), .last_purpose = UNKNOWN};
}

static struct situation situation_of(const struct findings *findings, const struct jvm_info *jvm,
                                     int64_t time_ns)
{
    /* A large heap's collections may lie further apart than an episode lasts. */
    uint64_t ongoing = findings->ongoing & findings->of_last_collection;

    for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
        if (findings->ongoing >> finding & 1 &&
            excess_at(&findings->of[finding], bar_of(finding), most(time_ns, 0)) > 0)
            ongoing |= 1ULL << finding;
    }
    return (struct situation){jvm, &findings->heap, &findings->young, findings->last_purpose,
                              ongoing};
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
    enum bar bar = bar_of((enum finding)finding);

    /* Whatever short collections consist of, only their share of the time can be wrong. */
    return bar == WORK && pause->duration_ns < SHORT_PAUSE_NS ? ROUTINE : bar;
}

static int64_t full_gcs_in(const struct pause *pause)
{
    int64_t count = 0;

    LIST_EACH (gc, pause->gc)
        count += gc->kind == GC_FULL;
    return count;
}

static bool tally_pause(struct findings *findings, const struct record *record,
                        struct charge charge, const struct situation *situation)
{
    const struct pause *pause = &record->pause;
    struct tally *tally = &findings->of[charge.finding];
    const char *requester = pause_requester_name(pause);
    int64_t from_ns = most(record->time_ns, 0);
    int cause = name_index(cause_names, finding_names[charge.finding]);
    bool is_lesser_wait = cause != UNKNOWN && cause != (int)pause_cause(pause);
    bool is_oom_dump =
        (charge.finding == FINDING_HEAP_FULL || charge.finding == FINDING_METASPACE) &&
        dumps_for_lack_of_memory(pause, situation);

    for (int activity = 0; activity < ACTIVITIES; activity++)
        add_known(&tally->work.ns[activity], pause->work[activity]);
    if (tally->pause.record && requester)
        tally->has_several_requesters |= !same_text(
            requester, or_else(pause_requester_name(&tally->pause.record->pause), requester));
    tally->heap = findings->heap;
    if (is_oom_dump)
        add_known(&tally->oom_dump_ns, charge.ns);
    else if (!is_lesser_wait) /* the pause names no culprit for that */
        keep_if_longest(&tally->pause, *record, charge.ns);
    if (charge.finding == FINDING_CPU_CONTENTION && !is_lesser_wait)
        rivals_add(&findings->rivals, record, charge.ns);
    if (cause == (int)pause_cause(pause))
        findings->ongoing |= 1ULL << charge.finding;
    return weigh(tally, is_oom_dump ? FATAL : bar_for(pause, charge.finding),
                 (struct sums){.pauses = 1,
                               .full_pauses = pause_kind(pause) == GC_FULL,
                               .full_gcs = full_gcs_in(pause),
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
    uint64_t counted = 0;

    for (size_t i = 0; i < COUNT_OF(charges.of) && charges.of[i].finding != UNKNOWN; i++) {
        if (!tally_pause(findings, record, charges.of[i], situation))
            continue;
        counted |= 1ULL << charges.of[i].finding;
        if (pause->verdict.finding == UNKNOWN)
            pause->verdict.finding = charges.of[i].finding;
    }
    if (pause_kind(pause) == GC_MINOR || pause_kind(pause) == GC_FULL) {
        findings->last_purpose = pause_purpose(pause);
        findings->of_last_collection = counted;
    }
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
    int64_t length_ns = is_stall ? record->stall.duration_ns : ns;

    /* A wait that the trace or the JVM ended in is a better example than the longest. */
    keep_if_longest(&tally->wait, *record, ended_by != UNKNOWN ? INT64_MAX : length_ns);
    tally->heap = findings->heap;
    findings->stalled_ns += is_stall ? ns : 0;
    weigh(tally, bar_of((enum finding)charge.finding),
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

/* A finished pause that began before the replayed stretch. It has all of a pause's fields. */
static bool is_cut_from_pause(const struct open_pause *open)
{
    return open->ended_by == ENDED_BY_RELEASE && open->so_far.seq > 0;
}

static void add_traced_part(struct findings *findings, const struct open_pause *open,
                            const struct jvm_info *jvm)
{
    /* Its time of day is not known here, so no episode is taken to last until then. */
    struct situation situation = situation_of(findings, jvm, INT64_MAX);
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
    struct situation situation = situation_of(findings, jvm, record->time_ns);
    const struct holdup *holdup = &record->holdup;

    findings->ongoing = situation.ongoing;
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

void findings_end(struct findings *findings, struct summary *summary, const struct jvm_info *jvm)
{
    LIST_EACH (open, summary->open_pauses)
        add_open_pause(findings, open, jvm);
    if (summary_may_end_stuck(summary))
        add_frozen(findings, NULL, summary->unfinished_pause_ns);
}

void findings_unshare(struct findings *findings)
{
    rivals_unshare(&findings->rivals);
    for (int finding = 0; finding < FINDINGS; finding++) {
        record_unshare(&findings->of[finding].pause.record);
        record_unshare(&findings->of[finding].wait.record);
    }
}

void findings_close(struct findings *findings)
{
    rivals_close(&findings->rivals);
    for (int finding = 0; finding < FINDINGS; finding++) {
        free(findings->of[finding].pause.record);
        free(findings->of[finding].wait.record);
        findings->of[finding].pause.record = findings->of[finding].wait.record = NULL;
    }
}
