#include "format/html/frames.h"

#include <string.h>
#include <uthash.h>

#include "format/json/json.h"

#define MAX_HELD_BYTES (16 << 20)
#define KEY_BYTES 512
#define MAX_DEPTH 256 /* no sample is so deep */

struct frame {
    size_t number;
    UT_hash_handle hh;
    char key[];
};

/* 0 if it is new, and there is no room for it. */
static size_t number_of(struct frames *frames, FILE *out, size_t caller, const char *name)
{
    char key[KEY_BYTES];
    struct frame *frame;

    name = name && *name ? name : "[unknown]";
    size_t bytes = (size_t)snprintf(key, sizeof(key), "%zu %.480s", caller, name);

    HASH_FIND(hh, frames->known, key, bytes, frame);
    if (frame)
        return frame->number;
    if (frames->bytes > MAX_HELD_BYTES)
        return 0;
    frame = arena_alloc(&frames->arena, sizeof(*frame) + bytes);
    frames->bytes += sizeof(*frame) + strlen(name);
    frame->number = HASH_COUNT(frames->known) + 1;
    HASH_ADD_KEYPTR(hh, frames->known, memcpy(frame->key, key, bytes), bytes, frame);
    fprintf(out, "[%zu,", caller);
    json_text(out, name);
    fputs("]\n", out);
    return frame->number;
}

size_t frames_add(struct frames *frames, FILE *out, const char *operation,
                  const struct sampled_stack *sampled)
{
    const char *outermost[] = {operation, name_by_index(role_names, sampled->role)};
    size_t depth = COUNT_OF(outermost) + sampled->stack.count, caller = 0;

    for (size_t at = 0; at < depth && at < MAX_DEPTH; at++) {
        size_t number = number_of(frames, out, caller,
                                  at < COUNT_OF(outermost) ? outermost[at]
                                                           : sampled->stack.items[depth - 1 - at]);

        if (!number) {
            add_known(&frames->cut_samples, sampled->count);
            break;
        }
        caller = number;
    }
    return caller;
}

void frames_free(struct frames *frames)
{
    HASH_CLEAR(hh, frames->known);
    arena_free(&frames->arena);
}
