#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define UTF8_REPLACEMENT 0xfffd
#define UTF8_REPLACEMENT_BYTES 3

/* Returns the bytes consumed, at least one. A byte that starts nothing valid gives U+FFFD. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *point);
size_t utf8_encode(uint32_t point, char *bytes);
size_t utf8_valid_prefix(const char *bytes, size_t length);
/* Would a terminal act on it, or reorder the text around it? */
bool utf8_is_control(uint32_t point);

bool ends_with(const char *text, const char *suffix);

/* Every pause looks names up in tables with these two, so they compare the first byte inline. */

/* False for NULL. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return text && (!*prefix || (*text == *prefix && !strncmp(text, prefix, strlen(prefix))));
}

/* Two NULLs are the same. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b ? *a == *b && !strcmp(a, b) : a == b;
}

static inline const char *or_else(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}
