#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

#define FIRST_BLOCK_BYTES 1024
#define LARGEST_BLOCK_BYTES 65536

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *or_abort(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *must_alloc(size_t bytes)
{
    return or_abort(calloc(1, bytes ? bytes : 1));
}

char *must_copy(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

void *arena_alloc(struct arena *arena, size_t bytes)
{
    struct arena_block *block = arena->blocks;

    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!block || block->size - block->used < bytes) {
        size_t size = block ? block->size * 2 : FIRST_BLOCK_BYTES;

        size = size > LARGEST_BLOCK_BYTES ? LARGEST_BLOCK_BYTES : size;
        size = size < bytes ? bytes : size;
        block = or_abort(malloc(sizeof(*block) + size));
        *block = (struct arena_block){.next = arena->blocks, .size = size};
        arena->blocks = block;
    }
    block->used += bytes;
    return memset(block->bytes + block->used - bytes, 0, bytes);
}

char *arena_text(struct arena *arena, const char *bytes, size_t limit)
{
    if (!bytes)
        return NULL;
    size_t length = strnlen(bytes, limit);
    size_t valid = utf8_valid_prefix(bytes, length);
    char *text = arena_alloc(arena, valid + (length - valid) * UTF8_REPLACEMENT_BYTES + 1);
    char *end = mempcpy(text, bytes, valid);

    for (size_t at = valid; at < length;) {
        uint32_t point;

        at += utf8_decode(bytes + at, length - at, &point);
        end += utf8_encode(point, end);
    }
    return text;
}

char *arena_copy(struct arena *arena, const char *text)
{
    return arena_text(arena, text, SIZE_MAX / 2);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    char *formatted;

    va_start(arguments, format);
    if (vasprintf(&formatted, format, arguments) < 0)
        abort();
    va_end(arguments);
    char *text = arena_copy(arena, formatted);

    free(formatted);
    return text;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *next = block->next;

        free(block);
        block = next;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;

    if (!kept || kept->size > LARGEST_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->next);
    kept->next = NULL;
    kept->used = 0;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    arena->blocks = NULL;
}
