/* Who a JVM's threads are: full names and roles, read when first needed and then remembered. */
#pragma once

#include "jvm/process.h"
#include "jvm/thread_names.h"
#include "jvm/vmstructs.h"

struct threads *threads_new(const struct process *process, const struct vm *vm, int64_t now_ns);
void threads_free(struct threads *threads);
/* From what pthread_of() gives to the word that holds its Thread pointer, or 0. */
int32_t threads_pthread_offset(const struct threads *threads);
/* Lookups between two calls share one reading of the JVM's thread list. */
void threads_start_round(struct threads *threads, int64_t now_ns);
/* NULL if the clues fit no thread of this JVM. Valid until the next round. */
const struct thread_identity *threads_identify(struct threads *threads, struct thread_clues clues);
/* Takes a name that the BPF programs read, for when the thread has exited. */
void threads_learn(struct threads *threads, const struct name_event *event);
