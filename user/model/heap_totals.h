/* What a JVM's collections have shown of its heap so far, and whether that is full. */
#pragma once

#include "model/record.h"

struct heap_totals {
    struct heap_summary sums;
    int64_t after_bytes, old_after_bytes; /* the latest collection's */
    int64_t first_metaspace_bytes, most_metaspace_bytes;
    int64_t cleared_references, cleared_bytes; /* soft ones, when they last made much room */
    int64_t eden_bytes;                        /* allocated before the latest young collection */
    int64_t crowded_in_a_row;                  /* young collections that left hardly any room */
    bool has_collected_old;
    bool is_full, has_run_out_of_metaspace;
};

struct heap_totals no_heap_totals(void);
void heap_totals_add(struct heap_totals *heap, const struct record *record,
                     const struct jvm_info *jvm);
/* UNKNOWN unless the collector sets the old generation's limit apart. */
int64_t old_max_bytes(const struct jvm_info *jvm);
