#include "assemble/heap.h"

#include <string.h>

#define WORD_BYTES 8

static int64_t figure(const struct heap_reading *reading, enum heap_figure which)
{
    return if_plausible(reading->of[which]);
}

/* 0 where it is not known. */
static int64_t growth(const struct heap_reading *from, const struct heap_reading *to,
                      enum heap_figure which)
{
    bool is_known = figure(from, which) != UNKNOWN && figure(to, which) != UNKNOWN;

    return is_known ? to->of[which] - from->of[which] : 0;
}

struct gc gc_with_sizes(const struct pause_event *event)
{
    struct gc gc = unknown_gc;

    gc.heap_committed_bytes = figure(&event->heap, HEAP_COMMITTED);
    gc.metaspace_bytes = figure(&event->heap, HEAP_METASPACE);
    gc.interned_strings = figure(&event->heap, HEAP_STRINGS);
    if (event->humongous_words)
        gc.humongous_object_bytes = if_plausible((int64_t)(event->humongous_words * WORD_BYTES));
    return gc;
}

void add_usage(struct gc *gc, const struct heap_reading *before, const struct heap_reading *after)
{
    gc->heap_before_bytes = figure(before, HEAP_USED);
    gc->heap_after_bytes = figure(after, HEAP_USED);
    gc->humongous_bytes = figure(after, HEAP_HUMONGOUS);
    if (figure(after, HEAP_OLD) == UNKNOWN)
        return;
    gc->old_after_bytes = after->of[HEAP_OLD] + most(gc->humongous_bytes, 0);
    if (gc->heap_after_bytes != UNKNOWN) /* G1 counts whole regions */
        gc->old_after_bytes = least(gc->old_after_bytes, gc->heap_after_bytes);
    if (gc->kind == GC_MINOR && figure(before, HEAP_OLD) != UNKNOWN)
        gc->promoted_bytes = if_plausible(growth(before, after, HEAP_OLD));
}

int64_t allocated_before(struct assembly *assembly, const struct gc_entry *entry)
{
    struct heap_reading last = assembly->heap_after_gc;

    assembly->heap_after_gc = entry->after;
    if (figure(&last, HEAP_USED) == UNKNOWN || figure(&entry->before, HEAP_USED) == UNKNOWN)
        return UNKNOWN;
    /* A concurrent cycle may have freed old objects meanwhile. */
    return most(growth(&last, &entry->before, HEAP_USED) -
                    least(growth(&last, &entry->before, HEAP_OLD), 0) -
                    least(growth(&last, &entry->before, HEAP_HUMONGOUS), 0),
                0);
}

void forget_heap(struct assembly *assembly)
{
    memset(&assembly->heap_after_gc, UNKNOWN, sizeof(assembly->heap_after_gc));
}
