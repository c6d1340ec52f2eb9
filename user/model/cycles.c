#include "model/cycles.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/units.h"
#include "base/utf8.h"

#define MAX_OPEN 2 /* generational ZGC runs a minor cycle inside a major one */
#define MAX_PHASES 64
#define LEAST_CYCLE_PAUSES 2 /* G1's remark and clean-up; the two ends of Shenandoah's mark */

struct cycle {
    bool open, shown, in_phase, was_interrupted, has_had_minors, has_updated_references;
    struct collection collection;
    struct cycle_point start, phase_start;
    int64_t not_concurrent_ns; /* GC threads' time in pauses, or in a cycle inside this one */
    struct arena arena;
};

struct cycles {
    struct cycle under_way[MAX_OPEN]; /* [1] is for ZGC's minor cycles, [0] for all others */
    int64_t last_minor_id;
    char *last_minor_cause;
    int64_t reported_allocated_bytes; /* how much of the running total earlier cycles reported */
    bool has_set_left; /* the last cycle chose a collection set, and did not finish with it */
};

struct cycles *cycles_new(void)
{
    struct cycles *cycles = must_alloc(sizeof(*cycles));

    cycles->reported_allocated_bytes = UNKNOWN;
    return cycles;
}

void cycles_free(struct cycles *cycles)
{
    if (!cycles)
        return;
    for (size_t i = 0; i < MAX_OPEN; i++)
        arena_free(&cycles->under_way[i].arena);
    free(cycles->last_minor_cause);
    free(cycles);
}

bool is_minor_cycle(const char *name)
{
    return same_text(name, "ZGC Minor");
}

/* A degenerated cycle goes on with an earlier one's marks, and keeps all that is newer. */
bool covers_whole_heap(const struct collection *collection)
{
    LIST_EACH (phase, collection->phases)
        if (phase->name && (strstr(phase->name, "(Young)") || strstr(phase->name, "(Old)")))
            return false;
    return !is_minor_cycle(collection->name) &&
           (!collection->outcome || same_text(collection->outcome, "full"));
}

/* G1's cycle has the cause of the young pause that set it off. Either may arrive first. */
static void inherit_cause(struct cycles *cycles)
{
    struct cycle *cycle = &cycles->under_way[0];

    if (cycle->open && same_text(cycle->collection.name, "G1Old") && cycles->last_minor_cause &&
        cycle->collection.gc_id == cycles->last_minor_id + 1)
        cycle->collection.cause = arena_copy(&cycle->arena, cycles->last_minor_cause);
}

void cycles_start(struct cycles *cycles, const char *name, int64_t gc_id, const char *cause,
                  struct cycle_point point)
{
    struct cycle *cycle = &cycles->under_way[is_minor_cycle(name)];
    struct arena arena = cycle->arena;

    arena_reset(&arena);
    *cycle = (struct cycle){
        .open = true,
        .start = point,
        .collection = {.gc_id = gc_id,
                       .name = name,
                       .cause = arena_copy(&arena, cause),
                       .start_ns = point.at_ns,
                       .phases.items = arena_alloc(&arena, MAX_PHASES * sizeof(struct phase))}};
    cycle->arena = arena;
    cycles->under_way[0].has_had_minors |= is_minor_cycle(name);
    if (cycles->reported_allocated_bytes == UNKNOWN)
        cycles->reported_allocated_bytes = point.allocated_bytes;
    inherit_cause(cycles);
}

bool cycles_any_open(const struct cycles *cycles)
{
    return cycles->under_way[0].open || cycles->under_way[1].open;
}

void cycles_start_phase(struct cycles *cycles, const char *name, struct cycle_point point)
{
    struct cycle *cycle = &cycles->under_way[0];

    if (!cycle->open || cycle->in_phase || cycle->collection.phases.count == MAX_PHASES)
        return;
    cycle->in_phase = true;
    cycle->phase_start = point;
    cycle->collection.phases.items[cycle->collection.phases.count].name =
        arena_copy(&cycle->arena, name);
}

/* For times and sizes alike. */
static int64_t increase(int64_t then, int64_t now)
{
    return then == UNKNOWN || now == UNKNOWN ? UNKNOWN : most(now - then, 0);
}

void cycles_end_phase(struct cycles *cycles, struct cycle_point point)
{
    struct cycle *cycle = &cycles->under_way[0];

    if (!cycle->open || !cycle->in_phase)
        return;
    struct phase *phase = &cycle->collection.phases.items[cycle->collection.phases.count++];

    cycle->in_phase = false;
    phase->start_ns = cycle->phase_start.at_ns;
    phase->duration_ns = increase(phase->start_ns, point.at_ns);
    phase->worker_cpu_ns = increase(cycle->phase_start.gc_cpu_ns, point.gc_cpu_ns);
    phase->mutator_cpu_ns = increase(cycle->phase_start.other_cpu_ns, point.other_cpu_ns);
}

static int find_cycle(const struct cycles *cycles, int64_t gc_id)
{
    const struct cycle *major = &cycles->under_way[0];

    /* Without an id there must be no other cycle that it could belong to. */
    if (gc_id == UNKNOWN)
        return major->open && !starts_with(major->collection.name, "ZGC ") ? 0 : UNKNOWN;
    for (int i = 0; i < MAX_OPEN; i++)
        if (cycles->under_way[i].open && cycles->under_way[i].collection.gc_id == gc_id)
            return i;
    return UNKNOWN;
}

void cycles_identify(const struct cycles *cycles, struct gc *gc)
{
    int found = find_cycle(cycles, gc->id);

    if (found != UNKNOWN) {
        gc->id = cycles->under_way[found].collection.gc_id;
        gc->cause = cycles->under_way[found].collection.cause;
    }
}

void cycles_add_pause(struct cycles *cycles, const struct pause *pause, const struct gc *gc,
                      int64_t cycle_workers_ns, bool shown)
{
    int found = gc ? find_cycle(cycles, gc->id) : UNKNOWN;

    for (size_t i = 0; i < MAX_OPEN; i++)
        if (cycles->under_way[i].open)
            cycles->under_way[i].not_concurrent_ns += cycle_workers_ns;
    if (pause->gc.count && pause->gc.items[0].kind == GC_MINOR) {
        free(cycles->last_minor_cause);
        cycles->last_minor_cause = must_copy(pause->gc.items[0].cause);
        cycles->last_minor_id = pause->gc.items[0].id;
        inherit_cause(cycles);
    }
    if (found == UNKNOWN) {
        /* CMS's cycle, like G1's, ends with any full collection. */
        if (!gc && pause_kind(pause) == GC_FULL && cycles->under_way[0].open)
            cycles->under_way[0].was_interrupted = true;
        return;
    }
    struct collection *collection = &cycles->under_way[found].collection;

    cycles->under_way[found].shown |= shown;
    cycles->under_way[found].has_updated_references |=
        same_text(pause->operation, "ShenandoahFinalUpdateRefs");
    collection->pauses++;
    collection->sum_of_pauses_ns += pause->duration_ns;
    collection->longest_pause_ns = most(collection->longest_pause_ns, pause->duration_ns);
    if (gc->kind == GC_FULL)
        collection->outcome = "full";
    else if (same_text(pause->operation, "ShenandoahDegeneratedGC"))
        collection->outcome = "degenerated";
}

/*
 * What was allocated during a cycle is not collected by it, and may be garbage already. Once minor
 * cycles have freed some of that, nothing tells how much of it is left, unless it was little.
 */
static void add_heap(struct cycles *cycles, struct cycle *cycle, struct cycle_point end)
{
    struct collection *collection = &cycle->collection;
    int64_t fresh_bytes = same_text(collection->outcome, "full")
                              ? 0
                              : increase(cycle->start.allocated_bytes, end.allocated_bytes);
    bool is_blurred = cycle->has_had_minors && fresh_bytes > end.heap_bytes / 4;

    collection->heap_before_bytes = cycle->start.heap_bytes;
    collection->heap_after_bytes = end.heap_bytes;
    collection->allocated_bytes = increase(cycles->reported_allocated_bytes, end.allocated_bytes);
    collection->live_bytes = !covers_whole_heap(collection) || is_blurred
                                 ? UNKNOWN
                                 : increase(fresh_bytes, end.heap_bytes);
    cycles->reported_allocated_bytes = most(cycles->reported_allocated_bytes, end.allocated_bytes);
}

/* A cycle that ends in a pause may have had no set, or only have gone on with the last one's. */
static void add_evacuation(struct cycles *cycles, struct cycle *cycle, struct evacuation evacuation)
{
    const char *outcome = cycle->collection.outcome;
    bool ends_in_pause = outcome && !same_text(outcome, "aborted");

    if (outcome && (!evacuation.collection_set_bytes || cycles->has_set_left))
        evacuation.collection_set_bytes = UNKNOWN;
    cycles->has_set_left =
        evacuation.collection_set_bytes > 0 && !ends_in_pause && !cycle->has_updated_references;
    cycle->collection.evacuation = evacuation;
}

/* A Shenandoah cycle that completes ends with its clean-up, not in these phases. */
static bool ends_while_moving(const struct collection *collection)
{
    size_t count = collection->phases.count;
    const char *last = count ? collection->phases.items[count - 1].name : NULL;

    return starts_with(last, "Concurrent evacuation") || starts_with(last, "Concurrent update");
}

/* G1 also aborts marking when the pause that began it has freed enough. */
static bool was_aborted(const struct cycle *cycle)
{
    const struct collection *collection = &cycle->collection;

    if (same_text(collection->name, "G1Old") || same_text(collection->name, "Shenandoah"))
        return !collection->outcome &&
               (collection->pauses < LEAST_CYCLE_PAUSES ||
                (ends_while_moving(collection) && !cycle->has_updated_references));
    return cycle->was_interrupted;
}

bool cycles_end(struct cycles *cycles, const char *name, struct cycle_point point,
                struct collection *collection, bool *shown)
{
    struct cycle *cycle = &cycles->under_way[is_minor_cycle(name)];

    if (!cycle->open || !same_text(cycle->collection.name, name))
        return false;
    int64_t cpu_ns = increase(cycle->start.gc_cpu_ns, point.gc_cpu_ns);

    if (cpu_ns != UNKNOWN && !is_minor_cycle(name))
        cpu_ns += increase(cycle->start.old_gc_cpu_ns, point.old_gc_cpu_ns);
    if (cpu_ns != UNKNOWN)
        cpu_ns = most(cpu_ns - cycle->not_concurrent_ns, 0);
    if (is_minor_cycle(name) && cycles->under_way[0].open &&
        cycles->under_way[0].start.at_ns < cycle->start.at_ns)
        add_known(&cycles->under_way[0].not_concurrent_ns, cpu_ns);
    cycle->open = false;
    cycle->collection.duration_ns = increase(cycle->start.at_ns, point.at_ns);
    cycle->collection.concurrent_cpu_ns = cpu_ns;
    if (was_aborted(cycle))
        cycle->collection.outcome = "aborted";
    add_heap(cycles, cycle, point);
    add_evacuation(cycles, cycle, point.evacuation);
    *collection = cycle->collection;
    *shown = cycle->shown;
    return true;
}

void cycles_forget(struct cycles *cycles)
{
    for (size_t i = 0; i < MAX_OPEN; i++)
        cycles->under_way[i].open = false;
    cycles->reported_allocated_bytes = UNKNOWN;
}
