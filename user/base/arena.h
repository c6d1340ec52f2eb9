/* Memory for one record: allocated piecemeal, freed at once. Running out of memory aborts. */
#pragma once

#include <stddef.h>

#include "base/list.h"

struct arena {
    struct arena_block *blocks;
};

void *arena_alloc(struct arena *arena, size_t bytes); /* zeroed */
/* A copy as valid UTF-8, of at most `limit` bytes of `bytes`. NULL stays NULL. */
char *arena_text(struct arena *arena, const char *bytes, size_t limit);
char *arena_copy(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void arena_reset(struct arena *arena); /* keeps one block for the next record */
void arena_free(struct arena *arena);

void *must_alloc(size_t bytes); /* zeroed */
char *must_copy(const char *text);
