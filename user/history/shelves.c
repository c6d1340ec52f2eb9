#include "history/shelves.h"

#include <stdlib.h>

#include "base/arena.h"
#include "model/copy.h"

#define WORST_ON_A_SHELF 5
#define OVERHEAD_BYTES 48 /* malloc's, and its slot in the shelf's array */

struct kept *kept_new(const struct record *record, uint64_t number, int64_t now_ns)
{
    struct kept *kept = must_alloc(sizeof(*kept));
    struct record unowned = *record;

    unowned.owner = (struct owner){0};
    *kept = (struct kept){.number = number, .arrived_ns = now_ns, .holders = 1};
    kept->record = record_copy(&unowned, &kept->bytes);
    kept->bytes += sizeof(*kept) + OVERHEAD_BYTES;
    return kept;
}

struct kept *kept_hold(struct kept *kept)
{
    kept->holders++;
    return kept;
}

void kept_release(struct kept *kept)
{
    if (!kept || --kept->holders)
        return;
    free(kept->record);
    free(kept);
}

static int64_t pause_interest(const struct pause *pause)
{
    int64_t ns = pause->duration_ns;
    bool is_ordinary =
        cause_is_healthy((int)pause_cause(pause)) && pause->verdict.finding == UNKNOWN;

    add_known(&ns, pause->release_ns);
    if (!is_ordinary && ns >= HISTORY_LONG_NS)
        add_known(&ns, ns);
    return ns;
}

/* Its length, doubled for a long pause with a culprit or a finding. UNKNOWN: not kept. */
static int64_t interest_of(const struct record *record)
{
    switch (record->type) {
    case RECORD_PAUSE:
        return pause_interest(&record->pause);
    case RECORD_OPEN_PAUSE:
        return most(record->open_pause.age_ns, HISTORY_LONG_NS);
    case RECORD_STALL:
    case RECORD_OPEN_STALL:
        return record->stall.duration_ns == UNKNOWN ? HISTORY_LONG_NS : record->stall.duration_ns;
    case RECORD_HOLDUP:
        return record->holdup.duration_ns;
    case RECORD_HANDSHAKE:
        return record->handshake.duration_ns;
    case RECORD_HEADER:
    case RECORD_JVM:
    case RECORD_UNTRACEABLE:
    case RECORD_COLLECTION:
    case RECORD_LOST:
    case RECORD_SUMMARY:
        break;
    }
    return UNKNOWN;
}

static void push(struct shelves *shelves, struct shelf *shelf, struct kept *kept)
{
    size_t at = shelf->heap.count;

    *APPEND(shelf->heap) = kept;
    for (struct kept **heap = shelf->heap.items;
         at && heap[(at - 1) / 2]->interest > kept->interest; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    shelf->heap.items[at] = kept;
    shelf->bytes += kept->bytes;
    shelves->bytes += kept->bytes;
}

static void drop_least(struct shelves *shelves, struct shelf *shelf)
{
    struct kept **heap = shelf->heap.items, *dropped = heap[0], *last = heap[--shelf->heap.count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < shelf->heap.count; at = child) {
        child += child + 1 < shelf->heap.count && heap[child + 1]->interest < heap[child]->interest;
        if (heap[child]->interest >= last->interest)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    shelf->bytes -= dropped->bytes;
    shelves->bytes -= dropped->bytes;
    kept_release(dropped);
}

static struct shelf *shelf_for(struct shelves *shelves, enum record_type type, int64_t now_ns,
                               int64_t stretch_ns)
{
    for (size_t i = shelves->all.count; i-- && shelves->all.items[i].until_ns > now_ns;)
        if (shelves->all.items[i].type == type)
            return &shelves->all.items[i];
    struct shelf *shelf = APPEND(shelves->all);

    *shelf = (struct shelf){.type = type, .until_ns = now_ns + stretch_ns};
    return shelf;
}

void shelves_offer(struct shelves *shelves, const struct record *record, uint64_t number,
                   int64_t now_ns, int64_t stretch_ns)
{
    int64_t interest = interest_of(record);

    if (interest == UNKNOWN)
        return;
    struct shelf *shelf = shelf_for(shelves, record->type, now_ns, stretch_ns);

    if (shelf->heap.count >= WORST_ON_A_SHELF) {
        int64_t least_interest = shelf->heap.items[0]->interest;

        if (interest < HISTORY_LONG_NS && interest <= least_interest)
            return;
        if (least_interest < HISTORY_LONG_NS)
            drop_least(shelves, shelf);
    }
    struct kept *kept = kept_new(record, number, now_ns);

    kept->interest = interest;
    push(shelves, shelf, kept);
}

void shelves_drop_one(struct shelves *shelves)
{
    struct shelf *fullest = shelves->all.items;

    for (size_t i = 1; i < shelves->all.count; i++)
        if (shelves->all.items[i].bytes > fullest->bytes)
            fullest = &shelves->all.items[i];
    drop_least(shelves, fullest);
}

int64_t shelves_expire(struct shelves *shelves, int64_t before_ns)
{
    int64_t records = 0;
    size_t remaining = 0;

    LIST_EACH (shelf, shelves->all) {
        if (shelf->until_ns > before_ns) {
            shelves->all.items[remaining++] = *shelf;
            continue;
        }
        LIST_EACH (kept, shelf->heap)
            kept_release(*kept);
        records += (int64_t)shelf->heap.count;
        shelves->bytes -= shelf->bytes;
        free(shelf->heap.items);
    }
    shelves->all.count = remaining;
    if (!remaining) {
        free(shelves->all.items);
        *shelves = (struct shelves){0};
    }
    return records;
}

void shelves_list(const struct shelves *shelves, int64_t since_ns, kept_list *list)
{
    LIST_EACH (shelf, shelves->all)
        LIST_EACH (kept, shelf->heap)
            if ((*kept)->arrived_ns >= since_ns)
                *APPEND(*list) = kept_hold(*kept);
}
