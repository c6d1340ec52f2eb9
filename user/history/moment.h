#pragma once

#include "base/clock.h"

/* The history ages by a clock that nobody sets. Its records bear the time of day. */
struct moment {
    int64_t steady_ns, wall_ns;
};

static inline struct moment this_moment(void)
{
    return (struct moment){clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME)};
}
