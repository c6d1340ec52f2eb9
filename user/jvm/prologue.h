/* Where in a function's first instructions a probe costs least. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PROLOGUE_BYTES 48

/* An offset into `code` that every call passes once, with its first three arguments intact. */
size_t cheapest_probe_offset(const uint8_t code[PROLOGUE_BYTES]);
