/*
 * The JVMs of a launched command, stopped at their start until their probes are in place. A guard
 * process resumes any that has waited too long, so that none depends on gcbpf to run again.
 */
#pragma once

#include "kernel/kernel.h"

struct hold *hold_start(struct kernel *kernel, struct failure *failure);
/* Calls `take` once for each JVM that has been stopped. Call it several times a second. */
void hold_serve(struct hold *hold, void (*take)(void *context, pid_t pid), void *context);
/* Resumes it, if it still waits. */
void hold_release(struct hold *hold, pid_t pid);
void hold_end(struct hold *hold);
