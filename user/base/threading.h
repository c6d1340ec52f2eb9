#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Detached, with all signals blocked: the main thread handles those. False if it cannot start. */
bool thread_start(void *(*body)(void *), void *argument);
/* Until `deadline_ns` on CLOCK_MONOTONIC at the latest. */
void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);

/* Notes that a thread hangs. It may hold any lock, even stdio's, so exit must skip clean-up. */
void leave_thread_behind(void);
bool threads_left_behind(void);
