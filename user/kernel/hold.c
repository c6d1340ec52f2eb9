#include "kernel/hold.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"

#define DISARM_ATTEMPTS 5000
#define DISARM_PAUSE_US 1000

struct hold {
    int map;
    int lifeline; /* the guardian acts when this closes */
};

/* Returns whether some JVM is about to stop, but has not yet. */
static bool resume_stopped(int map, void (*attach)(void *, pid_t), void *context)
{
    __u32 pids[MAX_HELD], state;
    size_t count = 0;
    bool coming = false;

    while (count < MAX_HELD &&
           !bpf_map_get_next_key(map, count ? &pids[count - 1] : NULL, &pids[count]))
        count++;
    for (size_t i = 0; i < count; i++) {
        if (pids[i] == HOLD_ARMED_KEY || bpf_map_lookup_elem(map, &pids[i], &state))
            continue;
        coming |= state != HOLD_STOPPED;
        if (state != HOLD_STOPPED)
            continue;
        if (attach)
            attach(context, (pid_t)pids[i]);
        /* In this order, so that the guardian still finds it if gcbpf dies in between. */
        kill((pid_t)pids[i], SIGCONT);
        bpf_map_delete_elem(map, &pids[i]);
    }
    return coming;
}

static void disarm(int map)
{
    bpf_map_delete_elem(map, &(__u32){HOLD_ARMED_KEY});
    for (int i = 0; i < DISARM_ATTEMPTS && resume_stopped(map, NULL, NULL); i++)
        usleep(DISARM_PAUSE_US);
}

static void __attribute__((noreturn)) guard(int map, int lifeline)
{
    char byte;

    /* Out of reach of what kills gcbpf by its group or its name. */
    setsid();
    prctl(PR_SET_NAME, "jvm-hold-guard");
    dup2(lifeline, STDIN_FILENO);
    dup2(map, STDOUT_FILENO);
    close_range(STDERR_FILENO, ~0U, 0);
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;
    disarm(STDOUT_FILENO);
    _exit(0);
}

struct hold *hold_start(struct kernel *kernel, struct failure *failure)
{
    int map = kernel_held_map(kernel), ends[2];
    pid_t guardian = pipe2(ends, O_CLOEXEC) ? -1 : fork();

    if (guardian < 0) {
        fail(failure, REFUSED_LIMIT, "cannot start a process: %s", strerror(errno));
        return NULL;
    }
    if (!guardian)
        guard(map, ends[0]);
    close(ends[0]);
    struct hold *hold = must_alloc(sizeof(*hold));

    *hold = (struct hold){map, ends[1]};
    bpf_map_update_elem(map, &(__u32){HOLD_ARMED_KEY}, &(__u32){0}, BPF_ANY);
    return hold;
}

void hold_serve(struct hold *hold, void (*attach)(void *context, pid_t pid), void *context)
{
    resume_stopped(hold->map, attach, context);
}

void hold_end(struct hold *hold)
{
    if (!hold)
        return;
    disarm(hold->map);
    close(hold->lifeline);
    free(hold);
}
