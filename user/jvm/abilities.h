/* What gcbpf can tell of one JVM, of all that its release and its collector have. */
#pragma once

#include "jvm/jvm.h"

struct ability {
    const char *topic;
    bool works;
    const char *outlook; /* what it gives if it works, and else why not */
};

typedef GROWING(struct ability) abilities;

abilities list_abilities(const struct jvm *jvm); /* the caller frees the items */
