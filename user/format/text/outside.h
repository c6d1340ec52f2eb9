/* The rows for open pauses, stalls, handshakes and holdups. */
#pragma once

#include "format/text/table.h"

/* Holdups of one kind, second after second. They get ever fewer rows, each with a sum. */
struct holdup_run {
    struct record *unprinted; /* the latest, with the times of all since the last row */
    int64_t count, total_ns, end_ns;
    char *blamed;
};

/* The last stall of a kind that got a row. */
struct stall_row {
    int64_t end_ns, duration_ns;
};

/* One JVM's. Starts zeroed. */
struct outside {
    struct holdup_run runs[HOLDUP_KINDS];
    char *last_open_pause; /* its number and culprit, so that its stacks are not shown twice */
    struct stall_row stall_rows[STALL_KINDS + 1]; /* the last is for unknown kinds */
};

void put_open_pause(struct table *table, struct outside *outside, const struct record *record);
void put_stall(struct table *table, struct outside *outside, const struct record *record);
void put_open_stall(struct table *table, const struct record *record);
void put_handshake(struct table *table, const struct record *record);
void put_holdup(struct table *table, struct outside *outside, const struct record *record);
/* Prints the last rows, and frees what it holds. */
void end_outside(struct table *table, struct outside *outside);
/* Prints what is left of the runs that have ended by then. */
void end_holdup_runs(struct table *table, struct outside *outside, int64_t time_ns);
