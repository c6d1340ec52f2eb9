#include "kernel/samplers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/descriptors.h"
#include "base/threading.h"
#include "shared.h"

#define MAX_SAMPLERS 256

struct sampler {
    pid_t tid;
    int fd; /* negative while closed */
    bool refused;
    int64_t since_ns;
};

struct samplers {
    GROWING(struct sampler) all;
    int program;
    bool resting;
    struct samplers *next;
};

/* Any thread may close any JVM's samplers. Only the JVM's own job adds to them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct samplers *of_all_jvms;

int sampler_open(int program, pid_t tid)
{
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(timer),
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SAMPLE_PERIOD_NS};
    int fd = (int)syscall(SYS_perf_event_open, &timer, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program)) {
        close(fd);
        return -1;
    }
    return fd;
}

static struct sampler *find(const struct samplers *samplers, pid_t tid)
{
    LIST_EACH (sampler, samplers->all)
        if (sampler->tid == tid)
            return sampler;
    return NULL;
}

static void close_all(struct samplers *samplers)
{
    LIST_EACH (sampler, samplers->all) {
        if (sampler->fd < 0)
            continue;
        close(sampler->fd);
        sampler->fd = -1;
        descriptors_release(1);
    }
}

static void give_way(void)
{
    pthread_mutex_lock(&lock);
    for (struct samplers *samplers = of_all_jvms; samplers; samplers = samplers->next)
        close_all(samplers);
    pthread_mutex_unlock(&lock);
}

struct samplers *samplers_new(int program)
{
    struct samplers *samplers = must_alloc(sizeof(*samplers));

    descriptors_on_shortage(give_way);
    pthread_mutex_lock(&lock);
    *samplers = (struct samplers){.program = program, .next = of_all_jvms};
    of_all_jvms = samplers;
    pthread_mutex_unlock(&lock);
    return samplers;
}

void samplers_add(struct samplers *samplers, pid_t tid, int64_t now_ns)
{
    pthread_mutex_lock(&lock);
    struct sampler *sampler = find(samplers, tid);

    if (!sampler && samplers->program >= 0 && samplers->all.count < MAX_SAMPLERS) {
        sampler = APPEND(samplers->all);
        *sampler = (struct sampler){.tid = tid, .fd = -1};
    }
    bool wanted = sampler && sampler->fd < 0 && !sampler->refused && !samplers->resting;

    pthread_mutex_unlock(&lock);
    if (!wanted || !descriptors_claim_optional(1))
        return;
    /* Unlocked, since it waits for a process that is in the middle of an exec. */
    int fd = sampler_open(samplers->program, tid);
    bool refused = fd < 0 && errno != EMFILE && errno != ENFILE;

    if (fd < 0)
        descriptors_release(1);
    pthread_mutex_lock(&lock);
    *sampler = (struct sampler){tid, fd, refused, now_ns};
    pthread_mutex_unlock(&lock);
}

bool samplers_cover(const struct samplers *samplers, pid_t tid, int64_t since_ns)
{
    pthread_mutex_lock(&lock);
    const struct sampler *sampler = find(samplers, tid);
    bool covered = sampler && sampler->fd >= 0 && sampler->since_ns <= since_ns;

    pthread_mutex_unlock(&lock);
    return covered;
}

void samplers_rest(struct samplers *samplers, bool resting, int64_t now_ns)
{
    if (resting == samplers->resting)
        return;
    samplers->resting = resting;
    pthread_mutex_lock(&lock);
    close_all(samplers);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; !resting && i < samplers->all.count; i++)
        samplers_add(samplers, samplers->all.items[i].tid, now_ns);
}

void samplers_free(struct samplers *samplers)
{
    struct samplers **link = &of_all_jvms;

    pthread_mutex_lock(&lock);
    while (*link != samplers)
        link = &(*link)->next;
    *link = samplers->next;
    pthread_mutex_unlock(&lock);
    close_all(samplers);
    free(samplers->all.items);
    free(samplers);
}
