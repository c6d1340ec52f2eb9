#include "format/html/packed.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/units.h"

FILE *draft_file(struct draft *draft)
{
    if (!draft->file)
        draft->file = open_memstream(&draft->text, &draft->bytes);
    if (!draft->file)
        abort();
    return draft->file;
}

size_t draft_bytes(struct draft *draft)
{
    if (draft->file)
        fflush(draft->file);
    return draft->bytes;
}

struct packed draft_pack(struct draft *draft)
{
    uLongf count = compressBound(draft_bytes(draft));
    uint8_t *bytes = must_alloc(count);

    if (compress(bytes, &count, (const uint8_t *)draft->text, draft->bytes) != Z_OK)
        abort(); /* out of memory */
    draft_free(draft);
    uint8_t *fitted = realloc(bytes, count);

    return (struct packed){fitted ? fitted : bytes, count};
}

void draft_free(struct draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    free(draft->text);
    *draft = (struct draft){0};
}

size_t base64_bytes(size_t count)
{
    return (count * 4 + 2) / 3;
}

void put_base64(FILE *out, const void *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, held = 0;

    for (size_t i = 0; i < count; i++) {
        bits = bits << 8 | ((const uint8_t *)bytes)[i];
        for (held += 8; held >= 6; held -= 6)
            putc_unlocked(digits[bits >> (held - 6) & 63], out);
    }
    if (held)
        putc_unlocked(digits[bits << (6 - held) & 63], out);
}

size_t put_packed(FILE *out, const char *class, const char *events, struct packed packed)
{
    int bytes =
        fprintf(out, "<script type=\"text/plain\" class=\"%s\" data-events=\"%s\">", class, events);

    put_base64(out, packed.bytes, packed.count);
    bytes += fprintf(out, "</script>\n");
    free(packed.bytes);
    return (size_t)most(bytes, 0) + base64_bytes(packed.count);
}
