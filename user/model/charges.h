/* How a pause's time is divided among findings. */
#pragma once

#include "model/finding_rules.h"

struct charge {
    int finding;
    int64_t ns;
};

/* A pause counts for several if it was held up, or had a long clean-up. The largest comes first. */
struct charges {
    struct charge of[3];
};

struct charges charge_pause(const struct pause *pause, const struct situation *situation);
