/* One program before and after a change. */
#pragma once

#include "diff/program.h"

enum side {
    BEFORE,
    AFTER,
    SIDES
};

enum outcome {
    OUTCOME_BETTER,
    OUTCOME_WORSE,
    OUTCOME_SAME,
    OUTCOME_DEPENDS, /* on whether the load was the same, which only the user knows */
};

/* Something about the JVM or its host that differs. */
struct setting {
    const char *name, *label, *values[SIDES];
};

struct comparison {
    struct program of[SIDES]; /* one without `about` is not in that recording */
    int outcome;              /* UNKNOWN if they cannot be compared */
    const char *text;
    GROWING(struct note) caveats;
    GROWING(struct setting) changes;
};

typedef GROWING(struct comparison) comparisons;

extern const char *const side_names[];
extern const char *const outcome_names[];
