#include "format/jfr/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/units.h"
#include "base/utf8.h"

#define HEADER_BYTES 68
#define CHUNK_BYTES (4 << 20)
#define COMPRESSED_INTEGERS 1

struct pooled_thread {
    const char *key;
    uint64_t id;
    UT_hash_handle hh;
};

struct jfr_file {
    FILE *out;
    const struct jfr_type *types;
    jfr_bytes chunk, pool;
    struct pooled_thread *threads;
    struct arena arena; /* for one chunk */
    uint64_t thread_ids;
    int64_t first_ns, last_ns;
    unsigned kinds_missing; /* so far, a bit for each */
    bool has_chunks;
};

static void put_checkpoint(struct jfr_file *file)
{
    size_t start = jfr_start_event(&file->chunk, CHECKPOINT_EVENT, file->first_ns);

    jfr_put_number(&file->chunk, 0); /* its duration */
    jfr_put_number(&file->chunk, 0); /* no earlier checkpoint */
    jfr_put_number(&file->chunk, 0); /* of no special kind */
    jfr_put_number(&file->chunk, file->threads != NULL);
    if (file->threads) {
        jfr_put_number(&file->chunk, CLASS_THREAD);
        jfr_put_number(&file->chunk, HASH_COUNT(file->threads));
        jfr_put_bytes(&file->chunk, file->pool.items, file->pool.count);
    }
    jfr_end_event(&file->chunk, start);
}

static void write_chunk(struct jfr_file *file)
{
    jfr_bytes header = {0};
    size_t checkpoint_at = HEADER_BYTES + file->chunk.count;

    put_checkpoint(file);
    size_t metadata_at = HEADER_BYTES + file->chunk.count;

    jfr_put_metadata(&file->chunk, file->types, file->kinds_missing, file->first_ns, &file->arena);
    const uint64_t words[] = {HEADER_BYTES + file->chunk.count,
                              checkpoint_at,
                              metadata_at,
                              (uint64_t)file->first_ns,
                              (uint64_t)(file->last_ns - file->first_ns),
                              (uint64_t)file->first_ns,
                              SECOND};

    jfr_put_bytes(&header, "FLR\0\0\2\0\0", 8); /* version 2.0 */
    for (size_t i = 0; i < COUNT_OF(words); i++)
        jfr_put_big_endian(&header, words[i], 8);
    jfr_put_big_endian(&header, COMPRESSED_INTEGERS, 4);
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
    jfr_put_number(&file->pool, thread->id);
    jfr_put_text(&file->pool, value->text);
    jfr_put_number(&file->pool, (uint64_t)value->number);
    jfr_put_text(&file->pool, value->text);
    jfr_put_number(&file->pool, 0); /* Java's own id for it is not known, */
    jfr_put_number(&file->pool, 0); /* nor is its group */
    return thread->id;
}

static void put_integer(struct jfr_file *file, enum jfr_kind kind, int64_t number)
{
    bool is_short = kind == JFR_INT || kind == JFR_GC_ID;

    if (number != UNKNOWN) {
        jfr_put_number(&file->chunk, (uint64_t)number);
        return;
    }
    /* The least number stands for a missing one. */
    jfr_put_number(&file->chunk, UINT64_C(1) << (is_short ? 31 : 63));
    file->kinds_missing |= 1U << kind;
}

static void put_float(struct jfr_file *file, double number)
{
    union {
        float real;
        uint32_t bits;
    } value = {number < 0 ? NAN : (float)number};

    jfr_put_big_endian(&file->chunk, value.bits, sizeof(value));
}

static void put_double(struct jfr_file *file, int64_t number)
{
    union {
        double real;
        uint64_t bits;
    } value = {number == UNKNOWN ? (double)NAN : (double)number};

    jfr_put_big_endian(&file->chunk, value.bits, sizeof(value));
}

static void put_value(struct jfr_file *file, enum jfr_kind kind, const struct jfr_value *value)
{
    if (kind == JFR_TEXT) {
        jfr_put_text(&file->chunk, value->text);
    } else if (kind == JFR_THREAD || kind == JFR_CALLER) {
        jfr_put_number(&file->chunk, thread_id(file, value));
    } else if (kind == JFR_PERCENTAGE) {
        put_float(file, value->share);
    } else if (kind == JFR_SIZE || kind == JFR_COUNT) {
        put_double(file, value->number);
    } else if (kind == JFR_SPACE) {
        put_integer(file, JFR_SPACE_SIZE, value->number);
        put_integer(file, JFR_SPACE_SIZE, value->reserved_bytes);
    } else {
        put_integer(file, kind, value->number);
    }
}

void jfr_file_add(struct jfr_file *file, size_t type, int64_t time_ns, int64_t duration_ns,
                  const struct jfr_value *values)
{
    duration_ns = most(duration_ns, 0);
    file->last_ns = most(file->chunk.count ? file->last_ns : 0, time_ns + duration_ns);
    file->first_ns = file->chunk.count ? least(file->first_ns, time_ns) : time_ns;
    size_t start = jfr_start_event(&file->chunk, FIRST_EVENT_CLASS + type, time_ns);

    if (!file->types[type].is_instant)
        jfr_put_number(&file->chunk, (uint64_t)duration_ns);
    for (const struct jfr_field *field = file->types[type].fields; field->name; field++)
        put_value(file, field->kind, values++);
    jfr_end_event(&file->chunk, start);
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
