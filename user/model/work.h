/* Shares a pause's work out among the activities that its samples show. */
#pragma once

#include "model/breakdown.h"

struct work_sample {
    uint32_t tick, ticks;
    const struct thread_facts *thread;
    enum activity activity;
    bool spins; /* as it has run out of work */
};

/* In the order of their ticks. */
typedef LIST(struct work_sample) work_samples;

/* Fills pause->work and pause->samples. `workers` is how many could run at once. */
void share_work(struct pause *pause, work_samples samples, const struct breakdown *breakdown,
                int64_t workers);
/* Enough to judge this pause's work by itself. */
bool has_enough_samples(const struct pause *pause);
/* The activity that is worth reporting, or UNKNOWN. */
int outstanding_activity(const struct pause *pause);
/* That, or else the largest, if there are enough samples. */
int chief_activity(const struct pause *pause);
