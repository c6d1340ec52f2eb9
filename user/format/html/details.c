/*
 * Records of similar weight are deflated together, in a tier of their own. When room runs out, the
 * lowest tier loses a batch and takes no more. So memory is bounded by the page's size, and most
 * records of a large recording are never even formatted.
 */
#include "format/html/details.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/html/packed.h"
#include "format/json/json.h"
#include "model/culprit_line.h"

#define BATCH_BYTES (128 << 10)
#define MARKUP_BYTES 80
#define TIERS 128 /* two for each power of two */

struct batch {
    struct packed records;
    char *events;
};

struct tier {
    struct draft records, events;
    int64_t last_event;
    GROWING(struct batch) batches;
};

struct details {
    struct tier tiers[TIERS];
    size_t lowest_open, bytes;
    struct arena arena;
};

struct details *details_new(void)
{
    return must_alloc(sizeof(struct details));
}

static size_t tier_of(int64_t weight)
{
    if (weight < 2)
        return 0;
    int power = 63 - __builtin_clzll((uint64_t)weight);

    return (size_t)(power + power + (weight >> (power - 1) & 1));
}

static size_t bytes_in_page(const struct batch *batch)
{
    return base64_bytes(batch->records.count) + strlen(batch->events) + MARKUP_BYTES;
}

static void end_batch(struct details *details, struct tier *tier)
{
    if (!draft_bytes(&tier->events))
        return;
    struct batch *batch = APPEND(tier->batches);

    *batch = (struct batch){draft_pack(&tier->records), must_copy(tier->events.text)};
    details->bytes += bytes_in_page(batch);
    draft_free(&tier->events);
    tier->last_event = 0;
}

static void fit(struct details *details, size_t room_bytes)
{
    for (size_t at = 0; at < TIERS && details->bytes > room_bytes; at++) {
        struct tier *tier = &details->tiers[at];

        draft_free(&tier->records);
        draft_free(&tier->events);
        while (tier->batches.count && details->bytes > room_bytes) {
            struct batch *batch = &tier->batches.items[--tier->batches.count];

            details->bytes -= bytes_in_page(batch);
            free(batch->records.bytes);
            free(batch->events);
        }
        if (details->lowest_open <= at)
            details->lowest_open = at + 1;
    }
}

/* [record, who or what held it up, who asked for it] */
static void put_line(FILE *out, struct record record, struct arena *arena)
{
    struct pause *pause = record.type == RECORD_PAUSE ? &record.pause : &record.open_pause.so_far;

    pause->profile.count = 0; /* its row has that */
    record.owner = (struct owner){0};
    arena_reset(arena);
    fputc('[', out);
    json_record(out, &record);
    fputc(',', out);
    json_text(out, culprit_line(pause, record.pid, arena));
    fputc(',', out);
    json_text(out, requester_line(pause, arena));
    fputs("]\n", out);
}

void details_add(struct details *details, const struct record *record, int64_t event,
                 int64_t weight, size_t room_bytes)
{
    struct tier *tier = &details->tiers[tier_of(weight)];

    if (tier_of(weight) < details->lowest_open)
        return;
    put_line(draft_file(&tier->records), *record, &details->arena);
    fprintf(draft_file(&tier->events), "%" PRId64 " ", event - tier->last_event);
    tier->last_event = event;
    if (draft_bytes(&tier->records) >= BATCH_BYTES) {
        end_batch(details, tier);
        fit(details, room_bytes);
    }
}

void details_end(struct details *details, FILE *out, size_t room_bytes)
{
    for (size_t at = 0; at < TIERS; at++)
        end_batch(details, &details->tiers[at]);
    fit(details, room_bytes);
    for (size_t at = 0; at < TIERS; at++) {
        LIST_EACH (batch, details->tiers[at].batches) {
            put_packed(out, "details", batch->events, batch->records);
            free(batch->events);
        }
        free(details->tiers[at].batches.items);
    }
    arena_free(&details->arena);
    free(details);
}
