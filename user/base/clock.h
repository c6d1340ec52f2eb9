#pragma once

#include <stdint.h>
#include <time.h>

#include "base/units.h"

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timeval as_timeval(int64_t ns)
{
    return (struct timeval){.tv_sec = ns / SECOND, .tv_usec = ns % SECOND / US};
}
