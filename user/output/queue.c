#include "output/queue.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "model/copy.h"

#define BATCH_BYTES (64 << 10)
#define MAX_UNREPORTED 4096 /* JVMs; further ones are counted under the last */

void queue_init(struct queue *queue, size_t limit_bytes)
{
    *queue = (struct queue){.limit_bytes = limit_bytes};
    STAILQ_INIT(&queue->items);
}

static void append(struct queue *queue, const struct record *record)
{
    struct queued *queued = must_alloc(sizeof(*queued));

    queued->record = record_copy(record, &queued->bytes);
    queued->number = queue->offered;
    queue->bytes += queued->bytes;
    STAILQ_INSERT_TAIL(&queue->items, queued, link);
}

static void append_lost_records(struct queue *queue)
{
    LIST_EACH (lost, queue->unreported) {
        append(queue, *lost);
        free(*lost);
    }
    queue->unreported.count = 0;
}

static struct record *unreported_of(struct queue *queue, const struct record *missed)
{
    for (size_t i = queue->unreported.count; i--;)
        if (same_text(queue->unreported.items[i]->jvm_id, missed->jvm_id))
            return queue->unreported.items[i];
    if (queue->unreported.count < MAX_UNREPORTED)
        *APPEND(queue->unreported) = record_copy(&(struct record){.type = RECORD_LOST,
                                                                  .jvm_id = missed->jvm_id,
                                                                  .pid = missed->pid,
                                                                  .owner = missed->owner,
                                                                  .lost = {0}},
                                                 NULL);
    return queue->unreported.items[queue->unreported.count - 1];
}

static void miss(struct queue *queue, const struct record *record)
{
    struct record *unreported = unreported_of(queue, record);

    unreported->time_ns = most(unreported->time_ns, record->time_ns);
    /* Its counts ride along, so that they are not lost themselves. */
    if (record->type == RECORD_LOST) {
        lost_add(&unreported->lost, &record->lost);
        return;
    }
    unreported->lost.output_records++;
    queue->missed++;
}

static void admit(struct queue *queue, const struct record *record)
{
    bool has_reserve = queue->bytes < queue->limit_bytes + queue->limit_bytes / 4;

    if (queue->dropping && !(record_frames(record) && has_reserve)) {
        miss(queue, record);
        return;
    }
    append_lost_records(queue);
    append(queue, record);
}

void queue_offer(struct queue *queue, const struct record *record)
{
    queue->offered++;
    queue->dropping = queue->bytes >= queue->limit_bytes / (queue->dropping ? 2 : 1);
    admit(queue, record);
}

size_t queue_take(struct queue *queue, struct batch *batch)
{
    size_t count = 0, bytes = 0;

    STAILQ_INIT(batch);
    if (STAILQ_EMPTY(&queue->items))
        append_lost_records(queue);
    for (struct queued *queued; bytes < BATCH_BYTES && (queued = STAILQ_FIRST(&queue->items));
         count++) {
        STAILQ_REMOVE_HEAD(&queue->items, link);
        STAILQ_INSERT_TAIL(batch, queued, link);
        bytes += queued->bytes;
    }
    queue->bytes -= bytes;
    return count;
}

void queue_shed(struct queue *queue)
{
    struct batch all = STAILQ_HEAD_INITIALIZER(all);
    const struct queued *queued;

    append_lost_records(queue);
    STAILQ_CONCAT(&all, &queue->items);
    queue->bytes = 0;
    queue->dropping = true;
    STAILQ_FOREACH (queued, &all, link)
        admit(queue, queued->record);
    batch_free(&all);
}

bool queue_is_empty(const struct queue *queue)
{
    return STAILQ_EMPTY(&queue->items) && !queue->unreported.count;
}

int64_t queue_clear(struct queue *queue)
{
    const struct queued *queued;
    int64_t records = 0;

    append_lost_records(queue);
    STAILQ_FOREACH (queued, &queue->items, link)
        records +=
            queued->record->type == RECORD_LOST ? most(queued->record->lost.output_records, 1) : 1;
    batch_free(&queue->items);
    free(queue->unreported.items);
    int64_t missed = queue->missed;

    queue_init(queue, queue->limit_bytes);
    queue->missed = missed;
    return records;
}

void batch_free(struct batch *batch)
{
    for (struct queued *queued = STAILQ_FIRST(batch), *next; queued; queued = next) {
        next = STAILQ_NEXT(queued, link);
        free(queued->record);
        free(queued);
    }
    STAILQ_INIT(batch);
}
