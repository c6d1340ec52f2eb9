#include "format/json/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/units.h"
#include "base/utf8.h"
#include "model/schema.h"

#define AT(type, base, field)                                                                      \
    (*(type const *)(const void *)((const char *)(base) + (field)->offset))

struct json_sink {
    struct sink sink;
    struct stream *stream;
};

static void put_fields(FILE *out, const struct field *fields, const void *base, int cause);

static void put(FILE *out, const char *text)
{
    while (*text)
        putc_unlocked(*text++, out);
}

void json_number(FILE *out, int64_t number)
{
    char digits[24], *first = &digits[sizeof(digits) - 1];

    if (number < 0) {
        put(out, "null");
        return;
    }
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    put(out, first);
}

void json_text(FILE *out, const char *text)
{
    if (!text) {
        put(out, "null");
        return;
    }
    putc_unlocked('"', out);
    while (*text) {
        uint32_t point = (uint8_t)*text;
        size_t length = point < 0x80 ? 1 : utf8_decode(text, strnlen(text, 4), &point);

        if (point == '"' || point == '\\')
            putc_unlocked('\\', out);
        if (point >= ' ' && point < 0x7f && point != '<')
            putc_unlocked(*text, out);
        else if (point == '<' || point == UTF8_REPLACEMENT || utf8_is_control(point))
            fprintf(out, "\\u%04x", point);
        else
            fwrite_unlocked(text, 1, length, out);
        text += length;
    }
    putc_unlocked('"', out);
}

static bool is_known(const struct field *field, const void *base)
{
    if (field->type == FIELD_NUMBER)
        return AT(int64_t, base, field) != UNKNOWN;
    if (field->type == FIELD_TEXT)
        return AT(const char *, base, field);
    if (field->type == FIELD_ENUM || field->type == FIELD_ANSWER)
        return AT(int, base, field) != UNKNOWN;
    if (field->type != FIELD_OBJECT)
        return AT(struct any_list, base, field).count;
    for (const struct field *member = field->fields; member->name; member++)
        if (is_known(member, (const char *)base + field->offset))
            return true;
    return false;
}

/* A culprit has the fields of its cause, and any other that is known. */
static bool is_wanted(const struct field *field, const void *base, int cause)
{
    if (field->type == FIELD_TIMELINE || field->sparse)
        return is_known(field, base);
    return !field->culprit_field || cause_traits(cause)->culprit_fields & field->culprit_field ||
           is_known(field, base);
}

static void put_object(FILE *out, const struct field *field, const void *object, int cause)
{
    bool empty = field->optional || field->type == FIELD_CULPRIT;

    for (const struct field *member = field->fields; empty && member->name; member++)
        empty =
            member->culprit_field ? !is_wanted(member, object, cause) : !is_known(member, object);
    if (empty) {
        put(out, "null");
        return;
    }
    putc_unlocked('{', out);
    put_fields(out, field->fields, object, cause);
    putc_unlocked('}', out);
}

static void put_item(FILE *out, const struct field *field, struct any_list list, size_t index)
{
    const void *items = list.items, *item = list.items + index * field->item_bytes;

    if (field->type == FIELD_TEXTS) {
        json_text(out, ((const char *const *)items)[index]);
    } else if (field->type == FIELD_TIMELINE) {
        const struct change *change = (const struct change *)items + index;

        putc_unlocked('[', out);
        json_number(out, change->at_ns);
        putc_unlocked(',', out);
        json_text(out, state_names[change->state]);
        putc_unlocked(']', out);
    } else {
        if (field->type == FIELD_MAP) {
            json_text(out, *(const char *const *)item);
            putc_unlocked(':', out);
        }
        put_object(out, field, item, UNKNOWN);
    }
}

static void put_list(FILE *out, const struct field *field, struct any_list list)
{
    if (field->optional && !list.count) {
        put(out, "null");
        return;
    }
    putc_unlocked(field->type == FIELD_MAP ? '{' : '[', out);
    for (size_t i = 0; i < list.count; i++) {
        if (i)
            putc_unlocked(',', out);
        put_item(out, field, list, i);
    }
    putc_unlocked(field->type == FIELD_MAP ? '}' : ']', out);
}

/* To four places, as it was rounded. */
static void put_share(FILE *out, double share)
{
    int64_t parts = share >= 0 && share <= 1 ? (int64_t)(share * 10000 + 0.5) : UNKNOWN;

    json_number(out, parts < 0 ? UNKNOWN : parts / 10000);
    if (parts < 0)
        return;
    putc_unlocked('.', out);
    for (int64_t place = 1000; place; place /= 10)
        putc_unlocked((int)('0' + parts / place % 10), out);
}

static void put_value(FILE *out, const struct field *field, const void *base)
{
    const void *value = (const char *)base + field->offset;

    switch (field->type) {
    case FIELD_NUMBER:
        json_number(out, AT(int64_t, base, field));
        break;
    case FIELD_BOOLEAN:
        put(out, AT(bool, base, field) ? "true" : "false");
        break;
    case FIELD_ANSWER:
        if (AT(int, base, field) == UNKNOWN)
            put(out, "null");
        else
            put(out, AT(int, base, field) ? "true" : "false");
        break;
    case FIELD_TEXT:
        json_text(out, AT(const char *, base, field));
        break;
    case FIELD_TIME:
        json_text(out,
                  AT(int64_t, base, field) < 0 ? NULL : rfc3339(AT(int64_t, base, field)).text);
        break;
    case FIELD_SHARE:
        put_share(out, AT(double, base, field));
        break;
    case FIELD_ENUM:
        json_text(out, AT(int, base, field) == UNKNOWN ? NULL : field->names[AT(int, base, field)]);
        break;
    case FIELD_OBJECT:
        put_object(out, field, value, UNKNOWN);
        break;
    case FIELD_CULPRIT:
        put_object(out, field, value, ((const struct verdict *)base)->cause);
        break;
    case FIELD_LIST:
    case FIELD_MAP:
    case FIELD_TEXTS:
    case FIELD_TIMELINE:
        put_list(out, field, AT(struct any_list, base, field));
    }
}

static void put_fields(FILE *out, const struct field *fields, const void *base, int cause)
{
    const char *separator = "\"";

    for (const struct field *field = fields; field->name; field++) {
        if (!is_wanted(field, base, cause))
            continue;
        put(out, separator);
        put(out, field->name);
        put(out, "\":");
        put_value(out, field, base);
        separator = ",\"";
    }
}

void json_record(FILE *out, const struct record *record)
{
    put(out, "{\"type\":\"");
    put(out, record_type_names[record->type]);
    put(out, "\",");
    put_fields(out, record_fields[record->type], record, UNKNOWN);
    putc_unlocked('}', out);
}

static void put_record(struct sink *sink, const struct record *record)
{
    FILE *out = ((struct json_sink *)sink)->stream->file;

    json_record(out, record);
    putc_unlocked('\n', out);
}

static bool flush_sink(struct sink *sink)
{
    return stream_flush(((struct json_sink *)sink)->stream);
}

static bool close_sink(struct sink *sink)
{
    bool closed = stream_close(((struct json_sink *)sink)->stream);

    free(sink);
    return closed;
}

struct sink *json_sink(struct stream *stream)
{
    struct json_sink *json = must_alloc(sizeof(*json));

    *json = (struct json_sink){{put_record, flush_sink, close_sink}, stream};
    return &json->sink;
}
