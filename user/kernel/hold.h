/* The JVMs of a launched command, stopped at their start until their probes are in place. */
#pragma once

#include "kernel/kernel.h"

/* Also starts a guardian process, which resumes them should gcbpf be killed. */
struct hold *hold_start(struct kernel *kernel, struct failure *failure);
/* Calls `attach` for each JVM that waits, and then resumes it. */
void hold_serve(struct hold *hold, void (*attach)(void *context, pid_t pid), void *context);
void hold_end(struct hold *hold);
