#include "diff/caveats.h"

#include <string.h>

#include "base/utf8.h"

#define DIGITS "0123456789"
#define SHORTEST_NS (10 * SECOND)
#define TIMES_AS_LONG 5
#define MISSING_PERCENT 10 /* of the pauses or of the time lost */

const char *const side_names[] = {"BEFORE", "AFTER"};

const char *add_caveat(struct comparison *comparison, const char *code, const char *text)
{
    *APPEND(comparison->caveats) = (struct note){code, text};
    return text;
}

static void add_change(struct comparison *comparison, struct setting setting)
{
    const char *before = setting.values[BEFORE], *after = setting.values[AFTER];

    if (before && after && !same_text(before, after))
        *APPEND(comparison->changes) = setting;
}

static const char *words_or_null(int64_t number, struct brief (*in_words)(int64_t),
                                 struct arena *arena)
{
    return number == UNKNOWN ? NULL : arena_copy(arena, in_words(number).text);
}

static const char *flags_of(const struct jvm_info *jvm, struct arena *arena)
{
    const char *text = NULL;

    LIST_EACH (flag, jvm->flags)
        text = arena_printf(arena, "%.200s%s%s", or_else(text, ""), text ? " " : "",
                            or_else(*flag, "?"));
    return or_else(text, jvm->collector ? "none" : NULL);
}

void list_changes(struct comparison *comparison, struct arena *arena)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];
    const struct jvm_info *was = &before->about->jvm, *is = &after->about->jvm;
    /* Each collector turns on flags of its own. */
    bool has_one_collector = same_text(was->collector, is->collector);

#define TEXTS(field)                                                                               \
    {                                                                                              \
        was->field, is->field                                                                      \
    }
#define NUMBERS(from, to, field, in_words)                                                         \
    {                                                                                              \
        words_or_null((from)->field, in_words, arena), words_or_null((to)->field, in_words, arena) \
    }
    const struct setting settings[] = {
        {"place", "container or unit", {before->place, after->place}},
        {"java_version", "Java", TEXTS(java_version)},
        {"collector", "collector", TEXTS(collector)},
        {"heap_initial", "-Xms", NUMBERS(was, is, sizes.heap_initial_bytes, brief_bytes)},
        {"heap_max", "-Xmx", NUMBERS(was, is, sizes.heap_max_bytes, brief_bytes)},
        {"young_max", "young generation", NUMBERS(was, is, sizes.young_max_bytes, brief_bytes)},
        {"pause_goal", "pause goal", NUMBERS(was, is, sizes.pause_goal_ns, brief_ns)},
        {"gc_workers", "GC workers", NUMBERS(was, is, gc_workers, brief_count)},
        {"flags", "flags", {has_one_collector ? flags_of(was, arena) : NULL, flags_of(is, arena)}},
        {"host", "host", TEXTS(host)},
        {"cpus", "the host's CPUs", NUMBERS(before, after, cpus, brief_count)},
        {"jvms", "JVMs", NUMBERS(before, after, jvms, brief_count)},
    };

    for (size_t i = 0; i < COUNT_OF(settings) && !before->is_mixed && !after->is_mixed; i++)
        add_change(comparison, settings[i]);
}

/* Each of these three adds its caveats, and returns one that rules out a verdict, or NULL. */
static const char *too_short(struct comparison *comparison, enum side side, struct arena *arena)
{
    const struct program *program = &comparison->of[side];

    if (program->traced_ns == UNKNOWN)
        return add_caveat(comparison, "unknown_length",
                          arena_printf(arena,
                                       "%s does not say how long it was traced, as it lacks its "
                                       "jvm and summary records.",
                                       side_names[side]));
    if (program->longest_traced_ns >= SHORTEST_NS)
        return NULL;
    return add_caveat(
        comparison, "too_short",
        arena_printf(
            arena,
            "%s is too short: %s%s. Record at least %s of each, and preferably a few minutes.",
            side_names[side], brief_ns(program->longest_traced_ns).text,
            program->jvms > 1 ? " at most for one JVM" : "", brief_ns(SHORTEST_NS).text));
}

static const char *incomplete(struct comparison *comparison, enum side side, struct arena *arena)
{
    const struct program *program = &comparison->of[side], *other = &comparison->of[!side];
    const char *name = side_names[side], *blocker = NULL;

    if (program->lacks_short_pauses)
        blocker = add_caveat(comparison, "incomplete",
                             arena_printf(arena,
                                          "%s was recorded with --min and then cut short or "
                                          "filtered, so its totals lack the shorter pauses.",
                                          name));
    if (program->lost_pauses) {
        const char *text = add_caveat(comparison, "lost_pauses",
                                      arena_printf(arena, "%s lacks %s pauses that were lost.",
                                                   name, brief_count(program->lost_pauses).text));

        if (program->lost_pauses > scaled(program->pauses, MISSING_PERCENT, 100))
            blocker = or_else(blocker, text);
    }
    if (program->has_only_pauses && !other->has_only_pauses) {
        const char *text = add_caveat(
            comparison, "older_recording",
            arena_printf(arena, "%s is from a release that counted only finished pauses.", name));

        if (other->lost_ns - other->paused_ns > scaled(other->lost_ns, MISSING_PERCENT, 100))
            blocker = or_else(blocker, text);
    }
    return blocker;
}

static const char *named_differently(struct comparison *comparison, struct arena *arena)
{
    const char *was = program_name(&comparison->of[BEFORE]),
               *is = program_name(&comparison->of[AFTER]);
    size_t unversioned = strcspn(was, DIGITS);

    if (same_text(was, is))
        return NULL;
    const char *text =
        add_caveat(comparison, "different_names",
                   arena_printf(arena, "BEFORE is of %s, and AFTER of %s.", was, is));

    /* Names that match up to their first digit are taken for two versions of one program. */
    return unversioned == strcspn(is, DIGITS) && !strncmp(was, is, unversioned) ? NULL : text;
}

const char *list_caveats(struct comparison *comparison, struct arena *arena)
{
    const struct program *of = comparison->of;
    enum side longer = of[AFTER].longest_traced_ns > of[BEFORE].longest_traced_ns ? AFTER : BEFORE;
    const char *blocker = named_differently(comparison, arena);

    for (enum side side = BEFORE; side < SIDES; side++) {
        blocker = or_else(blocker, too_short(comparison, side, arena));
        blocker = or_else(blocker, incomplete(comparison, side, arena));
        if (of[side].is_mixed)
            add_caveat(comparison, "mixed_jvms",
                       arena_printf(arena,
                                    "%s adds up %s JVMs of this name that differ in their "
                                    "collector, heap or release.",
                                    side_names[side], brief_count(of[side].jvms).text));
    }
    if (!blocker && of[longer].longest_traced_ns / TIMES_AS_LONG >= of[!longer].longest_traced_ns)
        add_caveat(comparison, "different_lengths",
                   arena_printf(arena, "%s is much shorter, and may miss rare events.",
                                side_names[!longer]));
    if (!same_text(of[BEFORE].place, of[AFTER].place))
        add_caveat(
            comparison, "different_places",
            "They ran in different containers or units. Check that they are the same program.");
    if (of[BEFORE].cpus != of[AFTER].cpus && least(of[BEFORE].cpus, of[AFTER].cpus) != UNKNOWN)
        add_caveat(comparison, "different_cpus",
                   "The hosts have different numbers of CPUs, which may explain a change.");
    return blocker;
}
