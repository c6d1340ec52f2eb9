/* Tells when a process maps libjvm.so, from the kernel's own notices of executable mappings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* NULL if the kernel refuses. */
struct mappings *mappings_open(void);
/* Returns false if some may have been missed. */
bool mappings_read(struct mappings *mappings, uint32_t cpu_changes,
                   void (*mapped)(void *context, pid_t pid), void *context);
void mappings_close(struct mappings *mappings);
