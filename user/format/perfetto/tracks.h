/* A trace's processes and threads: their ids, their names, and each JVM's clock. */
#pragma once

#include "format/perfetto/spool.h"
#include "model/record.h"

/* Where events go. */
struct row {
    struct tracks *tracks;
    struct track *process;
    int64_t tid;
};

struct tracks *tracks_new(struct spool *spool);
void tracks_end(struct tracks *tracks); /* names the processes, and frees */

struct row process_of(struct tracks *tracks, const struct record *record);
/* With no `tid`, the name alone identifies the row. */
struct row row_of(struct row process, int64_t tid, const char *name);
/* The row of that name, or a further one if the slice would straddle the edge of another. */
struct row row_with_room(struct row process, const char *name, struct stamp slice);
/*
 * The time of day of `start_ns` on the JVM's clock, which was `age_ns` before the record's time.
 * Either may be UNKNOWN, and so may the result.
 */
int64_t dated_ns(struct row process, const struct record *record, int64_t start_ns, int64_t age_ns);
/* Leaves the event open, for its arguments. */
FILE *start_event(struct row row, char phase, const char *name, struct stamp stamp);
