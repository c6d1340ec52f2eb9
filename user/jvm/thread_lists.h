/* HotSpot's lists of its threads, and the ways between a Thread and the kernel's thread. */
#pragma once

#include <sys/types.h>

#include "jvm/vmstructs.h"

#define MAX_LISTED_THREADS 65536

typedef GROWING(uint64_t) thread_list; /* of addresses */

/* These two replace what the list holds. */
void read_java_threads(const struct vm *vm, thread_list *threads);
/* Since JDK 11. `head` is where the JVM keeps the first. */
void read_other_threads(const struct vm *vm, uint64_t head, thread_list *threads);
/* As the JVM sees it. These two give 0 if it cannot be read. */
pid_t ns_tid_of(const struct vm *vm, uint64_t thread);
uint64_t pthread_id_of(const struct vm *vm, uint64_t thread);
/* From a thread's pthread_t to the word that holds its Thread pointer, or 0. */
int32_t find_key_offset(const struct vm *vm, const thread_list *java_threads);
