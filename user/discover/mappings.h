/* Tells when a process maps libjvm.so, from the kernel's own notices of executable mappings. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* NULL if the kernel refuses. */
struct arrivals *arrivals_open(void);
/* Returns false if some may have been missed. */
bool arrivals_read(struct arrivals *arrivals, void (*arrived)(void *context, pid_t pid),
                   void *context);
void arrivals_close(struct arrivals *arrivals);
