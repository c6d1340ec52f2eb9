/*
 * The records that wait for one output. When it is full it drops all but those that frame the
 * others until it is half empty, and then says how many in a `lost` record for each JVM. It has
 * no lock.
 */
#pragma once

#include <sys/queue.h>

#include "model/record.h"

struct queued {
    STAILQ_ENTRY(queued) link;
    struct record *record;
    size_t bytes;
    uint64_t number; /* of the records offered, the same in every output */
};

STAILQ_HEAD(batch, queued);

struct queue {
    struct batch items;
    size_t bytes, limit_bytes;
    uint64_t offered;
    int64_t missed;                      /* ever */
    GROWING(struct record *) unreported; /* `lost` records that are still counting */
    bool dropping;
};

void queue_init(struct queue *queue, size_t limit_bytes);
void queue_offer(struct queue *queue, const struct record *record);
/* Moves some records to `batch`, and returns how many. */
size_t queue_take(struct queue *queue, struct batch *batch);
/* Drops all that it would drop if it were full. */
void queue_shed(struct queue *queue);
bool queue_is_empty(const struct queue *queue);
/* Frees what it holds, and returns how many records that was or stood for. */
int64_t queue_clear(struct queue *queue);
void batch_free(struct batch *batch);
