/* One parsed libjvm for all the JVMs that map the same file. */
#pragma once

#include "jvm/functions.h"
#include "jvm/process.h"

/* `fd` is open on what `process` knows as `path`. `debug_directory` holds .build-id/, or is NULL.
 */
const struct libjvm *library_acquire(int fd, const struct process *process, const char *path,
                                     const char *debug_directory, struct failure *failure);
/* Read on the first call, through the JVM's `handle` on the library. NULL if that fails. */
const struct functions *library_functions(const struct libjvm *library, int handle,
                                          const struct process *process, bool keeps_names);
void library_release(const struct libjvm *library);
