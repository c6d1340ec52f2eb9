/* One parsed libjvm for all the JVMs that map the same file. */
#pragma once

#include "jvm/libjvm.h"
#include "jvm/process.h"

/* `fd` is open on what `process` knows as `path`. `debug_directory` holds .build-id/, or is NULL.
 */
const struct libjvm *library_acquire(int fd, const struct process *process, const char *path,
                                     const char *debug_directory, struct failure *failure);
void library_release(const struct libjvm *library);
