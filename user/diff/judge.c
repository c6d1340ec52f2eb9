/*
 * Time lost is judged per second, and per gigabyte allocated, which stands for the work done. Where
 * the two disagree, the answer depends on why the allocation changed, which a recording cannot
 * show.
 */
#include "diff/judge.h"

#include "base/utf8.h"
#include "diff/caveats.h"
#include "diff/match.h"

#define STANDARD_ERRORS 2
#define TIMES_FOR_A_HINT 1.2
#define TIMES_FOR_A_CHANGE 1.5 /* on a shared host, two runs of one program come close to it */
#define PAUSES_FOR_P99 100
#define NEGLIGIBLE_NS_PER_SECOND MS
#define TIMES_FOR_ANOTHER_LOAD 4
#define TIMES_FOR_OTHER_LENGTHS 2
#define NOTABLE_PAUSE_NS (10 * MS)
#define TIMES_FOR_ANOTHER_LONGEST 3
#define NOTABLE_LONGEST_NS (100 * MS)

const char *const outcome_names[] = {"better", "worse", "same", "depends"};

enum trend {
    FELL = -1,
    LEVEL,
    ROSE,
    IN_DOUBT, /* chance could make or hide a change */
};

typedef int64_t rate_of(const struct program *program, int64_t amount);

static double square(double number)
{
    return number * number;
}

static bool differ(int64_t one, int64_t other, double times)
{
    return one != other && (double)most(one, other) >= times * (double)least(one, other);
}

static enum trend trend_of(const struct comparison *comparison, rate_of *rate)
{
    int64_t lost[SIDES];
    double variance = 0;

    for (int side = 0; side < SIDES; side++) {
        const struct program *program = &comparison->of[side];

        lost[side] = rate(program, program->lost_ns);
        /* A JVM that loses nearly all its time varies little from run to run. */
        double running_share =
            (double)most(program->traced_ns - program->lost_ns, 0) / (double)program->traced_ns;

        if (program->lost_ns)
            variance += running_share * program->variance *
                        square((double)lost[side] / (double)program->lost_ns);
    }
    double doubt = square(STANDARD_ERRORS) * variance;

    if (!differ(lost[BEFORE], lost[AFTER], TIMES_FOR_A_CHANGE))
        return doubt > square((double)most(lost[BEFORE], lost[AFTER]) / 2) ? IN_DOUBT : LEVEL;
    if (doubt > square((double)(lost[AFTER] - lost[BEFORE])))
        return IN_DOUBT;
    return lost[AFTER] > lost[BEFORE] ? ROSE : FELL;
}

static const char *figures(const struct comparison *comparison, struct arena *arena)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];
    int64_t was_ns = per_gb(before, before->lost_ns), is_ns = per_gb(after, after->lost_ns);
    const char *text = arena_printf(arena, "Time lost went from %s to %s of the time",
                                    brief_share(before->lost_ns, before->traced_ns).text,
                                    brief_share(after->lost_ns, after->traced_ns).text);

    if (least(was_ns, is_ns) == UNKNOWN)
        return arena_printf(arena, "%s.", text);
    return arena_printf(arena, "%s, and from %s to %s per GB allocated.", text,
                        brief_ns(was_ns).text, brief_ns(is_ns).text);
}

/* Fewer pauses may be longer ones, and the other way round. */
static const char *lengths(const struct comparison *comparison, struct arena *arena)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];
    bool has_p99 = least(before->pauses, after->pauses) >= PAUSES_FOR_P99;
    int64_t was_ns = has_p99 ? before->p99_ns : before->p50_ns;
    int64_t is_ns = has_p99 ? after->p99_ns : after->p50_ns;

    if (least(was_ns, is_ns) == UNKNOWN || most(was_ns, is_ns) < NOTABLE_PAUSE_NS ||
        !differ(was_ns, is_ns, TIMES_FOR_OTHER_LENGTHS))
        return "";
    return arena_printf(arena, " Pauses got %s: %s went from %s to %s.",
                        is_ns > was_ns ? "longer" : "shorter", has_p99 ? "p99" : "p50",
                        brief_ns(was_ns).text, brief_ns(is_ns).text);
}

/* One long pause hardly moves the totals of a long run, and yet is what users feel. */
static const char *longest(const struct comparison *comparison, struct arena *arena)
{
    int64_t was_ns = most(comparison->of[BEFORE].max_ns, 0);
    int64_t is_ns = most(comparison->of[AFTER].max_ns, 0);

    if (most(was_ns, is_ns) < NOTABLE_LONGEST_NS ||
        !differ(was_ns, is_ns, TIMES_FOR_ANOTHER_LONGEST))
        return NULL;
    return arena_printf(arena, "The longest pause went from %s to %s.", brief_ns(was_ns).text,
                        brief_ns(is_ns).text);
}

static void conclude(struct comparison *comparison, enum outcome outcome, const char *answer,
                     struct arena *arena)
{
    comparison->outcome = (int)outcome;
    comparison->text = arena_printf(arena, "%s %s%s", answer, figures(comparison, arena),
                                    lengths(comparison, arena));
}

static void refuse(struct comparison *comparison, const char *why, struct arena *arena)
{
    comparison->text = arena_printf(arena, "Cannot tell. %s", why);
    if (least(comparison->of[BEFORE].traced_ns, comparison->of[AFTER].traced_ns) > 0)
        comparison->text =
            arena_printf(arena, "%s %s", comparison->text, figures(comparison, arena));
}

static void conclude_level(struct comparison *comparison, struct arena *arena)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];

    if (differ(loss_rate(before), loss_rate(after), TIMES_FOR_A_HINT))
        add_caveat(comparison, "small_change",
                   "Two runs without any change can differ by this much. Repeat both, to see "
                   "whether it holds.");
    conclude(comparison, OUTCOME_SAME, "No clear change in the total.", arena);
}

static int64_t own_loss_per_second(const struct program *program)
{
    static const enum cause others[] = {CAUSE_CPU_CONTENTION, CAUSE_CPU_STEAL};
    int64_t ns = program->lost_ns;

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const struct amount *amount = amounts_find(&program->causes, cause_names[others[i]]);

        ns = most(ns - (amount ? amount->ns : 0), 0);
    }
    return per_second(program, ns);
}

/* A change that is mostly in waiting for a CPU may only mean that the host's load changed. */
static void conclude_change(struct comparison *comparison, enum trend trend, struct arena *arena)
{
    const struct program *more = &comparison->of[trend == FELL ? BEFORE : AFTER];
    const struct program *less = &comparison->of[trend == FELL ? AFTER : BEFORE];
    int64_t change_ns = loss_rate(more) - loss_rate(less);
    int64_t more_own_ns = own_loss_per_second(more), less_own_ns = own_loss_per_second(less);
    bool is_due_to_host = more_own_ns - less_own_ns < change_ns / 2 &&
                          (double)more_own_ns <= TIMES_FOR_A_CHANGE * (double)less_own_ns;
    const char *word = trend == FELL ? "Better" : "Worse";
    const char *answer = arena_printf(arena, "%s.", word);
    enum outcome outcome = trend == FELL ? OUTCOME_BETTER : OUTCOME_WORSE;

    if (trend_of(comparison, per_second) != trend) {
        answer = arena_printf(arena, "%s for the work done.", word);
    } else if (is_due_to_host) {
        add_caveat(comparison, "other_processes",
                   "The difference is in waiting for a CPU, which depends on what else ran.");
        answer = arena_printf(arena, "%s, but perhaps only because the host was %s.", word,
                              trend == FELL ? "quieter" : "busier");
        outcome = OUTCOME_DEPENDS;
    }
    conclude(comparison, outcome, answer, arena);
}

static void conclude_by(struct comparison *comparison, enum trend trend, struct arena *arena)
{
    if (trend == IN_DOUBT)
        refuse(comparison,
               add_caveat(comparison, "too_few_events",
                          "The time lost rests on so few pauses or waits that chance could make "
                          "or hide a change. Record for longer."),
               arena);
    else if (trend == LEVEL)
        conclude_level(comparison, arena);
    else
        conclude_change(comparison, trend, arena);
}

/* The run that lost less may have had nothing to do. */
static void judge_without_allocation(struct comparison *comparison, enum trend trend,
                                     struct arena *arena)
{
    const struct program *of = comparison->of;
    enum side calmer = trend == FELL ? AFTER : BEFORE;
    bool is_known[] = {allocation_rate(&of[BEFORE]) > 0, allocation_rate(&of[AFTER]) > 0};

    add_caveat(comparison, "unknown_allocation",
               arena_printf(arena,
                            "%s too few collections with known sizes to tell how much was "
                            "allocated, and so whether the load was the same.",
                            is_known[BEFORE] == is_known[AFTER]
                                ? "Both have"
                                : arena_printf(arena, "%s has", side_names[is_known[BEFORE]])));
    if ((trend == FELL || trend == ROSE) && !is_known[calmer] && is_known[!calmer])
        conclude(comparison, OUTCOME_DEPENDS,
                 trend == FELL ? "Better, if the load was the same."
                               : "Worse, if the load was the same.",
                 arena);
    else
        conclude_by(comparison, trend, arena);
}

static const char *in_words(enum trend trend)
{
    if (trend == FELL)
        return "better";
    return trend == ROSE ? "worse" : "not clearly different";
}

static bool loses_more(const struct comparison *comparison)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];

    return (double)loss_rate(after) >= TIMES_FOR_A_HINT * (double)loss_rate(before);
}

static void judge_other_allocation(struct comparison *comparison, enum trend by_time,
                                   struct arena *arena)
{
    int64_t was = allocation_rate(&comparison->of[BEFORE]),
            is = allocation_rate(&comparison->of[AFTER]);
    enum trend by_work = trend_of(comparison, per_gb), for_busier = is > was ? FELL : ROSE;
    const char *how = arena_printf(arena, "Allocation went from %s to %s a second",
                                   brief_bytes(was).text, brief_bytes(is).text);

    if (by_work != for_busier && differ(was, is, TIMES_FOR_ANOTHER_LOAD)) {
        refuse(comparison,
               add_caveat(comparison, "too_different",
                          arena_printf(arena,
                                       "%s, so the runs may have had quite different loads. If the "
                                       "load was the same, it is %s.",
                                       how, in_words(by_time))),
               arena);
        return;
    }
    add_caveat(comparison, "different_allocation",
               arena_printf(arena, "%s: the program did %s work, or made %s garbage for it.", how,
                            is > was ? "more" : "less", is > was ? "more" : "less"));
    if (by_work == by_time || by_work == IN_DOUBT || (by_work == FELL && !loses_more(comparison)))
        conclude_by(comparison, by_work, arena);
    else
        conclude(comparison, OUTCOME_DEPENDS,
                 arena_printf(arena,
                              "It depends. If the program did %s work, it is %s. If it did the "
                              "same work, it is %s.",
                              is > was ? "more" : "less", in_words(by_work), in_words(by_time)),
                 arena);
}

void judge_comparison(struct comparison *comparison, struct arena *arena)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];

    comparison->outcome = UNKNOWN;
    if (!is_matched(comparison)) {
        comparison->text = before->about ? "Only in BEFORE." : "Only in AFTER.";
        return;
    }
    list_changes(comparison, arena);
    const char *blocker = list_caveats(comparison, arena);
    int64_t was = allocation_rate(before), is = allocation_rate(after);

    if (blocker)
        refuse(comparison, blocker, arena);
    else if (most(loss_rate(before), loss_rate(after)) < NEGLIGIBLE_NS_PER_SECOND)
        conclude(comparison, OUTCOME_SAME, "Both lose little in total.", arena);
    else if (least(was, is) <= 0)
        judge_without_allocation(comparison, trend_of(comparison, per_second), arena);
    else if (differ(was, is, TIMES_FOR_A_HINT))
        judge_other_allocation(comparison, trend_of(comparison, per_second), arena);
    else
        conclude_by(comparison, trend_of(comparison, per_second), arena);
    const char *outlier = longest(comparison, arena);

    if (outlier)
        comparison->text = arena_printf(arena, "%s %s", comparison->text,
                                        add_caveat(comparison, "longest_pause", outlier));
}
