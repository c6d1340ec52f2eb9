/* Where all records go, from any thread: into the ledger, and on to every output. It never blocks.
 */
#pragma once

#include "history/history.h"
#include "model/ledger.h"
#include "output/output.h"

/* How the trace of a JVM ended. */
struct ending {
    int64_t time_ns, traced_ns, unfinished_pause_ns;
    int ended_by;
    int64_t pauses; /* by the kernel's count. Those that the ledger cannot account for are lost */
};

struct publisher *publisher_new(void);
/* Before the first record. Takes the sink. */
void publisher_add_output(struct publisher *publisher, struct sink *sink,
                          const struct output_options *options);
/* Likewise. Takes the history, which gets every record, shown or not. */
void publisher_add_history(struct publisher *publisher, struct history *history);

/* What is not `shown` is only counted. */
void publish(struct publisher *publisher, const struct record *record, bool shown);
/* Returns a copy to free, or NULL for a JVM that has no account. */
struct record *publish_summary(struct publisher *publisher, const char *jvm_id,
                               const struct ending *ending);
/* Sets the outputs to work on what has been published. */
void publisher_flush(struct publisher *publisher);

/* All that its outputs have missed, because they were slow or had failed. */
int64_t publisher_missed_records(struct publisher *publisher);

/* Nothing can be published in between. */
struct ledger *publisher_lock(struct publisher *publisher);
void publisher_unlock(struct publisher *publisher);

/* The rest is for the main thread. This is false once the output that the run is for has ended. */
bool publisher_is_wanted(struct publisher *publisher);
/* Waits for the outputs, but not for ever. False if one of them failed. */
bool publisher_close(struct publisher *publisher);
void publisher_free(struct publisher *publisher);
