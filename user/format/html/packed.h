/* Text that is gathered in memory, and goes into the page deflated. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Starts zeroed. */
struct draft {
    FILE *file;
    char *text;
    size_t bytes;
};

struct packed {
    uint8_t *bytes; /* for free() */
    size_t count;
};

FILE *draft_file(struct draft *draft);
size_t draft_bytes(struct draft *draft);       /* also makes `text` valid, until the next write */
struct packed draft_pack(struct draft *draft); /* and empties it */
void draft_free(struct draft *draft);

size_t base64_bytes(size_t count);
void put_base64(FILE *out, const void *bytes, size_t count);
/* As a script element that no browser runs. Frees it, and returns the bytes that it took. */
size_t put_packed(FILE *out, const char *class, const char *events, struct packed packed);
