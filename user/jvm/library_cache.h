/* One parsed libjvm for all the JVMs that map the same file. */
#pragma once

#include "jvm/libjvm.h"
#include "jvm/process.h"

/* `debug_directory` holds .build-id/, and may be NULL. */
const struct libjvm *library_acquire(const struct process *process,
                                     const struct jvm_mapping *mapping, const char *debug_directory,
                                     struct failure *failure);
void library_release(const struct libjvm *library);
