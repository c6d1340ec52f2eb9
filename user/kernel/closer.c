#include "kernel/closer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/arena.h"

#define MAX_WORKERS 32
#define STACK_BYTES (256 << 10)

struct job {
    void (*work)(void *);
    void *argument;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_done = PTHREAD_COND_INITIALIZER;
static GROWING(struct job) jobs;
static int workers;

static void *work_until_done(void *unused __attribute__((unused)))
{
    pthread_mutex_lock(&lock);
    while (jobs.count) {
        struct job job = jobs.items[--jobs.count];

        pthread_mutex_unlock(&lock);
        job.work(job.argument);
        pthread_mutex_lock(&lock);
    }
    if (!--workers)
        pthread_cond_broadcast(&all_done);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void start_worker(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&thread, &attributes, work_until_done, NULL))
        work_until_done(NULL);
    pthread_attr_destroy(&attributes);
}

void closer_add(void (*work)(void *), void *argument)
{
    pthread_mutex_lock(&lock);
    *APPEND(jobs) = (struct job){work, argument};
    int wanted = workers < MAX_WORKERS;

    workers += wanted;
    pthread_mutex_unlock(&lock);
    if (wanted)
        start_worker();
}

void closer_wait(void)
{
    pthread_mutex_lock(&lock);
    while (workers)
        pthread_cond_wait(&all_done, &lock);
    pthread_mutex_unlock(&lock);
}
