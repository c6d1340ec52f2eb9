/* From readings of the heap to a collection's sizes, and what was allocated between two. */
#pragma once

#include "assemble/assembly.h"

/* What the end of the pause tells of each of its collections. */
struct gc gc_with_sizes(const struct pause_event *event);
void add_usage(struct gc *gc, const struct heap_reading *before, const struct heap_reading *after);
/* Since the collection before it, whose place it then takes. */
int64_t allocated_before(struct assembly *assembly, const struct gc_entry *entry);
void forget_heap(struct assembly *assembly);
