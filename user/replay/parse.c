/*
 * YAJL calls back for each token, and a stack of frames says where in the record it goes. A line is
 * parsed twice: first as far as its "type", and then with that type's table of fields.
 */
#include "replay/parse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/units.h"
#include "base/utf8.h"
#include "model/schema.h"

/* So that a few of them can be added without overflow: 36 years, and the year 2116. */
#define LARGEST_NUMBER (INT64_C(1) << 60)
#define LATEST_TIME_NS (INT64_C(1) << 62)
#define MAX_ITEMS 131072 /* in all of a record's lists; an empty item is small only as text */

/* An object, list or timeline pair being filled. With no `field` and no `fields`, one to skip. */
struct frame {
    const struct field *fields; /* of an object */
    const struct field *field;  /* an object's current member, or what the list is */
    char *base;
    size_t capacity;
    int position; /* in a pair, or else UNKNOWN */
};

struct parser {
    struct arena *arena;
    struct failure *failure;
    struct record *record;
    struct frame frames[MAX_NESTING];
    int depth;
    size_t items;
    int type; /* UNKNOWN for one from a later release */
    bool finding_type, at_type, has_type;
};

static void set_unknown(const struct field *fields, char *base)
{
    for (const struct field *field = fields; field->name; field++) {
        void *value = base + field->offset;

        if (field->type == FIELD_NUMBER || field->type == FIELD_TIME)
            *(int64_t *)value = UNKNOWN;
        else if (field->type == FIELD_ENUM || field->type == FIELD_ANSWER)
            *(int *)value = UNKNOWN;
        else if (field->type == FIELD_SHARE)
            *(double *)value = UNKNOWN;
        else if (field->type == FIELD_OBJECT || field->type == FIELD_CULPRIT)
            set_unknown(field->fields, value);
    }
}

static struct frame *top(struct parser *parser)
{
    return &parser->frames[parser->depth - 1];
}

static int mismatch(struct parser *parser, const struct field *field, const char *found)
{
    return fail(parser->failure, REFUSED_ERROR, "\"%s\" cannot hold %s", field->name, found);
}

static struct any_list *list_of(const struct frame *frame)
{
    return (struct any_list *)(void *)frame->base;
}

static void *add_item(struct parser *parser)
{
    struct frame *frame = top(parser);
    struct any_list *list = list_of(frame);
    size_t bytes = item_bytes_of(frame->field);

    if (++parser->items > MAX_ITEMS) {
        fail(parser->failure, REFUSED_LIMIT, "it has more than %d list items", MAX_ITEMS);
        return NULL;
    }
    if (list->count == frame->capacity) {
        frame->capacity = frame->capacity ? frame->capacity * 2 : 4;
        char *items = arena_alloc(parser->arena, frame->capacity * bytes);

        list->items = list->count ? memcpy(items, list->items, list->count * bytes) : items;
    }
    char *item = list->items + list->count++ * bytes;

    if (frame->field->fields)
        set_unknown(frame->field->fields, item);
    return item;
}

static int push(struct parser *parser, struct frame frame)
{
    if (parser->depth == MAX_NESTING)
        return fail(parser->failure, REFUSED_LIMIT, "it is nested deeper than the limit of %d",
                    MAX_NESTING);
    parser->frames[parser->depth++] = frame;
    return true;
}

static int open_object(struct parser *parser, const struct field *fields, void *base)
{
    return base && push(parser, (struct frame){fields, NULL, base, 0, UNKNOWN});
}

static int open_list(struct parser *parser, const struct field *field, void *list)
{
    *(struct any_list *)list = (struct any_list){0};
    return push(parser, (struct frame){NULL, field, list, 0, UNKNOWN});
}

static int on_object(void *context)
{
    struct parser *parser = context;

    if (!parser->depth && !parser->finding_type && parser->type != UNKNOWN)
        return open_object(parser, record_fields[parser->record->type], parser->record);
    const struct frame *frame = parser->depth ? top(parser) : NULL;
    const struct field *field = frame ? frame->field : NULL;

    parser->at_type = false;
    if (!field)
        return push(parser, (struct frame){0});
    if (frame->fields && (field->type == FIELD_OBJECT || field->type == FIELD_CULPRIT))
        return open_object(parser, field->fields, frame->base + field->offset);
    if (frame->fields && field->type == FIELD_MAP)
        return open_list(parser, field, frame->base + field->offset);
    if (!frame->fields && field->type == FIELD_LIST)
        return open_object(parser, field->fields, add_item(parser));
    if (!frame->fields && field->type == FIELD_MAP)
        return open_object(parser, field->fields,
                           list_of(frame)->items + (list_of(frame)->count - 1) * field->item_bytes);
    return mismatch(parser, field, "an object");
}

static int on_array(void *context)
{
    struct parser *parser = context;
    const struct frame *frame = top(parser);
    const struct field *field = frame->field;

    parser->at_type = false;
    if (!field)
        return push(parser, (struct frame){0});
    if (frame->fields &&
        (field->type == FIELD_LIST || field->type == FIELD_TEXTS || field->type == FIELD_TIMELINE))
        return open_list(parser, field, frame->base + field->offset);
    if (field->type != FIELD_TIMELINE || frame->position != UNKNOWN)
        return mismatch(parser, field, "a list");
    char *change = add_item(parser);

    return change && push(parser, (struct frame){NULL, field, change, 0, 0});
}

static int on_end(void *context)
{
    struct parser *parser = context;
    const struct frame *frame = &parser->frames[--parser->depth];

    if (!frame->field || frame->position == UNKNOWN)
        return true;
    return frame->position == 2 || mismatch(parser, frame->field, "anything but [time, state]");
}

static bool is_named(const struct field *field, const unsigned char *key, size_t bytes)
{
    return field->name && field->name_bytes == bytes && !memcmp(field->name, key, bytes);
}

static int on_key(void *context, const unsigned char *key, size_t bytes)
{
    struct parser *parser = context;
    struct frame *frame = top(parser);

    parser->at_type =
        parser->finding_type && parser->depth == 1 && bytes == 4 && !memcmp(key, "type", 4);
    if (!frame->fields && frame->field) {
        const char **name = add_item(parser);

        return name && (*name = arena_text(parser->arena, (const char *)key, bytes));
    }
    if (!frame->fields)
        return true;
    /* Unless a tool has sorted them, the keys come in the order of the table. */
    const struct field *field = frame->field ? frame->field + 1 : frame->fields;

    if (!is_named(field, key, bytes))
        for (field = frame->fields; field->name && !is_named(field, key, bytes);)
            field++;
    frame->field = field->name ? field : NULL;
    return true;
}

static int on_text(void *context, const unsigned char *bytes, size_t length)
{
    struct parser *parser = context;
    struct frame *frame = top(parser);
    const struct field *field = frame->field;

    if (!field && !parser->at_type)
        return true;
    const char *text = arena_text(parser->arena, (const char *)bytes, length);

    if (!field) {
        parser->type = name_index(record_type_names, text);
        parser->has_type = true;
        return false;
    }
    void *value = frame->base + (frame->fields ? field->offset : 0);

    if (!frame->fields && field->type == FIELD_TEXTS)
        return (value = add_item(parser)) && (*(const char **)value = text);
    if (!frame->fields && frame->position++ == 1 && name_index(state_names, text) != UNKNOWN)
        ((struct change *)value)->state = name_index(state_names, text);
    else if (frame->fields && field->type == FIELD_TEXT)
        *(const char **)value = text;
    else if (frame->fields && field->type == FIELD_ENUM)
        *(int *)value = name_index(field->names, text);
    else if (!frame->fields || field->type != FIELD_TIME || !parse_rfc3339(text, value) ||
             *(int64_t *)value > LATEST_TIME_NS)
        return mismatch(parser, field, arena_printf(parser->arena, "\"%.40s\"", text));
    return true;
}

/* jq and spreadsheets may have turned an integer into 1.5e+17 or 12.0. */
static bool to_integer(const char *text, int64_t *number)
{
    const char *at = text;

    for (*number = 0; *at >= '0' && *at <= '9' && *number <= LARGEST_NUMBER / 10; at++)
        *number = *number * 10 + (*at - '0');
    if (!*at)
        return *number <= LARGEST_NUMBER;
    double real = strtod(text, NULL);

    if (!(real >= 0 && real <= (double)LARGEST_NUMBER))
        return false;
    *number = (int64_t)real;
    return (double)*number == real;
}

static int on_number(void *context, const char *digits, size_t length)
{
    struct parser *parser = context;
    struct frame *frame = top(parser);
    const struct field *field = frame->field;
    char text[40];
    bool taken = false;

    if (!field)
        return true;
    if (length >= sizeof(text))
        return mismatch(parser, field, "a number this long");
    *(char *)mempcpy(text, digits, length) = '\0';
    void *value = frame->base + (frame->fields ? field->offset : 0);

    if (frame->fields && field->type == FIELD_NUMBER)
        taken = to_integer(text, value);
    else if (frame->fields && field->type == FIELD_SHARE)
        taken = (*(double *)value = strtod(text, NULL)) >= 0 && *(double *)value <= 1;
    else if (!frame->fields && frame->position++ == 0)
        taken = to_integer(text, &((struct change *)value)->at_ns);
    return taken || mismatch(parser, field, text);
}

static int on_boolean(void *context, int truth)
{
    const struct frame *frame = top(context);

    if (!frame->field)
        return true;
    void *value = frame->base + frame->field->offset;

    if (frame->fields && frame->field->type == FIELD_BOOLEAN)
        *(bool *)value = truth;
    else if (frame->fields && frame->field->type == FIELD_ANSWER)
        *(int *)value = truth;
    else
        return mismatch(context, frame->field, truth ? "true" : "false");
    return true;
}

static int on_null(void *context)
{
    const struct frame *frame = top(context);

    return frame->fields || !frame->field || mismatch(context, frame->field, "null as an item");
}

static enum parse_status run(struct parser *parser, const char *text, size_t bytes)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_text,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    yajl_handle yajl = yajl_alloc(&callbacks, NULL, parser);

    /* Bytes that are not UTF-8 become U+FFFD, as they do when a name is first read. */
    yajl_config(yajl, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(yajl, (const unsigned char *)text, bytes);

    if (status == yajl_status_error)
        fail(parser->failure, REFUSED_ERROR, "it is not valid JSON at byte %zu",
             yajl_get_bytes_consumed(yajl));
    yajl_free(yajl);
    if (status != yajl_status_ok)
        return PARSE_FAILED;
    if (parser->depth)
        fail(parser->failure, REFUSED_ERROR, "it is cut off");
    return parser->depth ? PARSE_CUT_OFF : PARSED;
}

static enum parse_status check(const struct record *record, struct failure *failure)
{
    const char *missing;

    if (record->type == RECORD_HEADER && record->header.format < 1)
        missing = "format";
    else if (record->type == RECORD_PAUSE && record->pause.duration_ns == UNKNOWN)
        missing = "duration_ns";
    else
        return PARSED;
    fail(failure, REFUSED_ERROR, "this %s has no \"%s\"", record_type_names[record->type], missing);
    return PARSE_FAILED;
}

enum parse_status parse_record(const char *text, size_t bytes, struct record *record,
                               struct arena *arena, struct failure *failure)
{
    struct parser parser = {arena, failure, record, .finding_type = true};

    if (!bytes || *text != '{')
        return fail(failure, REFUSED_ERROR, "it is not a JSON object"), PARSE_FAILED;
    memset(record, 0, sizeof(*record));
    /* The type decides what the other fields mean, and need not come first. */
    enum parse_status status = run(&parser, text, bytes);

    if (!parser.has_type && status == PARSED)
        return fail(failure, REFUSED_ERROR, "it has no \"type\""), PARSE_FAILED;
    if (!parser.has_type)
        return status;
    parser.finding_type = parser.at_type = false;
    parser.depth = 0;
    if (parser.type == UNKNOWN) {
        status = run(&parser, text, bytes);
        return status == PARSED ? PARSED_FOREIGN : status;
    }
    record->type = (enum record_type)parser.type;
    set_unknown(record_fields[record->type], (char *)record);
    status = run(&parser, text, bytes);
    /* Before any other complaint, since a newer format may have changed anything. */
    if (record->type == RECORD_HEADER && record->header.format > RECORD_FORMAT) {
        fail(failure, REFUSED_ERROR,
             "it has format %" PRId64 ", and this gcbpf reads up to %d; use a newer gcbpf",
             record->header.format, RECORD_FORMAT);
        return PARSE_NEWER;
    }
    return status == PARSED ? check(record, failure) : status;
}
