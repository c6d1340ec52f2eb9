/* What a trace asks about where processes run. Any answer may block. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "model/record.h"

struct locator {
    const char *(*cgroup_of)(pid_t pid, struct arena *arena);
    /* Adds the names that the place lacks, and returns whether there were any. */
    bool (*name_place)(struct place *place, const char *cgroup, struct arena *arena);
    /* Gives a culprit that has a cgroup the names of that. */
    void (*name_culprit)(struct culprit *culprit, struct arena *arena);
};
