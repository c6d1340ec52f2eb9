#include "model/copy.h"

#include <stdalign.h>
#include <string.h>

#include "base/arena.h"
#include "model/schema.h"

/* The fields are walked twice: first with no `start`, only to measure. */
struct block {
    char *start;
    size_t used;
};

static void *place(struct block *block, void *original, size_t bytes)
{
    size_t at = block->used;

    block->used += (bytes + alignof(int64_t) - 1) & ~(alignof(int64_t) - 1);
    return block->start && bytes ? memcpy(block->start + at, original, bytes) : original;
}

static void place_text(struct block *block, char **text)
{
    char *copy = *text ? place(block, *text, strlen(*text) + 1) : NULL;

    if (block->start)
        *text = copy;
}

static void place_fields(struct block *block, const struct field *fields, char *base);

static void place_list(struct block *block, const struct field *field, struct any_list *list)
{
    size_t item_bytes = item_bytes_of(field);
    char *items = list->count ? place(block, list->items, list->count * item_bytes) : NULL;

    if (block->start)
        list->items = items;
    for (size_t i = 0; i < list->count; i++) {
        void *item = items + i * item_bytes;

        if (field->type == FIELD_TEXTS || field->type == FIELD_MAP)
            place_text(block, item);
        if (field->fields)
            place_fields(block, field->fields, item);
    }
}

static void place_fields(struct block *block, const struct field *fields, char *base)
{
    for (const struct field *field = fields; field->name; field++) {
        void *value = base + field->offset;

        switch (field->type) {
        case FIELD_TEXT:
            place_text(block, value);
            break;
        case FIELD_OBJECT:
        case FIELD_CULPRIT:
            place_fields(block, field->fields, value);
            break;
        case FIELD_LIST:
        case FIELD_MAP:
        case FIELD_TEXTS:
        case FIELD_TIMELINE:
            place_list(block, field, value);
            break;
        case FIELD_NUMBER:
        case FIELD_BOOLEAN:
        case FIELD_ANSWER:
        case FIELD_TIME:
        case FIELD_SHARE:
        case FIELD_ENUM:
            break;
        }
    }
}

/* All that an open pause points to is in its pause, which may hold more than it writes. */
static const struct field *fields_to_copy(const struct record *record)
{
    _Static_assert(offsetof(struct record, open_pause.so_far) == offsetof(struct record, pause),
                   "an open pause begins with a pause");
    return record_fields[record->type == RECORD_OPEN_PAUSE ? RECORD_PAUSE : record->type];
}

struct record *record_copy(const struct record *record, size_t *bytes)
{
    struct record original = *record;
    struct block block = {NULL, sizeof(original)};

    place_fields(&block, fields_to_copy(record), (char *)&original);
    struct record *copy = must_alloc(block.used);

    if (bytes)
        *bytes = block.used;
    *copy = original;
    block = (struct block){(char *)copy, sizeof(original)};
    place_fields(&block, fields_to_copy(record), (char *)copy);
    return copy;
}

void record_unshare(struct record **record)
{
    if (*record)
        *record = record_copy(*record, NULL);
}
