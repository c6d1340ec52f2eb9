/* The counters behind jstat, found in memory: the hsperfdata file may not exist. */
#pragma once

#include "jvm/vmstructs.h"

/* Addresses in the JVM, 0 where it has no such counter. */
struct perfdata {
    uint64_t cause, last_cause, minor_count, full_count, safepoints, operations_time, metaspace;
};

struct perfdata perfdata_find(const struct vm *vm);
