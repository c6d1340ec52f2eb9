/* Collections and stalls, from the entries in a pause and the marks between pauses. */
#pragma once

#include "capture/target.h"

/* Fills pause->gc. Returns its entry for a concurrent cycle, or NULL. */
const struct gc *add_gcs(struct target *target, struct pause *pause,
                         const struct pause_event *event, const struct operation_entry *longest);
/* Emits the collections that ran wholly inside the pause, and adds it to its cycle. */
void record_collections(struct target *target, const struct pause *pause,
                        const struct pause_event *event, const struct gc *in_cycle, bool shown);
void record_mark(struct target *target, const struct mark_event *mark);
void record_unfinished_stalls(struct target *target);
