/* Who a JVM's threads are: full names and roles, read when first needed and then remembered. */
#pragma once

#include "jvm/process.h"
#include "jvm/thread_kinds.h"
#include "jvm/thread_lists.h"

struct thread_search {
    uint64_t first;
    size_t count;
};

struct thread_sources {
    const struct process *process;
    const struct vm *vm;
    const struct libjvm *library;
    uint64_t bias;
};

struct threads *threads_new(struct thread_sources sources, int64_t now_ns);
void threads_free(struct threads *threads);
/* See find_key_offset(). */
int32_t threads_key_offset(const struct threads *threads);
/* The same from what pthread_of() gives, or 0. */
void threads_set_pthread_offset(struct threads *threads, int32_t offset);
/* Lookups between two calls share one reading of the JVM's thread list. */
void threads_start_round(struct threads *threads, int64_t now_ns);
/* NULL if the clues fit no thread of this JVM. Valid until the next round. */
const struct thread_identity *threads_identify(struct threads *threads, struct thread_clues clues);
/* Takes a name that the BPF programs read, for when the thread has exited. */
void threads_learn(struct threads *threads, const struct name_event *event);
/*
 * Finds the JavaThreads whose int at `offset` is in `wanted`, a set with a bit for each value. Bit
 * 63 stands for 63 and above.
 */
struct thread_search threads_find(struct threads *threads, uint32_t offset, uint64_t wanted);
