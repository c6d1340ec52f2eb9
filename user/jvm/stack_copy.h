/* A Java thread's stack and place, read while it cannot leave its frame: in a pause that goes on.
 */
#pragma once

#include "jvm/jvm.h"

/* `seen` gives the registers of a thread that has not stopped, and may be NULL. */
bool copy_java_stack(const struct jvm *jvm, uint64_t thread, const struct sighting *seen,
                     struct stack_event *stack);
/* As the BPF programs would have noted its arrival there. */
void place_arrival(const struct jvm *jvm, const struct stack_event *stack, struct arrival *arrival);
