/* Names for kernel addresses. Only functions that have appeared in a stack are remembered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef GROWING(uint64_t) address_list;

/* Looks up all that are new in one pass over /proc/kallsyms, which is slow to read. */
void kallsyms_learn(const address_list *addresses);
const char *kallsyms_name(uint64_t address);
bool kallsyms_readable(void);
