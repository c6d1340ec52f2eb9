/* Timers on the threads that work in pauses. They run only while such a thread is on a CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct sampler {
    pid_t tid;
    int fd; /* negative if the kernel refused, or while resting */
    int64_t since_ns;
};

struct samplers {
    GROWING(struct sampler) all;
    int program; /* negative for no sampling at all */
    bool resting;
};

int sampler_open(int program, pid_t tid);
void samplers_add(struct samplers *samplers, pid_t tid, int64_t now_ns);
bool samplers_cover(const struct samplers *samplers, pid_t tid, int64_t since_ns);
/* Arming a timer costs each context switch something: too much in a storm of tiny pauses. */
void samplers_rest(struct samplers *samplers, bool resting, int64_t now_ns);
void samplers_free(struct samplers *samplers);
