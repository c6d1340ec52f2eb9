#include "jvm/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

#define PAGE_BYTES 4096
#define CACHED_PAGES 64

struct page_cache {
    uint64_t addresses[CACHED_PAGES];
    char pages[CACHED_PAGES][PAGE_BYTES];
};

static bool read_directly(const struct memory *memory, uint64_t address, void *buffer, size_t bytes)
{
    return address >= PAGE_BYTES && address < INT64_MAX - bytes &&
           pread(memory->fd, buffer, bytes, (off_t)address) == (ssize_t)bytes;
}

bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t bytes)
{
    struct page_cache *cache = memory->cache;
    size_t offset = address % PAGE_BYTES, place = address / PAGE_BYTES % CACHED_PAGES;

    if (!cache || offset + bytes > PAGE_BYTES || address < PAGE_BYTES)
        return read_directly(memory, address, buffer, bytes);
    if (cache->addresses[place] != address - offset) {
        cache->addresses[place] = 0;
        if (!read_directly(memory, address - offset, cache->pages[place], PAGE_BYTES))
            return false;
        cache->addresses[place] = address - offset;
    }
    memcpy(buffer, cache->pages[place] + offset, bytes);
    return true;
}

uint64_t memory_number(const struct memory *memory, uint64_t address, size_t bytes)
{
    uint64_t number = 0; /* both architectures are little-endian */

    return memory_read(memory, address, &number, bytes) ? number : 0;
}

uint64_t memory_word(const struct memory *memory, uint64_t address)
{
    return memory_number(memory, address, sizeof(uint64_t));
}

char *memory_string(const struct memory *memory, uint64_t address, char *buffer, size_t size)
{
    /* Page by page: the string may end just before memory that is not mapped. */
    for (size_t have = 0; have < size - 1;) {
        size_t bytes = PAGE_BYTES - (address + have) % PAGE_BYTES;

        bytes = bytes < size - 1 - have ? bytes : size - 1 - have;
        if (!memory_read(memory, address + have, buffer + have, bytes))
            return NULL;
        if (memchr(buffer + have, '\0', bytes))
            break;
        have += bytes;
    }
    buffer[size - 1] = '\0';
    return buffer;
}

void memory_start_caching(struct memory *memory)
{
    memory->cache = must_alloc(sizeof(*memory->cache));
}

void memory_stop_caching(struct memory *memory)
{
    free(memory->cache);
    memory->cache = NULL;
}
