#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Detached, and deaf to signals, which are the main thread's to handle. False if none is left. */
bool thread_start(void *(*body)(void *), void *argument);
/* Until `deadline_ns` on CLOCK_MONOTONIC at the latest. */
void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);

/* A thread that hangs may hold anything, stdio's buffers too, so the exit must skip all clean-up.
 */
void leave_thread_behind(void);
bool threads_left_behind(void);
