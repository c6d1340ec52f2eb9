#include "assemble/collections.h"

#include "assemble/heap.h"
#include "base/units.h"
#include "base/utf8.h"
#include "jvm/operations.h"

const struct tracer_kind *tracer_of(struct assembly *assembly, uint64_t vtable)
{
    return tracer_named(resolve(assembly, CLASS_OF_VTABLE, vtable));
}

const char *gc_cause_of(struct assembly *assembly, int32_t code, const char *label)
{
    const char *cause = code < 0 ? NULL : resolve(assembly, GC_CAUSE_OF_CODE, (uint64_t)code);

    cause = cause ? cause : arena_text(&assembly->arena, label, LABEL_BYTES);
    return *cause && !same_text(cause, "No GC") ? cause : NULL;
}

static struct gc gc_of(struct assembly *assembly, const struct pause_event *event,
                       const struct gc_entry *entry, int kind)
{
    struct gc gc = gc_with_sizes(event);

    gc.id = if_plausible(entry->id);
    gc.kind = kind;
    gc.cause = gc_cause_of(assembly, entry->cause_code, entry->cause);
    gc.duration_ns = (int64_t)elapsed_ns(entry->start_ns, entry->end_ns);
    if (assembly->traits.tells_failures)
        gc.evacuation_failed = entry->has_failed != 0;
    gc.references = if_plausible(entry->references);
    gc.finalizers = if_plausible(entry->finalizers);
    gc.soft_references = if_plausible(entry->soft_references);
    add_usage(&gc, &entry->before, &entry->after);
    return gc;
}

/* PerfData keeps only the outer cause, and Parallel may give a full collection one of its own. */
static const char *usdt_cause(struct assembly *assembly, const char *cause, int kind)
{
    bool after_young = same_text(cause, "Allocation Failure") || starts_with(cause, "GCLocker");

    if (kind == GC_FULL && after_young && same_text(assembly->traits.collector, "Parallel"))
        return NULL;
    return cause;
}

/* One pair of USDT probes may enclose a young collection and full ones; the counters tell. */
static void add_usdt_gcs(struct assembly *assembly, struct pause *pause,
                         const struct pause_event *event, const struct gc_entry *entry)
{
    if (entry->minors < 0 || entry->fulls < 0) {
        int kind = entry->full ? GC_FULL : GC_MINOR;
        pause->gc.items[pause->gc.count++] =
            gc_of(assembly, event, entry, entry->full < 0 ? UNKNOWN : kind);
        return;
    }
    int64_t count = least(least(entry->minors, MAX_GCS) + least(entry->fulls, MAX_GCS), MAX_GCS);

    for (int64_t i = 0; i < count; i++) {
        struct gc *gc = &pause->gc.items[pause->gc.count++];

        *gc = gc_of(assembly, event, entry, i < entry->minors ? GC_MINOR : GC_FULL);
        gc->cause = usdt_cause(assembly, gc->cause, gc->kind);
        if (count > 1)
            gc->duration_ns = gc->promoted_bytes = UNKNOWN;
        if (i > 0)
            gc->heap_before_bytes = UNKNOWN;
        if (i < count - 1)
            gc->heap_after_bytes = gc->old_after_bytes = gc->humongous_bytes = UNKNOWN;
    }
}

/*
 * Serial and CMS give up at once on a young collection that cannot succeed, and run a full one.
 * No tracer reports it, but since Java 9 it takes an id and a line in the log.
 */
static void add_abandoned_gc(struct assembly *assembly, struct pause *pause,
                             const struct pause_event *event, const struct gc_entry *next)
{
    int64_t id = pause->gc.count ? pause->gc.items[pause->gc.count - 1].id + 1 : event->first_gc_id;
    struct gc_entry abandoned = *next;

    if (id < 0 || next->id != id + 1 || !assembly->traits.threads_carry_gc_id ||
        !same_text(pause->operation, "GenCollectForAllocation"))
        return;
    struct gc *gc = &pause->gc.items[pause->gc.count++];

    abandoned.after = abandoned.before;
    abandoned.references = abandoned.finalizers = abandoned.soft_references = UNKNOWN;
    *gc = gc_of(assembly, event, &abandoned, GC_MINOR);
    gc->id = id;
    gc->duration_ns = UNKNOWN;
}

static const struct gc *add_cycle_pause(struct assembly *assembly, struct pause *pause,
                                        const struct pause_event *event, enum gc_kind kind,
                                        int32_t gc_id)
{
    struct gc *gc = &pause->gc.items[pause->gc.count++];
    /* A collector whose usage is not one word frees nothing in these pauses. */
    struct heap_reading before = event->heap, after = event->heap;

    if (event->heap_released_bytes >= 0) {
        before.of[HEAP_USED] = event->heap_reached_bytes;
        after.of[HEAP_USED] = event->heap_released_bytes;
    }
    *gc = gc_with_sizes(event);
    gc->id = if_plausible(gc_id);
    gc->kind = (int)kind;
    gc->cause = gc_cause_of(assembly, UNKNOWN, event->cycle_cause);
    gc->duration_ns = pause->safepoint.operation_ns;
    add_usage(gc, &before, &after);
    cycles_identify(assembly->cycles, gc);
    if (pause->gc.count > 1)
        gc->duration_ns = gc->heap_before_bytes = gc->heap_after_bytes = UNKNOWN;
    return gc;
}

/*
 * Finds an operation that belongs to a concurrent cycle. The longest, `*operation`, is tried first.
 */
static enum gc_kind find_cycle_operation(const struct pause *pause, const struct pause_event *event,
                                         const struct operation_entry **operation)
{
    const struct operation_entry *longest = *operation;
    enum gc_kind kind = cycle_operation_kind(pause->operation);

    for (size_t i = 0, other = 0; kind == GC_NONE && other < pause->other_operations.count; i++) {
        *operation = &event->operations[i];
        if (*operation != longest)
            kind = cycle_operation_kind(pause->other_operations.items[other++]);
    }
    return kind;
}

struct pause_gcs add_gcs(struct assembly *assembly, struct pause *pause,
                         const struct pause_event *event, const struct operation_entry *operation)
{
    size_t entries = (size_t)least(event->gc_count, MAX_GCS), room = entries * MAX_GCS + 1;
    enum gc_kind kind = find_cycle_operation(pause, event, &operation);
    struct pause_gcs gcs = {.entries = arena_alloc(&assembly->arena, room * sizeof(void *))};

    assembly->lost.gc_events += event->gc_count - (int64_t)entries;
    pause->gc.items = arena_alloc(&assembly->arena, room * sizeof(struct gc));
    for (const struct gc_entry *entry = event->gcs; entry < event->gcs + entries; entry++) {
        const struct tracer_kind *tracer = tracer_of(assembly, entry->tracer_vtable);
        size_t first = pause->gc.count;

        if (entry->end_ns && tracer) {
            add_abandoned_gc(assembly, pause, event, entry);
            first = pause->gc.count++;
            pause->gc.items[first] = gc_of(assembly, event, entry, (int)tracer->kind);
        } else if (entry->end_ns && !entry->tracer && kind == GC_NONE) {
            add_usdt_gcs(assembly, pause, event, entry);
        } else if (entry->tracer && !entry->tracer_vtable) {
            assembly->lost.gc_events++;
        }
        while (first < pause->gc.count)
            gcs.entries[first++] = entry;
    }
    if (kind != GC_NONE)
        gcs.in_cycle = add_cycle_pause(assembly, pause, event, kind, operation->requester_gc_id);
    return gcs;
}

void emit_collection(struct assembly *assembly, const struct collection *collection, bool shown)
{
    emit(assembly,
         (struct record){
             .type = RECORD_COLLECTION, .time_ns = collection->start_ns, .collection = *collection},
         shown);
}

/* Without symbols no tracer is seen, but the collector and the kind leave no doubt. */
static const char *implied_name(struct assembly *assembly, int kind)
{
    static const char *const names[][3] = {{"Serial", "DefNew", "SerialOld"},
                                           {"ParNew", "ParNew", "SerialOld"},
                                           {"Parallel", "ParallelScavenge", "ParallelOld"},
                                           {"G1", "G1New", "G1Full"}};

    for (size_t i = 0; i < COUNT_OF(names) && kind != UNKNOWN; i++)
        if (same_text(assembly->traits.collector, names[i][0]))
            return names[i][kind == GC_FULL ? 2 : 1];
    return NULL;
}

static int64_t cycle_workers_ns(facts_list threads)
{
    int64_t ns = 0;

    LIST_EACH (thread, threads)
        if (thread->is_worker && thread->works_in_cycles)
            ns += thread->whole[SCHED_ON_CPU];
    return ns;
}

void record_collections(struct assembly *assembly, const struct pause_parts *parts,
                        const struct pause_gcs *gcs, bool shown)
{
    const struct pause *pause = parts->pause;
    bool alone = pause->gc.count == 1;

    cycles_add_pause(assembly->cycles, pause, gcs->in_cycle, cycle_workers_ns(parts->facts), shown);
    for (size_t i = 0; i < pause->gc.count; i++) {
        const struct gc *gc = &pause->gc.items[i];
        const struct gc_entry *entry = gcs->entries[i];
        int64_t ns = alone ? pause->duration_ns : gc->duration_ns;

        if (!entry)
            continue;
        const struct tracer_kind *tracer = tracer_of(assembly, entry->tracer_vtable);
        struct collection collection = {
            .gc_id = gc->id,
            .name = tracer ? tracer->collection : implied_name(assembly, gc->kind),
            .cause = gc->cause,
            .start_ns = pause->start_ns + (alone ? 0 : (int64_t)entry->start_ns),
            .duration_ns = ns,
            .pauses = 1,
            .sum_of_pauses_ns = ns,
            .longest_pause_ns = ns,
            .heap_before_bytes = gc->heap_before_bytes,
            .heap_after_bytes = gc->heap_after_bytes,
            .allocated_bytes =
                i && gcs->entries[i - 1] == entry ? 0 : allocated_before(assembly, entry),
            .live_bytes = gc->kind == GC_FULL ? gc->heap_after_bytes : UNKNOWN,
            .evacuation = unknown_evacuation};

        emit_collection(assembly, &collection, shown);
    }
}
