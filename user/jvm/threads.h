/* Who a JVM's threads are: full names and roles, read when first needed and then remembered. */
#pragma once

#include "jvm/process.h"
#include "jvm/vmstructs.h"

/* What is known of a thread when it is looked up. Whatever is not known is 0. */
struct thread_clues {
    pid_t tid, ns_tid;
    const char *comm;
    uint64_t pthread; /* see pthread_of() in the BPF code */
    uint64_t address; /* of HotSpot's Thread */
};

struct thread_identity {
    pid_t tid;
    enum role role;
    char *name;
    int64_t requests; /* for the caller: a count, and what it is of */
    char requested[24];
};

struct threads *threads_new(const struct process *process, const struct vm *vm, int64_t now_ns);
void threads_free(struct threads *threads);
/* From what pthread_of() gives to the word that holds its Thread pointer, or 0. */
int32_t threads_pthread_offset(const struct threads *threads);
/* Lookups between two calls share one reading of the JVM's thread list. */
void threads_start_round(struct threads *threads, int64_t now_ns);
/* NULL if the clues fit no thread of this JVM. Valid until the next round. */
struct thread_identity *threads_identify(struct threads *threads, struct thread_clues clues);

/* Does a thread with this name work only during pauses? */
bool is_pause_worker(const char *name);
