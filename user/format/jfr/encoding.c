#include "format/jfr/encoding.h"

#include <string.h>

#define SIZE_BYTES 4
#define STRING_NULL 0
#define STRING_UTF8 3

/* Seven bits at a time, low ones first; the ninth byte has all eight. */
void jfr_put_number(jfr_bytes *into, uint64_t number)
{
    for (int i = 0; i < 8 && number >= 0x80; i++, number >>= 7)
        *APPEND(*into) = (uint8_t)(number | 0x80);
    *APPEND(*into) = (uint8_t)number;
}

void jfr_put_bytes(jfr_bytes *into, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *APPEND(*into) = ((const uint8_t *)bytes)[i];
}

void jfr_put_big_endian(jfr_bytes *into, uint64_t number, int bytes)
{
    while (bytes--)
        *APPEND(*into) = (uint8_t)(number >> 8 * bytes);
}

void jfr_put_text(jfr_bytes *into, const char *text)
{
    jfr_put_number(into, text ? STRING_UTF8 : STRING_NULL);
    if (text) {
        jfr_put_number(into, strlen(text));
        jfr_put_bytes(into, text, strlen(text));
    }
}

size_t jfr_start_event(jfr_bytes *into, uint64_t type, int64_t time_ns)
{
    size_t start = into->count;

    jfr_put_big_endian(into, 0, SIZE_BYTES);
    jfr_put_number(into, type);
    jfr_put_number(into, (uint64_t)time_ns);
    return start;
}

/* The size counts itself, so it is padded to a fixed width. */
void jfr_end_event(jfr_bytes *into, size_t start)
{
    size_t bytes = into->count - start;

    for (size_t i = 0; i < SIZE_BYTES; i++)
        into->items[start + i] =
            (uint8_t)((bytes >> 7 * i & 0x7f) | (i + 1 < SIZE_BYTES ? 0x80 : 0));
}
