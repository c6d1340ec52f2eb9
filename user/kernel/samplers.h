/*
 * Timers on the threads that work in pauses. They run only while such a thread is on a CPU.
 * Each takes a descriptor, and all of them are closed when something else needs one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

int sampler_open(int program, pid_t tid);

/* With a negative `program`, nothing is sampled. */
struct samplers *samplers_new(int program);
void samplers_add(struct samplers *samplers, pid_t tid, int64_t now_ns);
bool samplers_cover(const struct samplers *samplers, pid_t tid, int64_t since_ns);
/* Arming a timer costs each context switch something: too much in a storm of tiny pauses. */
void samplers_rest(struct samplers *samplers, bool resting, int64_t now_ns);
void samplers_free(struct samplers *samplers);
