/* Who asked for a pause, and from where. */
#pragma once

#include "assemble/assembly.h"

/* After pause->gc. Returns how often in a row that thread has asked for this operation. */
struct repetition add_requester(struct assembly *assembly, struct pause_parts *parts,
                                const struct operation_entry *operation);
/* Keeps a caller of System.gc() for the collection that follows. */
void note_gc_caller(struct assembly *assembly, const struct stack_event *stack);
void forget_gc_callers(struct assembly *assembly);
