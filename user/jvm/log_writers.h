/*
 * The threads that every collection needs, and that write the JVM's log outside pauses: the VM
 * thread, and those that drive a concurrent collector.
 */
#pragma once

#include "base/arena.h"
#include "jvm/jvm.h"

#define MAX_DRIVERS 2 /* generational ZGC has two */

/* Starts zeroed. */
struct log_writers {
    pid_t drivers[MAX_DRIVERS], vm_thread;
    int searches;
};

/* All is 0 if there is none. A slow file keeps its writer in one write after another. */
struct blocked_write {
    pid_t tid;
    int descriptor;
};

/* Looks for them until they are found, but not for ever. */
void find_log_writers(struct log_writers *writers, const struct jvm *jvm);
struct blocked_write blocked_write_of(const struct process *process, pid_t tid);
/* NULL if it cannot be read. */
const char *file_of_write(const struct process *process, struct blocked_write write,
                          struct arena *arena);
