/* Names for kernel addresses, from a table that is read when first needed. For any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Of the function that holds `address`, or NULL. */
const char *kallsyms_name(uint64_t address, struct arena *arena);
bool kallsyms_readable(void);
