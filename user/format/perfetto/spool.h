/*
 * A trace's events, held back until the earliest is known. Times count from that one: Perfetto
 * drops a negative time, and reads a large one with too few digits for slices to nest.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* In nanoseconds since 1970. */
struct stamp {
    int64_t start_ns, end_ns;
    enum stamp_kind {
        STAMP_NONE,
        STAMP_INSTANT,
        STAMP_SLICE,
        STAMP_BACKDATED, /* an instant that does not make the trace begin sooner */
    } kind;
};

struct spool *spool_new(void);
/* Returns where to write the event's other members and its closing brace, all on one line. */
FILE *spool_event(struct spool *spool, struct stamp stamp);
/* Writes the whole trace, and frees the spool. False after reporting an error. */
bool spool_end(struct spool *spool, FILE *out);
