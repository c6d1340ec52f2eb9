/* HotSpot's USDT sites. None has a semaphore, so a plain uprobe at its address serves. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared.h"

#define MAX_USDT_SITES 64

struct usdt_sites {
    struct hook_site items[MAX_USDT_SITES];
    size_t count;
};

/* Keeps the site if it is one that gcbpf uses. `base` is the address of .stapsdt.base, or 0. */
void usdt_add_note(struct usdt_sites *sites, const char *body, size_t bytes, uint64_t base);
size_t usdt_count(const struct usdt_sites *sites, enum hook hook);
