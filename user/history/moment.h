#pragma once

#include "base/clock.h"

/* The history expires by a clock that cannot be set, while its records carry the time of day. */
struct moment {
    int64_t steady_ns, wall_ns;
};

static inline struct moment this_moment(void)
{
    return (struct moment){clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME)};
}
