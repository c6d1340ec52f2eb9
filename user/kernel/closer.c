#include "kernel/closer.h"

#include "base/list.h"
#include "base/threading.h"

#define MAX_WORKERS 32

struct closing {
    void (*work)(void *);
    void *argument;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_done = PTHREAD_COND_INITIALIZER;
static GROWING(struct closing) closings;
static int workers;

static void *work_until_done(void *unused __attribute__((unused)))
{
    pthread_mutex_lock(&lock);
    while (closings.count) {
        struct closing closing = closings.items[--closings.count];

        pthread_mutex_unlock(&lock);
        closing.work(closing.argument);
        pthread_mutex_lock(&lock);
    }
    if (!--workers)
        pthread_cond_broadcast(&all_done);
    pthread_mutex_unlock(&lock);
    return NULL;
}

void closer_add(void (*work)(void *), void *argument)
{
    pthread_mutex_lock(&lock);
    *APPEND(closings) = (struct closing){work, argument};
    int wanted = workers < MAX_WORKERS;

    workers += wanted;
    pthread_mutex_unlock(&lock);
    if (wanted && !thread_start(work_until_done, NULL))
        work_until_done(NULL);
}

void closer_wait(void)
{
    pthread_mutex_lock(&lock);
    while (workers)
        pthread_cond_wait(&all_done, &lock);
    pthread_mutex_unlock(&lock);
}
