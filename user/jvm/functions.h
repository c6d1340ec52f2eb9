/* A libjvm's functions by address. Their names are kept only where they will be shown. */
#pragma once

#include "jvm/activities.h"
#include "jvm/libjvm.h"

/* From the file that has the library's symbols. NULL if it has none. */
struct functions *functions_read(const struct libjvm *library, int fd, bool keeps_names);
void functions_free(struct functions *functions);
/*
 * `stack` holds addresses in a process, innermost first, and ends early with a 0. `callee` is what
 * its second frame called, or 0.
 */
enum activity activity_of_stack(const struct functions *functions, const __u64 *stack, size_t depth,
                                uint64_t callee, uint64_t bias);
/* Without its parameters. NULL if unknown. */
const char *function_name(const struct functions *functions, uint64_t address, struct arena *arena);
