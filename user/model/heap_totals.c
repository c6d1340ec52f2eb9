#include "model/heap_totals.h"

#include "base/utf8.h"
#include "model/cycles.h"
#include "model/purpose.h"

#define FULL_PERCENT 80     /* of the heap, in live objects */
#define OLD_FULL_PERCENT 90 /* of the old generation */
#define CROWDED_PERCENT 90  /* G1 aims to stay below 85 */
#define CROWDED_COLLECTIONS 10
#define KEPT_PERCENT 90 /* by a collection that frees little */
#define LEVEL_PERCENT 105
#define LEAST_USABLE_PERCENT 33   /* with less in use, a stall is for one huge object */
#define MANY_SOFT_REFERENCES 1000 /* the JDK's own are fewer */

struct heap_totals no_heap_totals(void)
{
    return (struct heap_totals){
        .sums = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
        .after_bytes = UNKNOWN,
        .old_after_bytes = UNKNOWN,
        .first_metaspace_bytes = UNKNOWN,
        .eden_bytes = UNKNOWN};
}

int64_t old_max_bytes(const struct jvm_info *jvm)
{
    const struct jvm_sizes *sizes = &jvm->sizes;

    if (same_text(jvm->collector, "G1") || sizes->young_max_bytes == UNKNOWN ||
        sizes->heap_max_bytes <= sizes->young_max_bytes)
        return UNKNOWN;
    return sizes->heap_max_bytes - sizes->young_max_bytes;
}

static bool reaches(int64_t bytes, int64_t limit_bytes, int percent)
{
    return limit_bytes > 0 && bytes >= scaled(limit_bytes, percent, 100);
}

static bool leaves_little_room(int64_t bytes, int64_t old_bytes, const struct jvm_info *jvm)
{
    return reaches(bytes, jvm->sizes.heap_max_bytes, FULL_PERCENT) ||
           reaches(old_bytes, old_max_bytes(jvm), OLD_FULL_PERCENT);
}

/* Where the maximum is unknown: it frees little, and the heap has not grown since the last. */
static bool is_futile(const struct heap_totals *heap, const struct gc *gc)
{
    return gc_cause_is_ordinary(gc->cause) && heap->has_collected_old &&
           reaches(gc->heap_after_bytes, gc->heap_before_bytes, KEPT_PERCENT) &&
           !reaches(gc->heap_after_bytes, heap->sums.live_bytes, LEVEL_PERCENT);
}

static void keep_known(int64_t *kept, int64_t value)
{
    if (value != UNKNOWN)
        *kept = value;
}

/* Garbage piles up in the old generation, so a figure is best just after its collection. */
static void note_live(struct heap_totals *heap, int64_t bytes, bool has_collected_old)
{
    struct heap_summary *sums = &heap->sums;

    heap->has_collected_old |= has_collected_old;
    sums->live_bytes =
        has_collected_old || !heap->has_collected_old ? bytes : least(sums->live_bytes, bytes);
    if (sums->first_live_bytes == UNKNOWN)
        sums->first_live_bytes = bytes;
}

static void add_full_gc(struct heap_totals *heap, const struct gc *gc, const struct jvm_info *jvm)
{
    if (heap->is_full && gc->soft_references >= MANY_SOFT_REFERENCES &&
        gc->heap_after_bytes < heap->sums.live_bytes / 2) {
        heap->cleared_references = gc->soft_references;
        heap->cleared_bytes = heap->sums.live_bytes - gc->heap_after_bytes;
    }
    heap->is_full = jvm->sizes.heap_max_bytes == UNKNOWN
                        ? is_futile(heap, gc)
                        : leaves_little_room(gc->heap_after_bytes, gc->old_after_bytes, jvm);
    heap->crowded_in_a_row = 0;
    note_live(heap, gc->heap_after_bytes, true);
}

/* G1 can go on without a full collection, in ever less room. */
static void add_young_gc(struct heap_totals *heap, const struct gc *gc, const struct jvm_info *jvm)
{
    bool is_crowded = same_text(jvm->collector, "G1") &&
                      reaches(gc->heap_after_bytes, jvm->sizes.heap_max_bytes, CROWDED_PERCENT);
    bool has_shrunk_old =
        gc->old_after_bytes != UNKNOWN && gc->old_after_bytes < heap->old_after_bytes;

    heap->crowded_in_a_row = is_crowded ? heap->crowded_in_a_row + 1 : 0;
    if (jvm->sizes.heap_max_bytes == UNKNOWN)
        heap->is_full &= reaches(gc->heap_after_bytes, heap->sums.live_bytes, KEPT_PERCENT);
    else
        heap->is_full &= leaves_little_room(gc->heap_after_bytes, gc->old_after_bytes, jvm);
    heap->is_full |= heap->crowded_in_a_row >= CROWDED_COLLECTIONS;
    note_live(heap, gc->heap_after_bytes,
              heap->crowded_in_a_row >= CROWDED_COLLECTIONS || has_shrunk_old);
}

static void add_gc(struct heap_totals *heap, const struct gc *gc, const struct jvm_info *jvm)
{
    keep_known(&heap->sums.committed_bytes, gc->heap_committed_bytes);
    keep_known(&heap->sums.metaspace_bytes, gc->metaspace_bytes);
    if (heap->first_metaspace_bytes == UNKNOWN)
        heap->first_metaspace_bytes = gc->metaspace_bytes;
    heap->most_metaspace_bytes = most(heap->most_metaspace_bytes, gc->metaspace_bytes);
    heap->has_run_out_of_metaspace |= is_last_resort_for_metaspace(gc->cause);
    add_known(&heap->sums.promoted_bytes, gc->promoted_bytes);
    if (gc->heap_after_bytes == UNKNOWN || (gc->kind != GC_FULL && gc->kind != GC_MINOR))
        return;
    if (gc->kind == GC_FULL)
        add_full_gc(heap, gc, jvm);
    else
        add_young_gc(heap, gc, jvm);
    heap->after_bytes = gc->heap_after_bytes;
    heap->old_after_bytes = gc->old_after_bytes;
}

/* Before JDK 16, ZGC keeps a reserve from the application. A stall shows the real limit. */
static bool stalls_on_live_objects(const struct collection *collection, const struct jvm_info *jvm)
{
    return same_text(collection->cause, "Allocation Stall") &&
           reaches(collection->live_bytes, jvm->sizes.heap_max_bytes, LEAST_USABLE_PERCENT) &&
           reaches(collection->live_bytes, collection->heap_before_bytes, FULL_PERCENT);
}

static void add_collection(struct heap_totals *heap, const struct collection *collection,
                           const struct jvm_info *jvm)
{
    add_known(&heap->sums.allocated_bytes, collection->allocated_bytes);
    if (!collection_is_cycle(collection)) {
        if (collection->allocated_bytes > 0)
            heap->eden_bytes = collection->allocated_bytes;
        return;
    }
    /* G1's and CMS's cycles end with the young generation in any state. */
    if (same_text(jvm->collector, "G1") || same_text(jvm->collector, "CMS"))
        return;
    keep_known(&heap->after_bytes, collection->heap_after_bytes);
    if (same_text(collection->outcome, "aborted"))
        return;
    if (collection->live_bytes == UNKNOWN || !covers_whole_heap(collection)) {
        if (collection->heap_after_bytes != UNKNOWN)
            note_live(heap, collection->heap_after_bytes, covers_whole_heap(collection));
        heap->is_full &= leaves_little_room(heap->sums.live_bytes, UNKNOWN, jvm);
        return;
    }
    heap->is_full = leaves_little_room(collection->live_bytes, UNKNOWN, jvm) ||
                    stalls_on_live_objects(collection, jvm);
    note_live(heap, collection->live_bytes, true);
}

void heap_totals_add(struct heap_totals *heap, const struct record *record,
                     const struct jvm_info *jvm)
{
    if (record->type == RECORD_COLLECTION)
        add_collection(heap, &record->collection, jvm);
    if (record->type == RECORD_PAUSE)
        LIST_EACH (gc, record->pause.gc)
            add_gc(heap, gc, jvm);
}
