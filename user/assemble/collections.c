#include "assemble/collections.h"

#include "base/units.h"
#include "base/utf8.h"
#include "jvm/operations.h"

#define MAX_ALLOC_FAILURES 4096

static const struct tracer_kind *tracer_of(const struct target *target, uint64_t vtable)
{
    return tracer_named(libjvm_class_of(target->jvm->library, vtable - target->jvm->bias));
}

/* By the JVM's number for it where its words are known, or else by PerfData's label. */
static const char *cause_of(const struct target *target, int32_t code, const char *label)
{
    const text_list *causes = &target->jvm->gc_causes;
    const char *cause = (size_t)code < causes->count ? causes->items[code] : NULL;

    cause = cause ? cause : arena_text(&target->tracer->arena, label, LABEL_BYTES);
    return *cause && !same_text(cause, "No GC") ? cause : NULL;
}

static int64_t or_unknown(int64_t number)
{
    return number < 0 ? UNKNOWN : number;
}

static struct gc gc_of(const struct target *target, const struct gc_entry *entry)
{
    return (struct gc){.id = or_unknown(entry->id),
                       .cause = cause_of(target, entry->cause_code, entry->cause),
                       .duration_ns = (int64_t)elapsed_ns(entry->start_ns, entry->end_ns),
                       .heap_before_bytes = or_unknown(entry->heap_before_bytes),
                       .heap_after_bytes = or_unknown(entry->heap_after_bytes)};
}

/* PerfData keeps only the outer cause, and Parallel may give a full collection one of its own. */
static const char *usdt_cause(const struct target *target, const char *cause, int kind)
{
    bool after_young = same_text(cause, "Allocation Failure") || starts_with(cause, "GCLocker");

    return kind == GC_FULL && after_young && vm_flag_on(&target->jvm->vm, FLAG_PARALLEL) ? NULL
                                                                                         : cause;
}

/* One pair of USDT probes may enclose a young collection and full ones; the counters tell. */
static void add_usdt_gcs(const struct target *target, struct pause *pause,
                         const struct gc_entry *entry)
{
    struct gc whole = gc_of(target, entry);
    int64_t count = least(entry->minors + entry->fulls, MAX_GCS);

    if (entry->minors < 0 || entry->fulls < 0) {
        whole.kind = entry->full < 0 ? UNKNOWN : entry->full ? GC_FULL : GC_MINOR;
        pause->gc.items[pause->gc.count++] = whole;
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        bool last = i == count - 1;
        int kind = i < entry->minors ? GC_MINOR : GC_FULL;

        pause->gc.items[pause->gc.count++] =
            (struct gc){.id = UNKNOWN,
                        .kind = kind,
                        .cause = usdt_cause(target, whole.cause, kind),
                        .duration_ns = count == 1 ? whole.duration_ns : UNKNOWN,
                        .heap_before_bytes = i ? UNKNOWN : whole.heap_before_bytes,
                        .heap_after_bytes = last ? whole.heap_after_bytes : UNKNOWN};
    }
}

static bool is_collection(const struct target *target, const struct gc_entry *entry)
{
    return entry->end_ns && tracer_of(target, entry->tracer_vtable);
}

/*
 * Serial and CMS give up at once on a young collection that cannot succeed, and run a full one.
 * No tracer reports it, but since Java 9 it takes an id and a line in the log.
 */
static void add_abandoned_gc(const struct target *target, struct pause *pause,
                             const struct pause_event *event, const struct gc_entry *next)
{
    int64_t id = pause->gc.count ? pause->gc.items[pause->gc.count - 1].id + 1 : event->first_gc_id;
    struct gc gc = gc_of(target, next);

    if (id >= 0 && gc.id == id + 1 && target->jvm->layout.thread_gc_id &&
        same_text(pause->operation, "GenCollectForAllocation"))
        pause->gc.items[pause->gc.count++] = (struct gc){
            id, UNKNOWN, gc.heap_before_bytes, gc.heap_before_bytes, GC_MINOR, gc.cause};
}

static const struct gc *add_cycle_pause(struct target *target, struct pause *pause,
                                        const struct pause_event *event, enum gc_kind kind,
                                        int32_t gc_id)
{
    struct gc *gc = &pause->gc.items[pause->gc.count++];

    *gc = (struct gc){.id = or_unknown(gc_id),
                      .kind = (int)kind,
                      .cause = cause_of(target, UNKNOWN, event->cycle_cause),
                      .duration_ns = pause->safepoint.operation_ns,
                      .heap_before_bytes = or_unknown(event->heap_reached_bytes),
                      .heap_after_bytes = or_unknown(event->heap_released_bytes)};
    cycles_identify(target->cycles, gc);
    if (pause->gc.count > 1)
        gc->duration_ns = gc->heap_before_bytes = gc->heap_after_bytes = UNKNOWN;
    return gc;
}

const struct gc *add_gcs(struct target *target, struct pause *pause,
                         const struct pause_event *event, const struct operation_entry *longest)
{
    struct arena *arena = &target->tracer->arena;
    size_t entries = (size_t)least(event->gc_count, MAX_GCS), other = 0;
    enum gc_kind kind = cycle_operation_kind(pause->operation);
    const struct operation_entry *operation = longest;

    for (size_t i = 0; kind == GC_NONE && other < pause->other_operations.count; i++) {
        operation = &event->operations[i];
        if (operation != longest)
            kind = cycle_operation_kind(pause->other_operations.items[other++]);
    }
    target->unreported.gc_events += event->gc_count - (int64_t)entries;
    pause->gc.items = arena_alloc(arena, (entries * MAX_GCS + 1) * sizeof(struct gc));
    for (const struct gc_entry *entry = event->gcs; entry < event->gcs + entries; entry++) {
        const struct tracer_kind *tracer = tracer_of(target, entry->tracer_vtable);

        if (is_collection(target, entry)) {
            add_abandoned_gc(target, pause, event, entry);
            pause->gc.items[pause->gc.count] = gc_of(target, entry);
            pause->gc.items[pause->gc.count++].kind = (int)tracer->kind;
        } else if (!entry->tracer_vtable && entry->end_ns && kind == GC_NONE) {
            add_usdt_gcs(target, pause, entry);
        }
    }
    return kind == GC_NONE
               ? NULL
               : add_cycle_pause(target, pause, event, kind, operation->requester_gc_id);
}

static void emit_collection(struct target *target, const struct collection *collection, bool shown)
{
    struct record record = target_record(target, RECORD_COLLECTION, collection->start_ns);

    record.collection = *collection;
    target_emit(target, &record, shown);
}

/* Without symbols no tracer is seen, but the collector and the kind leave no doubt. */
static const char *implied_name(const struct target *target, int kind)
{
    static const char *const names[][3] = {{"Serial", "DefNew", "SerialOld"},
                                           {"Parallel", "ParallelScavenge", "ParallelOld"},
                                           {"G1", "G1New", "G1Full"}};

    for (size_t i = 0; i < COUNT_OF(names) && kind != UNKNOWN; i++)
        if (same_text(target->jvm->about.jvm.collector, names[i][0]))
            return names[i][kind == GC_FULL ? 2 : 1];
    return NULL;
}

void record_collections(struct target *target, const struct pause *pause,
                        const struct pause_event *event, const struct gc *in_cycle, bool shown)
{
    const struct gc_entry *entry = event->gcs;

    cycles_add_pause(target->cycles, pause, in_cycle, shown);
    LIST_EACH (gc, pause->gc) {
        if (gc == in_cycle)
            break;
        if (entry->tracer_vtable && gc->duration_ns == UNKNOWN)
            continue; /* abandoned */
        while (entry->tracer_vtable && !is_collection(target, entry))
            entry++;
        bool alone = pause->gc.count == 1;
        int64_t ns = alone ? pause->duration_ns : gc->duration_ns;
        struct collection collection = {
            .gc_id = gc->id,
            .name = entry->tracer_vtable ? tracer_of(target, entry->tracer_vtable)->collection
                                         : implied_name(target, gc->kind),
            .cause = gc->cause,
            .start_ns = pause->start_ns + (alone ? 0 : (int64_t)entry->start_ns),
            .duration_ns = ns,
            .pauses = 1,
            .sum_of_pauses_ns = ns,
            .longest_pause_ns = ns};

        emit_collection(target, &collection, shown);
        entry += entry->tracer_vtable != 0;
    }
}

static void emit_stall(struct target *target, const struct mark_event *mark, int64_t start_ns,
                       int64_t duration_ns)
{
    struct record record = target_record(target, RECORD_STALL, start_ns);
    const struct thread_identity *identity = threads_identify(
        target->jvm->threads, (struct thread_clues){(pid_t)mark->head.tid, (pid_t)mark->ns_tid,
                                                    mark->comm, mark->pthread, 0});

    /* A GC worker can wait for a page too, and that stops no application. */
    if (identity && identity->role == ROLE_GC)
        return;
    record.stall = (struct stall){
        .tid = mark->head.tid,
        .thread = identity ? arena_copy(&target->tracer->arena, identity->name) : NULL,
        .kind = mark->kind == MARK_RELOCATION_STALL ? "relocation" : "allocation",
        .start_ns = start_ns,
        .duration_ns = duration_ns};
    target_emit(target, &record, duration_ns == UNKNOWN || duration_ns >= target->tracer->min_ns);
}

static void end_alloc_failures(struct target *target, int64_t end_ns)
{
    LIST_EACH (mark, target->alloc_failures)
        emit_stall(target, mark, (int64_t)mark->head.pause_ns,
                   end_ns == UNKNOWN ? UNKNOWN : most(end_ns - (int64_t)mark->head.pause_ns, 0));
    target->alloc_failures.count = 0;
}

void record_unfinished_stalls(struct target *target)
{
    end_alloc_failures(target, UNKNOWN);
}

static void end_cycle(struct target *target, const char *name, struct cycle_point point)
{
    struct collection collection;
    bool shown;

    if (!cycles_end(target->cycles, name, point, &collection, &shown))
        return;
    emit_collection(target, &collection, shown || !target->tracer->min_ns);
    /* Shenandoah wakes the threads that failed to allocate once it has collected in a pause. */
    if (collection.outcome)
        end_alloc_failures(target, point.at_ns);
}

void record_mark(struct target *target, const struct mark_event *mark)
{
    struct arena *arena = &target->tracer->arena;
    const struct tracer_kind *tracer = tracer_of(target, mark->tracer_vtable);
    int64_t at_ns = (int64_t)mark->head.pause_ns;
    struct cycle_point point = {at_ns, UNKNOWN, UNKNOWN, UNKNOWN};

    if (mark->gc_threads)
        point = (struct cycle_point){at_ns, (int64_t)mark->cpu_ns[CPU_GC],
                                     (int64_t)mark->cpu_ns[CPU_GC_OLD],
                                     (int64_t)mark->cpu_ns[CPU_OTHER]};
    if (mark->kind == MARK_CYCLE_START && tracer) {
        /* PerfData has one label, which CMS does not set and ZGC's overlapping cycles share. */
        bool labelled =
            !cycles_any_open(target->cycles) && !same_text(tracer->class_name, "CMSTracer");

        cycles_start(target->cycles, tracer->collection, or_unknown(mark->gc_id),
                     cause_of(target, mark->cause, labelled ? mark->label : ""), point);
    } else if (mark->kind == MARK_CYCLE_END && tracer) {
        end_cycle(target, tracer->collection, point);
    } else if (mark->kind == MARK_PHASE_START) {
        cycles_start_phase(target->cycles, arena_text(arena, mark->label, LABEL_BYTES), point);
    } else if (mark->kind == MARK_PHASE_END) {
        cycles_end_phase(target->cycles, point);
    } else if (mark->kind == MARK_ALLOC_FAILURE) {
        if (target->alloc_failures.count < MAX_ALLOC_FAILURES)
            *APPEND(target->alloc_failures) = *mark;
        else
            target->unreported.gc_events++;
    } else if (mark->kind >= MARK_ALLOCATION_STALL) {
        int64_t duration_ns = or_unknown((int64_t)mark->duration_ns);

        emit_stall(target, mark, at_ns - most(duration_ns, 0), duration_ns);
    }
}
