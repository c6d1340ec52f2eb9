/*
 * The BPF programs find a thread's Thread from its thread pointer. How far that is from the
 * pthread_t depends on the C library and the processor, so it is measured, and not assumed.
 */
#pragma once

#include "jvm/jvm.h"
#include "kernel/kernel.h"

/* Sets `thread_from_pthread` in the JVM's layout and its slot. Returns NULL, or why it cannot. */
const char *measure_thread_pointers(struct kernel *kernel, struct jvm *jvm, struct jvm_slot *slot);
