#include "base/threading.h"

#include <signal.h>

#include "base/clock.h"

#define STACK_BYTES (1 << 20)

static bool left_behind;

bool thread_start(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    bool started = !pthread_create(&thread, &attributes, body, argument);

    pthread_attr_destroy(&attributes);
    if (started)
        pthread_detach(thread);
    return started;
}

void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns)
{
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
                           &(struct timespec){deadline_ns / SECOND, deadline_ns % SECOND});
}

void leave_thread_behind(void)
{
    left_behind = true;
}

bool threads_left_behind(void)
{
    return left_behind;
}
