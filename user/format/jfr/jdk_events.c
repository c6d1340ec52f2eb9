#include "format/jfr/jdk_events.h"

#include "base/utf8.h"
#include "jvm/operations.h"

#define FIRST_RELEASE_THAT_ALWAYS_BLOCKS 15

static struct named_thread vm_thread(const struct pause *pause)
{
    LIST_EACH (thread, pause->threads)
        if (thread->role == ROLE_VM)
            return (struct named_thread){thread->tid, thread->name};
    return no_thread;
}

static int64_t operation_offset_ns(const struct pause *pause)
{
    return least(most(pause->ttsp_ns, 0) + most(pause->safepoint.cleanup_ns, 0),
                 pause->duration_ns);
}

static void put_safepoint(const struct jfr_source *source, const struct pause *pause)
{
    const struct safepoint_stats *stats = &pause->safepoint;
    struct named_thread vm = vm_thread(pause);
    int64_t begin_ns = operation_offset_ns(pause);
    bool is_blocking = pause->requester.tid != UNKNOWN || pause->requester.thread ||
                       source->release >= FIRST_RELEASE_THAT_ALWAYS_BLOCKS;

    ADD(source, EVENT_SAFEPOINT_BEGIN, 0, begin_ns, THREAD(vm), NUMBER(pause->seq),
        NUMBER(stats->threads_total), NUMBER(stats->threads_jni_critical));
    if (pause->ttsp_ns != UNKNOWN)
        ADD(source, EVENT_SAFEPOINT_SYNCHRONIZATION, 0, pause->ttsp_ns, THREAD(vm),
            NUMBER(pause->seq), NUMBER(stats->threads_running));
    if (pause->ttsp_ns != UNKNOWN && stats->cleanup_ns != UNKNOWN)
        ADD(source, EVENT_SAFEPOINT_CLEANUP, pause->ttsp_ns, stats->cleanup_ns, THREAD(vm),
            NUMBER(pause->seq));
    if (!same_text(pause->operation, "none"))
        ADD(source, EVENT_VM_OPERATION, begin_ns, pause->duration_ns - begin_ns, THREAD(vm),
            TEXT(pause->operation), NUMBER(true), NUMBER(is_blocking), THREAD(pause->requester),
            NUMBER(pause->seq));
    ADD(source, EVENT_SAFEPOINT_END, pause->duration_ns, pause->release_ns, THREAD(vm),
        NUMBER(pause->seq));
}

/*
 * CPU time is measured per pause. Several collections in one share it by their lengths. Only ticks
 * tell user from system time, and `jfr view` can neither add a missing value nor do without the
 * event. So a pause without a tick is split as the JVM's earlier ones were, and says so.
 */
static void put_cpu_times(const struct jfr_source *source, const struct pause *pause)
{
    const struct cpu_use *so_far = source->cpu_so_far;
    struct cpu_use cpu = pause->cpu;
    bool alone = pause->gc.count == 1, is_estimated = least(cpu.user_ns, cpu.system_ns) == UNKNOWN;
    int64_t all_ns = 0;

    if (is_estimated && cpu.on_cpu_ns == UNKNOWN)
        return;
    if (is_estimated) {
        cpu.system_ns = scaled(cpu.on_cpu_ns, so_far->system_ns, so_far->on_cpu_ns);
        cpu.user_ns = cpu.on_cpu_ns - cpu.system_ns;
    }
    LIST_EACH (gc, pause->gc)
        add_known(&all_ns, gc->duration_ns);
    LIST_EACH (gc, pause->gc) {
        int64_t part = alone ? 1 : gc->duration_ns, whole = alone ? 1 : all_ns;

        if (part > 0)
            ADD(source, EVENT_GC_CPU_TIME, pause->duration_ns, 0, NUMBER(gc->id),
                NUMBER(scaled(cpu.user_ns, part, whole)),
                NUMBER(scaled(cpu.system_ns, part, whole)),
                NUMBER(alone ? pause->duration_ns : gc->duration_ns), NUMBER(is_estimated));
    }
}

static void put_heap(const struct jfr_source *source, int64_t offset_ns, int64_t gc_id,
                     const char *when, int64_t used_bytes, int64_t committed_bytes)
{
    if (used_bytes != UNKNOWN)
        ADD(source, EVENT_HEAP_SUMMARY, offset_ns, 0, NUMBER(gc_id), TEXT(when),
            {.number = committed_bytes, .reserved_bytes = source->heap_max_bytes},
            NUMBER(used_bytes));
}

static bool is_part_of_a_cycle(const struct pause *pause, const struct gc *gc)
{
    return gc->kind == GC_OTHER || cycle_operation_kind(pause->operation) == GC_FULL;
}

/* A young collection that was abandoned at once has an id, but the JVM writes no event for it. */
static bool was_abandoned(const struct pause *pause, const struct gc *gc)
{
    return gc->kind == GC_MINOR && gc->id != UNKNOWN && gc->duration_ns == UNKNOWN &&
           gc != pause_last_gc(pause);
}

/* As the JVM calls it, or else by its operation. */
static const char *cycle_pause_name(const char *operation)
{
    static const char *const names[][2] = {
        {"CMS_Initial_Mark", "Initial Mark"},
        {"CMS_Final_Remark", "Final Mark"},
        {"G1PauseRemark", "Pause Remark"},
        {"G1PauseCleanup", "Pause Cleanup"},
        {"MarkStartYoungAndOld", "Pause Mark Start (Major)"},
        {"MarkStart", "Pause Mark Start"},
        {"MarkEnd", "Pause Mark End"},
        {"RelocateStart", "Pause Relocate Start"},
        {"ShenandoahInitMark", "Pause Init Mark"},
        {"ShenandoahFinalMark", "Pause Final Mark"},
        {"ShenandoahInitUpdateRefs", "Pause Init Update Refs"},
        {"ShenandoahFinalUpdateRefs", "Pause Final Update Refs"},
        {"ShenandoahFinalRoots", "Pause Final Roots"},
        {"ShenandoahDegeneratedGC", "Pause Degenerated GC"},
        {"ShenandoahFullGC", "Pause Full"},
    };
    bool is_zgc = starts_with(operation, "Z") || starts_with(operation, "X");

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(is_zgc ? operation + 1 : operation, names[i][0]))
            return names[i][1];
    return operation;
}

/*
 * A record does not say where in the operation its collections lie, so they follow one another
 * from its start. If their lengths are not known, the last stands for them all.
 */
static void put_collections_in(const struct jfr_source *source, const struct pause *pause)
{
    struct named_thread vm = vm_thread(pause);
    int64_t at_ns = operation_offset_ns(pause);

    LIST_EACH (gc, pause->gc) {
        bool is_last = gc == pause_last_gc(pause), in_cycle = is_part_of_a_cycle(pause, gc);
        bool has_length = gc->duration_ns != UNKNOWN;
        int64_t left_ns = pause->duration_ns - at_ns;
        int64_t ns = is_last && !has_length ? left_ns : least(most(gc->duration_ns, 0), left_ns);

        if (was_abandoned(pause, gc))
            continue;
        if (has_length || is_last)
            ADD(source, EVENT_PHASE_PAUSE, at_ns, ns, THREAD(vm), NUMBER(gc->id),
                TEXT(in_cycle ? cycle_pause_name(pause->operation) : "GC Pause"));
        if (!in_cycle) {
            put_heap(source, at_ns, gc->id, "Before GC", gc->heap_before_bytes, UNKNOWN);
            put_heap(source, at_ns + ns, gc->id, "After GC", gc->heap_after_bytes,
                     is_last ? gc->heap_committed_bytes : UNKNOWN);
        }
        at_ns += ns;
    }
}

void jdk_events_of_pause(const struct jfr_source *source)
{
    put_safepoint(source, &source->record->pause);
    put_collections_in(source, &source->record->pause);
    put_cpu_times(source, &source->record->pause);
}

/* ZGC and Shenandoah write neither of these. */
static void put_generation(const struct jfr_source *source, const struct collection *collection)
{
    static const char *const young[] = {"DefNew", "ParNew", "ParallelScavenge", "G1New", NULL};
    static const char *const old[] = {"SerialOld", "ParallelOld",         "G1Full",
                                      "G1Old",     "ConcurrentMarkSweep", NULL};

    if (name_index(young, collection->name) != UNKNOWN)
        ADD(source, EVENT_YOUNG_COLLECTION, 0, collection->duration_ns, NUMBER(collection->gc_id));
    else if (name_index(old, collection->name) != UNKNOWN)
        ADD(source, EVENT_OLD_COLLECTION, 0, collection->duration_ns, NUMBER(collection->gc_id));
}

void jdk_events_of_collection(const struct jfr_source *source)
{
    const struct collection *collection = &source->record->collection;
    int64_t id = collection->gc_id;

    ADD(source, EVENT_GARBAGE_COLLECTION, 0, collection->duration_ns, THREAD(no_thread), NUMBER(id),
        TEXT(collection->name), TEXT(collection->cause), NUMBER(collection->sum_of_pauses_ns),
        NUMBER(collection->longest_pause_ns));
    put_generation(source, collection);
    if (!collection_is_cycle(collection) || collection->duration_ns == UNKNOWN)
        return;
    put_heap(source, 0, id, "Before GC", collection->heap_before_bytes, UNKNOWN);
    put_heap(source, collection->duration_ns, id, "After GC", collection->heap_after_bytes,
             UNKNOWN);
    LIST_EACH (phase, collection->phases)
        if (collection->start_ns != UNKNOWN && phase->start_ns >= collection->start_ns)
            ADD(source, EVENT_PHASE_CONCURRENT, phase->start_ns - collection->start_ns,
                phase->duration_ns, THREAD(no_thread), NUMBER(id), TEXT(phase->name),
                NUMBER(phase->worker_cpu_ns), NUMBER(phase->mutator_cpu_ns));
}
