#include "format/text/why.h"

#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "format/text/detail.h"
#include "model/culprit_line.h"
#include "model/purpose.h"
#include "model/work.h"

#define MAX_REASONS 4

/* What sets a pause apart, the most important first. */
struct reasons {
    const char *texts[MAX_REASONS];
    size_t count;
    enum style style;
};

static const char *full_heap(const struct pause *pause, struct arena *arena)
{
    int64_t before = pause->gc.items[0].heap_before_bytes;
    int64_t after = pause_last_gc(pause)->heap_after_bytes;

    if (before <= 0 || after == UNKNOWN || pause_kind(pause) == GC_OTHER)
        return "heap full";
    return arena_printf(arena, "heap full, freed %" PRId64 "%%",
                        scaled(100, most(before - after, 0), before));
}

/* Below a verdict, the GC cause would get a line that the requester's line then repeats. */
static bool only_repeats_requester(const struct pause *pause, struct arena *arena)
{
    return !cause_is_healthy(pause->verdict.cause) &&
           strstr(or_else(requester_line(pause, arena), ""), pause_gc_cause(pause));
}

static struct reasons reasons_for(const struct pause *pause, struct arena *arena)
{
    struct reasons reasons = {.style = WARNING};
    int activity = cause_is_healthy(pause->verdict.cause) ? outstanding_activity(pause) : UNKNOWN;

    if (pause->verdict.finding == FINDING_HEAP_FULL)
        reasons.texts[reasons.count++] =
            pause->gc.count ? full_heap(pause, arena) : "after an OutOfMemoryError";
    if (!gc_cause_is_ordinary(pause_gc_cause(pause)) && !only_repeats_requester(pause, arena))
        reasons.texts[reasons.count++] = pause_gc_cause(pause);
    if (pause_failed_evacuation(pause) && pause->verdict.finding != FINDING_HEAP_FULL)
        reasons.texts[reasons.count++] = "evacuation failed";
    if (activity == UNKNOWN || (activity_is_ordinary[activity] && reasons.count) ||
        (activity == ACTIVITY_EVACUATION_FAILURE && pause_failed_evacuation(pause)))
        return reasons;
    reasons.style = activity_is_ordinary[activity] ? PLAIN : WARNING;
    reasons.texts[reasons.count++] =
        arena_printf(arena, "%s %s", activity_labels[activity],
                     brief_share(pause->work[activity], pause->breakdown[PART_WORK]).text);
    return reasons;
}

static bool fits(const struct screen *screen, const char *text, size_t more)
{
    return screen->column + (int)(strlen(text) + more) <= SCREEN_COLUMNS;
}

/* The longest label that leaves `more` columns free, or NULL. */
static const char *label_of_work(const struct screen *screen, const struct pause *pause,
                                 size_t more, struct arena *arena)
{
    static const char *const kinds[] = {
        [GC_MINOR] = "young GC", [GC_FULL] = "full GC", [GC_OTHER] = "GC", [GC_NONE] = "GC"};
    const char *label = pause_cause(pause) == CAUSE_GC_WORK
                            ? kinds[pause_kind(pause)]
                            : cause_traits(pause->verdict.cause)->label;
    int64_t id = pause_cause(pause) == CAUSE_GC_WORK ? pause_last_gc(pause)->id : UNKNOWN;
    const char *numbered = id == UNKNOWN ? label : arena_printf(arena, "%s #%" PRId64, label, id);

    if (fits(screen, numbered, more))
        return numbered;
    return fits(screen, label, more) ? label : NULL;
}

/* Returns how many of the reasons it has put. */
static size_t put_work(struct screen *screen, const struct pause *pause, struct reasons reasons,
                       struct arena *arena)
{
    const char *label;

    if (!reasons.count || !fits(screen, reasons.texts[0], 0)) {
        screen_print(screen, PLAIN, "%s", or_else(label_of_work(screen, pause, 0, arena), "work"));
        return reasons.style == PLAIN ? reasons.count : 0; /* a healthy pause stays one line */
    }
    label = label_of_work(screen, pause, strlen(": ") + strlen(reasons.texts[0]), arena);
    if (label)
        screen_print(screen, PLAIN, "%s: ", label);
    screen_print(screen, reasons.style, "%s", reasons.texts[0]);
    return 1;
}

static void put_cause(struct screen *screen, const struct pause *pause, struct arena *arena)
{
    const char *label = cause_traits(pause->verdict.cause)->label;
    int64_t ns = pause_cause_ns(pause);
    struct brief share = brief_share(ns, pause->duration_ns);
    const char *why = arena_printf(arena, "%s %s (%s)", label, brief_ns(ns).text, share.text);

    if (!fits(screen, why, 0))
        why = arena_printf(arena, "%s %s", label, share.text);
    if (ns == UNKNOWN)
        why = label;
    if (!fits(screen, why, 0)) {
        screen_newline(screen);
        indented(screen);
    }
    screen_print(screen, pause_style(pause), "%s", why);
}

void put_why(struct screen *screen, const struct pause *pause)
{
    struct arena arena = {0};
    struct reasons reasons = reasons_for(pause, &arena);
    const char *rest = NULL;
    size_t given = 0;

    if (cause_is_healthy(pause->verdict.cause))
        given = put_work(screen, pause, reasons, &arena);
    else
        put_cause(screen, pause, &arena);
    screen_newline(screen);
    for (size_t i = given; i < reasons.count; i++)
        rest = rest ? arena_printf(&arena, "%s; %s", rest, reasons.texts[i]) : reasons.texts[i];
    if (rest)
        screen_wrap(indented(screen), reasons.style, "%s", rest);
    arena_free(&arena);
}
