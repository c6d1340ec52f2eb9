/* What can make a pause long. causes.def has the table. */
#pragma once

#include <stdbool.h>

enum cause {
#define CAUSE(id, ...) CAUSE_##id,
#include "model/causes.def"
};

/* Counted apart, so that a switch over the causes needs no case for it. */
enum {
    CAUSES = 0
#define CAUSE(...) +1
#include "model/causes.def"
};

enum blame {
    HEALTHY, /* the JVM's own work */
    BLAMES_CULPRIT,
    BLAMES_NOBODY,
};

enum culprit_fields {
    NAMES_THREAD = 1 << 0,
    NAMES_METHOD = 1 << 1,
    NAMES_PROCESS = 1 << 2,
    NAMES_CGROUP = 1 << 3,
    NAMES_QUOTA = 1 << 4,
    NAMES_FILE = 1 << 5,
    NAMES_STACK = 1 << 6,
    NAMES_LIMIT = 1 << 7,
};

struct cause_traits {
    const char *label;
    enum blame blame;
    unsigned culprit_fields; /* that its records always have, if only as null */
    const char *colour, *shape;
};

extern const char *const cause_names[]; /* ends in NULL */

/* These take UNKNOWN too, which a recording of a later release may give. */
const struct cause_traits *cause_traits(int cause);
bool cause_is_healthy(int cause);
