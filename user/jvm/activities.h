/* From the names of libjvm's functions to what a thread is doing. activities.def has the table. */
#pragma once

#include <stdint.h>

#include "model/activity.h"

/* What one function says about the stacks that it is in. */
struct clue {
    uint8_t activity;
    enum __attribute__((packed)) {
        NO_CLUE,
        HINTS,    /* where no other frame tells */
        TELLS,    /* the innermost of these counts */
        ENCLOSES, /* whatever it calls is done for its sake */
    } strength;
};

struct clue clue_of_function(const char *mangled);
/* What an operation's own frame would say. `operation` is its name in a record, or NULL. */
enum activity activity_of_operation(const char *operation);
