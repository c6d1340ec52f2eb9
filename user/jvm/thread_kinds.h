/* Who a thread is, and what its class and its name say about it. thread_kinds.def has the table. */
#pragma once

#include <sys/types.h>

#include "model/record.h"
#include "shared.h"

/* What is known of a thread when it is looked up. Whatever is not known is 0. */
struct thread_clues {
    pid_t tid, ns_tid;
    const char *comm;
    uint64_t pthread;   /* see pthread_of() in the BPF code */
    uint64_t address;   /* of HotSpot's Thread */
    uint64_t blamed_ns; /* an older name will not do: servers rename a thread for each request */
    bool is_hidden;     /* its pause is only counted, so an old name is good enough */
};

struct thread_identity {
    pid_t tid; /* 0 for a thread in a container that exited before it was looked up */
    enum role role;
    char *name;
    unsigned works; /* enum workplace */
    bool drives;
};

enum workplace {
    IN_PAUSES = 1,
    IN_CYCLES = 2,
};

struct thread_kind {
    const char *prefix, *suffix, *contains;
    const char *full_name; /* for a thread whose name HotSpot keeps in no field */
    enum role role;
    unsigned works;
    bool old_generation, is_pooled;
    bool drives; /* it drives a concurrent collector, so no collection can run without it */
};

/* NULL for a class that is not in the table. */
const struct thread_kind *kind_of_class(const char *class_name);
/* Never NULL: a name that is not in the table has ROLE_OTHER. */
const struct thread_kind *kind_of_name(const char *name);
/* From all that is known. `class` may be NULL, and `comm` is the kernel's name for it. */
struct thread_kind kind_of_thread(const struct thread_kind *class, const char *name,
                                  const char *comm, bool is_java);
/* Whether the kernel's name for a thread is this one, cut to fit. */
bool is_comm_of(const char *comm, const char *name);
/* These two are for the BPF programs. The second returns how many there are. */
enum cpu_class cpu_class_of(const struct thread_kind *kind);
size_t list_name_rules(struct name_rule rules[MAX_NAME_RULES]);
