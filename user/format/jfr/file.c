#include "format/jfr/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/units.h"
#include "base/utf8.h"

#define HEADER_BYTES 68
#define CHUNK_BYTES (4 << 20)
#define SIZE_BYTES 4
#define COMPRESSED_INTEGERS 1
#define STRING_NULL 0
#define STRING_UTF8 3

enum type_id {
    METADATA_EVENT,
    CHECKPOINT_EVENT,
    TYPE_BOOLEAN = 4,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_STRING,
    TYPE_THREAD,
    TYPE_THREAD_GROUP,
    TYPE_LABEL,
    TYPE_CATEGORY,
    TYPE_CONTENT_TYPE,
    TYPE_TIMESPAN,
    TYPE_TIMESTAMP,
    TYPE_PERCENTAGE,
    FIRST_EVENT_TYPE = 100,
};

typedef GROWING(uint8_t) buffer;

struct pooled_thread {
    const char *key;
    uint64_t id;
    UT_hash_handle hh;
};

struct jfr_file {
    FILE *out;
    const struct jfr_type *types;
    buffer chunk, pool;
    struct pooled_thread *threads;
    struct arena arena; /* for one chunk */
    uint64_t thread_ids;
    int64_t first_ns, last_ns;
    bool has_chunks;
};

/* Seven bits at a time, low ones first; the ninth byte has all eight. */
static void put_number(buffer *into, uint64_t number)
{
    for (int i = 0; i < 8 && number >= 0x80; i++, number >>= 7)
        *APPEND(*into) = (uint8_t)(number | 0x80);
    *APPEND(*into) = (uint8_t)number;
}

static void put_bytes(buffer *into, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *APPEND(*into) = ((const uint8_t *)bytes)[i];
}

static void put_big_endian(buffer *into, uint64_t number, int bytes)
{
    while (bytes--)
        *APPEND(*into) = (uint8_t)(number >> 8 * bytes);
}

static void put_text(buffer *into, const char *text)
{
    put_number(into, text ? STRING_UTF8 : STRING_NULL);
    if (text) {
        put_number(into, strlen(text));
        put_bytes(into, text, strlen(text));
    }
}

/* Returns where the event begins, for end_event(). Our ticks are nanoseconds since 1970. */
static size_t start_event(buffer *into, uint64_t type, int64_t time_ns, int64_t duration_ns)
{
    size_t start = into->count;

    put_big_endian(into, 0, SIZE_BYTES);
    put_number(into, type);
    put_number(into, (uint64_t)time_ns);
    put_number(into, (uint64_t)duration_ns);
    return start;
}

/* The size counts itself, so it is padded to a fixed width. */
static void end_event(buffer *into, size_t start)
{
    size_t bytes = into->count - start;

    for (size_t i = 0; i < SIZE_BYTES; i++)
        into->items[start + i] =
            (uint8_t)((bytes >> 7 * i & 0x7f) | (i + 1 < SIZE_BYTES ? 0x80 : 0));
}

/* The types are a tree of elements with attributes, whose words are numbered in a table. */
struct metadata {
    buffer tree;
    GROWING(const char *) words;
    struct arena *arena;
};

static void put_word(struct metadata *metadata, const char *word)
{
    size_t index = 0;

    while (index < metadata->words.count && !same_text(metadata->words.items[index], word))
        index++;
    if (index == metadata->words.count)
        *APPEND(metadata->words) = word;
    put_number(&metadata->tree, index);
}

/* `attributes` holds keys and values in turn, up to the first NULL value. Children follow. */
static void put_element(struct metadata *metadata, const char *name, size_t children,
                        const char *const *attributes)
{
    size_t count = 0;

    while (attributes[2 * count + 1])
        count++;
    put_word(metadata, name);
    put_number(&metadata->tree, count);
    for (size_t i = 0; i < 2 * count; i++)
        put_word(metadata, attributes[i]);
    put_number(&metadata->tree, children);
}

#define ELEMENT(metadata, name, children, ...)                                                     \
    put_element(metadata, name, children, (const char *const[]){__VA_ARGS__, NULL, NULL})

static const char *id_text(struct metadata *metadata, size_t id)
{
    return arena_printf(metadata->arena, "%zu", id);
}

static void annotate(struct metadata *metadata, enum type_id annotation, const char *value)
{
    ELEMENT(metadata, "annotation", 0, "class", id_text(metadata, annotation),
            annotation == TYPE_CATEGORY ? "value-0" : "value", value);
}

static void declare_field(struct metadata *metadata, const struct jfr_field *field)
{
    static const struct {
        enum type_id type, annotation;
        const char *unit;
    } kinds[] = {[JFR_BOOLEAN] = {TYPE_BOOLEAN, 0, NULL},
                 [JFR_INT] = {TYPE_INT, 0, NULL},
                 [JFR_LONG] = {TYPE_LONG, 0, NULL},
                 [JFR_TEXT] = {TYPE_STRING, 0, NULL},
                 [JFR_TIMESPAN] = {TYPE_LONG, TYPE_TIMESPAN, "NANOSECONDS"},
                 [JFR_TIMESTAMP] = {TYPE_LONG, TYPE_TIMESTAMP, "TICKS"},
                 [JFR_PERCENTAGE] = {TYPE_FLOAT, TYPE_PERCENTAGE, NULL},
                 [JFR_THREAD] = {TYPE_THREAD, 0, NULL}};

    ELEMENT(metadata, "field", kinds[field->kind].annotation ? 2 : 1, "name", field->name, "class",
            id_text(metadata, kinds[field->kind].type), "constantPool",
            field->kind == JFR_THREAD ? "true" : NULL);
    annotate(metadata, TYPE_LABEL, field->label);
    if (kinds[field->kind].annotation)
        annotate(metadata, kinds[field->kind].annotation, kinds[field->kind].unit);
}

static void declare_class(struct metadata *metadata, const char *name, size_t id,
                          const char *parent, size_t children)
{
    ELEMENT(metadata, "class", children, "name", name, "id", id_text(metadata, id), "superType",
            parent);
}

static void declare_annotation(struct metadata *metadata, const char *name, enum type_id id)
{
    bool has_value = id != TYPE_CONTENT_TYPE && id != TYPE_PERCENTAGE;
    bool is_unit = id > TYPE_CONTENT_TYPE;

    declare_class(metadata, name, id, "java.lang.annotation.Annotation",
                  (size_t)has_value + is_unit);
    if (has_value)
        ELEMENT(metadata, "field", 0, "name", "value", "class", id_text(metadata, TYPE_STRING),
                "dimension", id == TYPE_CATEGORY ? "1" : NULL);
    if (is_unit)
        annotate(metadata, TYPE_CONTENT_TYPE, NULL);
}

/* One class for each id from TYPE_BOOLEAN to TYPE_PERCENTAGE. */
static void declare_built_ins(struct metadata *metadata)
{
    static const char *const primitives[] = {"boolean", "int", "long", "float", "java.lang.String"};
    static const char *const annotations[] = {"jdk.jfr.Label",       "jdk.jfr.Category",
                                              "jdk.jfr.ContentType", "jdk.jfr.Timespan",
                                              "jdk.jfr.Timestamp",   "jdk.jfr.Percentage"};
    static const struct jfr_field thread[] = {{"osName", "OS Thread Name", JFR_TEXT},
                                              {"osThreadId", "OS Thread Id", JFR_LONG},
                                              {"javaName", "Java Thread Name", JFR_TEXT},
                                              {"javaThreadId", "Java Thread Id", JFR_LONG}};

    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        declare_class(metadata, primitives[i], TYPE_BOOLEAN + i, NULL, 0);
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        declare_annotation(metadata, annotations[i], (enum type_id)(TYPE_LABEL + i));
    declare_class(metadata, "jdk.types.ThreadGroup", TYPE_THREAD_GROUP, NULL, 1);
    declare_field(metadata, &(struct jfr_field){"name", "Name", JFR_TEXT});
    declare_class(metadata, "java.lang.Thread", TYPE_THREAD, NULL, COUNT_OF(thread) + 1);
    for (size_t i = 0; i < COUNT_OF(thread); i++)
        declare_field(metadata, &thread[i]);
    ELEMENT(metadata, "field", 0, "name", "group", "class", id_text(metadata, TYPE_THREAD_GROUP),
            "constantPool", "true");
}

static void declare_event(struct metadata *metadata, const struct jfr_type *type, size_t id)
{
    size_t fields = 0;

    while (type->fields[fields].name)
        fields++;
    declare_class(metadata, type->name, id, "jdk.jfr.Event", fields + 4);
    annotate(metadata, TYPE_LABEL, type->label);
    annotate(metadata, TYPE_CATEGORY, type->category);
    declare_field(metadata, &(struct jfr_field){"startTime", "Start Time", JFR_TIMESTAMP});
    declare_field(metadata, &(struct jfr_field){"duration", "Duration", JFR_TIMESPAN});
    for (size_t i = 0; i < fields; i++)
        declare_field(metadata, &type->fields[i]);
}

static void put_metadata(struct jfr_file *file)
{
    struct metadata metadata = {.arena = &file->arena};
    size_t events = 0;

    while (file->types[events].name)
        events++;
    ELEMENT(&metadata, "root", 2, NULL);
    ELEMENT(&metadata, "metadata", TYPE_PERCENTAGE - TYPE_BOOLEAN + 1 + events, NULL);
    declare_built_ins(&metadata);
    for (size_t i = 0; i < events; i++)
        declare_event(&metadata, &file->types[i], FIRST_EVENT_TYPE + i);
    ELEMENT(&metadata, "region", 0, "locale", "en", "gmtOffset", "0");
    size_t start = start_event(&file->chunk, METADATA_EVENT, file->first_ns, 0);

    put_number(&file->chunk, 1); /* its version */
    put_number(&file->chunk, metadata.words.count);
    LIST_EACH (word, metadata.words)
        put_text(&file->chunk, *word);
    put_bytes(&file->chunk, metadata.tree.items, metadata.tree.count);
    end_event(&file->chunk, start);
    free(metadata.tree.items);
    free(metadata.words.items);
}

static void put_checkpoint(struct jfr_file *file)
{
    size_t start = start_event(&file->chunk, CHECKPOINT_EVENT, file->first_ns, 0);

    put_number(&file->chunk, 0); /* no earlier checkpoint */
    put_number(&file->chunk, 0); /* of no special kind */
    put_number(&file->chunk, file->threads != NULL);
    if (file->threads) {
        put_number(&file->chunk, TYPE_THREAD);
        put_number(&file->chunk, HASH_COUNT(file->threads));
        put_bytes(&file->chunk, file->pool.items, file->pool.count);
    }
    end_event(&file->chunk, start);
}

static void write_chunk(struct jfr_file *file)
{
    buffer header = {0};
    size_t checkpoint_at = HEADER_BYTES + file->chunk.count;

    put_checkpoint(file);
    size_t metadata_at = HEADER_BYTES + file->chunk.count;

    put_metadata(file);
    const uint64_t words[] = {HEADER_BYTES + file->chunk.count,
                              checkpoint_at,
                              metadata_at,
                              (uint64_t)file->first_ns,
                              (uint64_t)(file->last_ns - file->first_ns),
                              (uint64_t)file->first_ns,
                              SECOND};

    put_bytes(&header, "FLR\0\0\2\0\0", 8); /* version 2.0 */
    for (size_t i = 0; i < COUNT_OF(words); i++)
        put_big_endian(&header, words[i], 8);
    put_big_endian(&header, COMPRESSED_INTEGERS, 4);
    fwrite(header.items, 1, header.count, file->out);
    fwrite(file->chunk.items, 1, file->chunk.count, file->out);
    free(header.items);
    file->chunk.count = file->pool.count = 0;
    file->has_chunks = true;
    HASH_CLEAR(hh, file->threads);
    arena_reset(&file->arena);
}

static uint64_t thread_id(struct jfr_file *file, const struct jfr_value *value)
{
    struct pooled_thread *thread;
    char key[256];

    if (value->number == UNKNOWN)
        return 0;
    size_t bytes = (size_t)snprintf(key, sizeof(key), "%" PRId64 " %.200s", value->number,
                                    or_else(value->text, ""));

    HASH_FIND(hh, file->threads, key, bytes, thread);
    if (thread)
        return thread->id;
    thread = arena_alloc(&file->arena, sizeof(*thread));
    thread->key = memcpy(arena_alloc(&file->arena, bytes), key, bytes);
    thread->id = ++file->thread_ids;
    HASH_ADD_KEYPTR(hh, file->threads, thread->key, bytes, thread);
    put_number(&file->pool, thread->id);
    put_text(&file->pool, value->text);
    put_number(&file->pool, (uint64_t)value->number);
    put_text(&file->pool, value->text);
    put_number(&file->pool, 0); /* Java's own id for it is not known, */
    put_number(&file->pool, 0); /* nor is its group */
    return thread->id;
}

static void put_value(struct jfr_file *file, enum jfr_kind kind, const struct jfr_value *value)
{
    union {
        float real;
        uint32_t bits;
    } share = {value->share < 0 ? __builtin_nanf("") : (float)value->share};

    if (kind == JFR_TEXT)
        put_text(&file->chunk, value->text);
    else if (kind == JFR_THREAD)
        put_number(&file->chunk, thread_id(file, value));
    else if (kind == JFR_PERCENTAGE)
        put_big_endian(&file->chunk, share.bits, 4);
    else if (value->number != UNKNOWN)
        put_number(&file->chunk, (uint64_t)value->number);
    else /* the least number stands for a missing one */
        put_number(&file->chunk, UINT64_C(1) << (kind == JFR_INT ? 31 : 63));
}

void jfr_file_add(struct jfr_file *file, size_t type, int64_t time_ns, int64_t duration_ns,
                  const struct jfr_value *values)
{
    duration_ns = most(duration_ns, 0);
    file->last_ns = most(file->chunk.count ? file->last_ns : 0, time_ns + duration_ns);
    file->first_ns = file->chunk.count ? least(file->first_ns, time_ns) : time_ns;
    size_t start = start_event(&file->chunk, FIRST_EVENT_TYPE + type, time_ns, duration_ns);

    for (const struct jfr_field *field = file->types[type].fields; field->name; field++)
        put_value(file, field->kind, values++);
    end_event(&file->chunk, start);
    if (file->chunk.count >= CHUNK_BYTES)
        write_chunk(file);
}

struct jfr_file *jfr_file_new(FILE *out, const struct jfr_type *types)
{
    struct jfr_file *file = must_alloc(sizeof(*file));

    *file = (struct jfr_file){.out = out, .types = types};
    return file;
}

void jfr_file_end(struct jfr_file *file)
{
    if (file->chunk.count || !file->has_chunks)
        write_chunk(file);
    free(file->chunk.items);
    free(file->pool.items);
    arena_free(&file->arena);
    free(file);
}
