/* Reads of another process's memory. Any address may be wrong, so any read may fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memory {
    int fd;
    struct page_cache *cache;
};

bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t bytes);
/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. */
uint64_t memory_number(const struct memory *memory, uint64_t address, size_t bytes);
uint64_t memory_word(const struct memory *memory, uint64_t address);
/* A C string, cut to fit. Returns NULL if it cannot be read. */
char *memory_string(const struct memory *memory, uint64_t address, char *buffer, size_t size);

/* Between these two calls pages are read once: for walking tables that do not change. */
void memory_start_caching(struct memory *memory);
void memory_stop_caching(struct memory *memory);
