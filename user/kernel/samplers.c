#include "kernel/samplers.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared.h"

#define MAX_SAMPLERS 256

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

void samplers_add(struct samplers *samplers, pid_t tid, int64_t now_ns)
{
    if (samplers->program >= 0 && samplers->all.count < MAX_SAMPLERS && !find(samplers, tid))
        *APPEND(samplers->all) = (struct sampler){
            tid, samplers->resting ? -1 : sampler_open(samplers->program, tid), now_ns};
}

bool samplers_cover(const struct samplers *samplers, pid_t tid, int64_t since_ns)
{
    const struct sampler *sampler = find(samplers, tid);

    return sampler && sampler->fd >= 0 && sampler->since_ns <= since_ns;
}

void samplers_rest(struct samplers *samplers, bool resting, int64_t now_ns)
{
    if (resting == samplers->resting)
        return;
    samplers->resting = resting;
    LIST_EACH (sampler, samplers->all) {
        if (sampler->fd >= 0)
            close(sampler->fd);
        sampler->fd = resting ? -1 : sampler_open(samplers->program, sampler->tid);
        sampler->since_ns = now_ns;
    }
}

void samplers_free(struct samplers *samplers)
{
    samplers_rest(samplers, true, 0);
    free(samplers->all.items);
}
