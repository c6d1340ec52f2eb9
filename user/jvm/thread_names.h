/* Who a thread is, and what its name says about it. thread_names.def has the table. */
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
    bool is_hidden;     /* its pause is only counted, so an old name will */
};

struct thread_identity {
    pid_t tid; /* 0 for a thread in a container that exited before it was looked up */
    enum role role;
    char *name;
};

enum workplace {
    IN_PAUSES = 1,
    IN_CYCLES = 2,
};

struct thread_kind {
    const char *prefix;
    enum role role;
    unsigned works;
    bool old_generation;
    bool drives; /* a collector that cannot fall back on a pause without it */
    const char *contains;
    const char *full_name; /* for a thread whose name HotSpot keeps in no field */
};

/* Never NULL: a name that is not in the table has ROLE_OTHER. */
const struct thread_kind *thread_kind_of(const char *name);
enum role role_of(const char *name, bool is_java);
/* For the BPF programs. Returns how many there are. */
size_t list_name_rules(struct name_rule rules[MAX_NAME_RULES]);
