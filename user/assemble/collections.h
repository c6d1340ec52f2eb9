/* The collections in a pause. */
#pragma once

#include "assemble/assembly.h"
#include "jvm/operations.h"

/* What pause->gc does not say of its items. */
struct pause_gcs {
    const struct gc_entry **entries; /* of each; NULL for one that is no collection of its own */
    const struct gc *in_cycle;       /* the one that belongs to a concurrent cycle, or NULL */
};

/* Fills pause->gc. `operation` is the longest, or NULL. */
struct pause_gcs add_gcs(struct assembly *assembly, struct pause *pause,
                         const struct pause_event *event, const struct operation_entry *operation);
/* Emits the collections that ran wholly inside the pause, and adds it to its cycle. */
void record_collections(struct assembly *assembly, const struct pause_parts *parts,
                        const struct pause_gcs *gcs, bool shown);

void emit_collection(struct assembly *assembly, const struct collection *collection, bool shown);
const struct tracer_kind *tracer_of(struct assembly *assembly, uint64_t vtable);
/* By the JVM's number for it where its words are known, or else by PerfData's label. */
const char *gc_cause_of(struct assembly *assembly, int32_t code, const char *label);
