/* For `doctor`: which of the features of a JVM's release and collector gcbpf can see. */
#pragma once

#include "jvm/jvm.h"

struct ability {
    const char *topic;
    bool works;
    const char *message; /* what it gives if it works, and else why not */
};

typedef GROWING(struct ability) abilities;

abilities list_abilities(const struct jvm *jvm); /* the caller frees the items */
