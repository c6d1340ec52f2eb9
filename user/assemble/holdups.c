#include "assemble/holdups.h"

#include <stdlib.h>

#include "model/spans.h"

#define MAX_UNSETTLED 8192
#define LONGEST_BREAK_NS (100 * MS)
#define SHORTEST_NS MS /* the kernel's clocks agree no better */

struct stretch {
    int64_t from_ns, until_ns;
    int64_t ns;      /* of pressure */
    int64_t periods; /* that end in it */
};

struct unsettled {
    GROWING(struct stretch) stretches;
    int64_t settled_ns;  /* until when */
    struct holdup given; /* the latest */
    struct holdup_event latest;
    struct holdup_event longest; /* since the last beat; it says whom to blame */
    int64_t longest_ns;
};

struct holdups {
    struct unsettled of[HOLDUP_KINDS];
    lost_spans held;                    /* by pauses and settled holdups */
    lost_spans cpu_waits, memory_waits; /* the parts of those that count as pressure, too */
};

struct holdups *holdups_new(int64_t attached_ns)
{
    struct holdups *holdups = must_alloc(sizeof(*holdups));

    for (int kind = 0; kind < HOLDUP_KINDS; kind++)
        holdups->of[kind].settled_ns = attached_ns;
    return holdups;
}

void holdups_free(struct holdups *holdups)
{
    for (int kind = 0; kind < HOLDUP_KINDS; kind++)
        free(holdups->of[kind].stretches.items);
    spans_free(&holdups->held);
    spans_free(&holdups->cpu_waits);
    spans_free(&holdups->memory_waits);
    free(holdups);
}

bool holdups_are_unsettled(const struct holdups *holdups)
{
    for (int kind = 0; kind < HOLDUP_KINDS; kind++)
        if (holdups->of[kind].stretches.count)
            return true;
    return false;
}

void note_pause(struct holdups *holdups, const struct pause *pause)
{
    const int64_t *parts = pause->breakdown;
    int64_t until_ns = pause->start_ns + pause->duration_ns;
    /* Reclaim is the kernel's work, on the thread that needs the page. */
    int64_t in_kernel_ns =
        scaled(parts[PART_WORK], most(pause->cpu.system_ns, 0), pause->cpu.on_cpu_ns);

    spans_add(&holdups->held, pause->start_ns, until_ns, pause->duration_ns);
    spans_add(&holdups->cpu_waits, pause->start_ns, until_ns,
              parts[PART_CPU_WAIT] + parts[PART_THROTTLED]);
    spans_add(&holdups->memory_waits, pause->start_ns, until_ns,
              parts[PART_BLOCKED] + in_kernel_ns);
}

/* They come in the order of their ends, and one quota's may lie within another's. */
static void add_stretch(struct unsettled *unsettled, struct stretch stretch)
{
    const struct stretch *earlier = unsettled->stretches.items;
    size_t *count = &unsettled->stretches.count;

    stretch.from_ns = most(stretch.from_ns, unsettled->settled_ns);
    for (; *count && earlier[*count - 1].from_ns >= stretch.from_ns &&
           earlier[*count - 1].until_ns <= stretch.until_ns;
         --*count)
        stretch.periods += earlier[*count - 1].periods;
    if (*count)
        stretch.from_ns = most(stretch.from_ns, earlier[*count - 1].until_ns);
    if (stretch.until_ns > stretch.from_ns && *count < MAX_UNSETTLED)
        *APPEND(unsettled->stretches) = stretch;
}

void note_holdup(struct holdups *holdups, const struct holdup_event *event)
{
    if (event->kind == NEW_HOME) {
        holdups->of[HOLDUP_MEMORY].longest = holdups->of[HOLDUP_CPU].longest = *event;
        return;
    }
    struct unsettled *unsettled =
        &holdups->of[event->kind == OUT_OF_QUOTA ? HOLDUP_THROTTLED : HOLDUP_STOPPED];
    int64_t ns =
        (int64_t)event->head.pause_ns - most((int64_t)event->from_ns, unsettled->settled_ns);

    unsettled->latest = *event;
    if (ns >= unsettled->longest_ns) {
        unsettled->longest = *event;
        unsettled->longest_ns = ns;
    }
    add_stretch(unsettled, (struct stretch){.from_ns = (int64_t)event->from_ns,
                                            .until_ns = (int64_t)event->head.pause_ns,
                                            .periods = event->has_ended});
}

void note_pressure(struct holdups *holdups, struct pressure pressure)
{
    if (pressure.cpu_ns >= SHORTEST_NS)
        add_stretch(&holdups->of[HOLDUP_CPU],
                    (struct stretch){pressure.from_ns, pressure.until_ns, pressure.cpu_ns, 0});
    if (pressure.memory_ns >= SHORTEST_NS)
        add_stretch(&holdups->of[HOLDUP_MEMORY],
                    (struct stretch){pressure.from_ns, pressure.until_ns, pressure.memory_ns, 0});
}

/*
 * Returns the part of the stretch that no pause or other holdup accounts for, and marks it taken.
 */
static int64_t claim(struct holdups *holdups, enum holdup_kind kind, struct stretch stretch,
                     int64_t open_ns)
{
    int64_t from_ns = stretch.from_ns;
    int64_t until_ns = open_ns ? most(least(stretch.until_ns, open_ns), from_ns) : stretch.until_ns;
    int64_t ns = until_ns - from_ns - spans_within(&holdups->held, from_ns, until_ns);

    if (kind == HOLDUP_MEMORY || kind == HOLDUP_CPU) {
        const lost_spans *known = kind == HOLDUP_CPU ? &holdups->cpu_waits : &holdups->memory_waits;

        ns = least(ns, stretch.ns - (stretch.until_ns - until_ns) -
                           spans_within(known, from_ns, until_ns));
    }
    spans_add(&holdups->held, from_ns, until_ns, ns);
    if (kind == HOLDUP_THROTTLED)
        spans_add(&holdups->cpu_waits, from_ns, until_ns, ns);
    return most(ns, 0);
}

static struct holdup_blame blame_of(const struct holdup_event *event, enum holdup_kind kind,
                                    struct arena *arena)
{
    struct holdup_blame blame = {no_culprit, UNKNOWN, UNKNOWN, event->is_shared};
    struct culprit *culprit = &blame.culprit;

    /* As in a verdict, contention's cgroup would be the rival's. */
    if (kind == HOLDUP_THROTTLED || kind == HOLDUP_MEMORY)
        culprit->cgroup = path_of(&event->cgroup, arena);
    if ((int64_t)event->quota_ns > 0) {
        culprit->quota_us = (int64_t)event->quota_ns / US;
        culprit->period_us = (int64_t)event->period_ns / US;
    }
    if (kind != HOLDUP_STOPPED)
        return blame;
    if (event->kind == STOPPED_BY_FREEZER)
        blame.stopped_by = BY_FREEZER;
    else if (event->kind == STOPPED_BY_DEBUGGER)
        blame.stopped_by = BY_DEBUGGER;
    else
        blame.stopped_by = BY_SIGNAL;
    if (event->stopper.pid)
        culprit->pid = event->stopper.pid;
    if (*event->stopper.comm)
        culprit->comm = arena_text(arena, event->stopper.comm, COMM_BYTES);
    return blame;
}

/* Whether `holdup` continues `before`. Short holdups that are far apart are not one long one. */
static bool goes_on(const struct holdup *before, const struct holdup *holdup)
{
    return holdup->start_ns - (before->start_ns + before->span_ns) < LONGEST_BREAK_NS &&
           before->duration_ns >= before->span_ns / 2;
}

static void settle(struct assembly *assembly, enum holdup_kind kind, struct beat beat)
{
    struct unsettled *unsettled = &assembly->holdups->of[kind];
    struct holdup holdup = {.kind = (int)kind, .start_ns = UNKNOWN};
    bool is_pressure = kind == HOLDUP_MEMORY || kind == HOLDUP_CPU;
    size_t kept = 0;

    LIST_EACH (stretch, unsettled->stretches) {
        if (stretch->until_ns > beat.now_ns) {
            unsettled->stretches.items[kept++] = *stretch;
            continue;
        }
        int64_t ns = claim(assembly->holdups, kind, *stretch, beat.open_ns);

        unsettled->settled_ns = stretch->until_ns;
        if (!ns)
            continue;
        if (holdup.start_ns == UNKNOWN)
            holdup.start_ns = stretch->from_ns;
        holdup.span_ns = stretch->until_ns - holdup.start_ns;
        holdup.duration_ns += ns;
        holdup.periods += stretch->periods;
    }
    unsettled->stretches.count = kept;
    unsettled->longest_ns = 0;
    int64_t threshold_ns =
        is_pressure ? scaled(most(holdup.span_ns, SECOND), PRESSURE_PERCENT, 100) : SHORTEST_NS;
    if (holdup.duration_ns < threshold_ns)
        return;
    if (kind != HOLDUP_THROTTLED)
        holdup.periods = UNKNOWN;
    holdup.so_far_ns =
        holdup.duration_ns + (goes_on(&unsettled->given, &holdup) ? unsettled->given.so_far_ns : 0);
    unsettled->given = holdup;
    bool is_cut_short =
        kind == HOLDUP_STOPPED && !unsettled->latest.has_ended && assembly->ending != UNKNOWN;

    holdup.blame =
        blame_of(is_cut_short ? &unsettled->latest : &unsettled->longest, kind, &assembly->arena);
    if (is_cut_short)
        holdup.blame.ended_by = assembly->ending;
    emit(assembly,
         (struct record){.type = RECORD_HOLDUP, .time_ns = holdup.start_ns, .holdup = holdup},
         holdup.so_far_ns >= assembly->traits.min_ns);
}

void settle_holdups(struct assembly *assembly, struct beat beat)
{
    for (int kind = 0; kind < HOLDUP_KINDS; kind++)
        settle(assembly, (enum holdup_kind)kind, beat);
}
