#include "format/folded/folded.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/printable.h"
#include "base/utf8.h"

/* Beyond this the sums so far are written. Readers add up lines that are alike. */
#define MAX_HELD_BYTES (32 << 20)

struct line {
    int64_t count;
    UT_hash_handle hh;
    char frames[];
};

struct folded {
    struct sink sink;
    struct stream *stream;
    struct line *lines;
    struct arena arena;
    size_t held_bytes;
    bool has_pauses, has_stacks;
};

static void write_lines(struct folded *folded)
{
    for (const struct line *line = folded->lines; line; line = line->hh.next) {
        put_printable(folded->stream->file, line->frames, INT_MAX);
        fprintf(folded->stream->file, " %" PRId64 "\n", line->count);
    }
    HASH_CLEAR(hh, folded->lines);
    arena_reset(&folded->arena);
    folded->held_bytes = 0;
}

/* The format has no way to quote its separator. */
static void put_frame(FILE *out, const char *separator, const char *name)
{
    fputs_unlocked(separator, out);
    for (const char *at = name && *name ? name : "[unknown]"; *at; at++)
        putc_unlocked(*at == ';' ? ':' : *at, out);
}

static void add_stack(struct folded *folded, const char *operation,
                      const struct sampled_stack *sampled)
{
    char *frames;
    size_t bytes;
    FILE *out = open_memstream(&frames, &bytes);
    struct line *line;

    if (!out)
        abort();
    put_frame(out, "", operation);
    put_frame(out, ";", name_by_index(role_names, sampled->role));
    for (size_t depth = sampled->stack.count; depth > 0; depth--)
        put_frame(out, ";", sampled->stack.items[depth - 1]);
    fclose(out);
    HASH_FIND(hh, folded->lines, frames, bytes, line);
    if (!line) {
        line = arena_alloc(&folded->arena, sizeof(*line) + bytes + 1);
        memcpy(line->frames, frames, bytes);
        HASH_ADD_KEYPTR(hh, folded->lines, line->frames, bytes, line);
        folded->held_bytes += sizeof(*line) + bytes;
    }
    add_known(&line->count, sampled->count);
    folded->has_stacks = true;
    free(frames);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct folded *folded = (struct folded *)sink;

    if (record->type != RECORD_PAUSE)
        return;
    folded->has_pauses = true;
    LIST_EACH (sampled, record->pause.profile)
        if (sampled->count > 0)
            add_stack(folded, record->pause.operation, sampled);
    if (folded->held_bytes > MAX_HELD_BYTES)
        write_lines(folded);
}

static bool close_sink(struct sink *sink)
{
    struct folded *folded = (struct folded *)sink;

    write_lines(folded);
    if (!folded->has_pauses)
        complain("there are no stacks, as no pause is in the recording or passes the filters");
    else if (!folded->has_stacks)
        complain("these pauses have no stacks; record with --profile, for long enough that ticks "
                 "fall in pauses");
    bool sound = stream_close(folded->stream) && folded->has_stacks;

    arena_free(&folded->arena);
    free(folded);
    return sound;
}

struct sink *folded_sink(struct stream *stream)
{
    struct folded *folded = must_alloc(sizeof(*folded));

    *folded =
        (struct folded){.sink = {put_record, sink_has_no_buffer, close_sink}, .stream = stream};
    return &folded->sink;
}
