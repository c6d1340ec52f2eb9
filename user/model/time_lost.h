/*
 * One JVM's time lost outside finished pauses: to open pauses, holdups and stalls. Stalls overlap
 * each other and the rest, so it keeps their spans, to count wall time only once.
 */
#pragma once

#include "base/arena.h"
#include "model/record.h"
#include "model/spans.h"

#define MAX_STILL_OPEN 3 /* `at_attach`, `unfinished` and `open_stall` */

struct loss {
    int64_t count, total_ns, max_ns;
    struct record *longest; /* NULL once closed */
};

/* Starts zeroed. */
struct time_lost {
    struct loss holdups[HOLDUP_KINDS];
    struct loss stalls[STALL_KINDS + 1]; /* and those of a later release's kinds */
    int64_t stalled_ns;                  /* wall time, and none that a pause or holdup has */
    int64_t memory_waits_ns;             /* over all threads */
    lost_spans whole, stalled;           /* when the whole process was held, and when any thread */
    struct record *at_attach, *unfinished; /* the latest look at each of these open pauses */
    struct record *open_stall;             /* likewise, until its stall comes */
    int64_t finished_ns;                   /* when the last pause ended */
    int64_t section_left_ns;               /* when the last JNI critical or handshake stall ended */
};

void time_lost_add(struct time_lost *lost, const struct record *record);
/* The stall that a recording ends in, for the caller to add and free; or NULL. */
struct record *time_lost_end_stall(struct time_lost *lost);
/* After the summary's totals of pauses. It then points into `lost` and `arena`. */
void time_lost_summarise(struct time_lost *lost, struct summary *summary, struct arena *arena);
/* The latest looks at what has not ended. Returns how many there are. */
size_t time_lost_still_open(const struct time_lost *lost, struct record *open[MAX_STILL_OPEN]);
/* Brings their ages up to `now_ns`, a time of day. */
void time_lost_age(struct time_lost *lost, int64_t now_ns);
/* Makes a copy of the struct independent of its original. */
void time_lost_unshare(struct time_lost *lost);
/* Keeps only the sums. */
void time_lost_close(struct time_lost *lost);
