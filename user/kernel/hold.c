#include "kernel/hold.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"

#define LONGEST_HOLD_NS (1500 * MS)
#define GUARD_LOOK_MS 100
#define DISARM_ATTEMPTS 5000
#define DISARM_PAUSE_US 1000

struct hold {
    const struct kernel *kernel;
    int map;
    int lifeline; /* a pipe: when gcbpf or the guard exits, the other sees it close */
};

struct held_list {
    __u32 pids[MAX_HELD];
    struct held_jvm jvms[MAX_HELD];
    size_t count;
};

static void list_held(const struct hold *hold, struct held_list *list)
{
    __u32 pid = 0;

    list->count = 0;
    for (int i = 0; i < MAX_HELD && !bpf_map_get_next_key(hold->map, i ? &pid : NULL, &pid); i++)
        if (pid != HOLD_ARMED_KEY &&
            !bpf_map_lookup_elem(hold->map, &pid, &list->jvms[list->count]))
            list->pids[list->count++] = pid;
}

static bool is_stopped(const struct held_jvm *jvm)
{
    return jvm->state == HOLD_STOPPED || jvm->state == HOLD_TAKEN;
}

static void set_state(const struct hold *hold, __u32 pid, struct held_jvm jvm,
                      enum hold_state state)
{
    jvm.state = state;
    bpf_map_update_elem(hold->map, &pid, &jvm, BPF_EXIST);
}

static void resume_overdue(const struct hold *hold)
{
    struct held_list list;

    list_held(hold, &list);
    for (size_t i = 0; i < list.count; i++) {
        if (is_stopped(&list.jvms[i]) &&
            kernel_now_ns(hold->kernel) - (int64_t)list.jvms[i].since_ns >= LONGEST_HOLD_NS) {
            kill((pid_t)list.pids[i], SIGCONT);
            set_state(hold, list.pids[i], list.jvms[i], HOLD_EXPIRED);
        }
    }
}

void hold_release(struct hold *hold, pid_t pid)
{
    struct held_jvm jvm;

    if (bpf_map_lookup_elem(hold->map, &pid, &jvm) || !is_stopped(&jvm))
        return;
    /* In this order, so that the guard still finds it if gcbpf dies in between. */
    kill(pid, SIGCONT);
    bpf_map_delete_elem(hold->map, &pid);
}

static void disarm(struct hold *hold)
{
    struct held_list list;
    bool coming = true;

    bpf_map_delete_elem(hold->map, &(__u32){HOLD_ARMED_KEY});
    for (int attempt = 0; coming && attempt < DISARM_ATTEMPTS; attempt++) {
        if (attempt)
            usleep(DISARM_PAUSE_US);
        coming = false;
        list_held(hold, &list);
        for (size_t i = 0; i < list.count; i++) {
            coming |= list.jvms[i].state == HOLD_COMING;
            hold_release(hold, (pid_t)list.pids[i]);
        }
    }
}

static bool other_end_is_gone(const struct hold *hold, int wait_ms)
{
    return poll(&(struct pollfd){.fd = hold->lifeline}, 1, wait_ms) > 0;
}

static void __attribute__((noreturn)) guard(struct hold hold)
{
    /* Out of reach of what stops or kills gcbpf by its group or its name. */
    setsid();
    prctl(PR_SET_NAME, "jvm-hold-guard");
    hold.lifeline = dup2(hold.lifeline, STDIN_FILENO);
    hold.map = dup2(hold.map, STDOUT_FILENO);
    close_range(STDERR_FILENO, ~0U, 0);
    while (!other_end_is_gone(&hold, GUARD_LOOK_MS))
        resume_overdue(&hold);
    disarm(&hold);
    _exit(0);
}

struct hold *hold_start(struct kernel *kernel, struct failure *failure)
{
    int map = kernel_held_map(kernel), ends[2];
    bool has_pipe = !pipe2(ends, O_CLOEXEC);
    pid_t child = has_pipe ? fork() : -1;

    if (child < 0) {
        fail(failure, REFUSED_LIMIT, "cannot start a process: %s", strerror(errno));
        for (size_t i = 0; has_pipe && i < COUNT_OF(ends); i++)
            close(ends[i]);
        return NULL;
    }
    if (!child) {
        close(ends[1]);
        guard((struct hold){kernel, map, ends[0]});
    }
    close(ends[0]);
    struct hold *hold = must_alloc(sizeof(*hold));

    *hold = (struct hold){kernel, map, ends[1]};
    bpf_map_update_elem(map, &(__u32){HOLD_ARMED_KEY}, &(struct held_jvm){0}, BPF_ANY);
    return hold;
}

static void go_on_unguarded(struct hold *hold)
{
    complain("the process that guards held JVMs has died, so none is held from now on, and their "
             "first pauses may be missed");
    disarm(hold);
    close(hold->lifeline);
    hold->lifeline = -1;
}

void hold_serve(struct hold *hold, void (*take)(void *context, pid_t pid), void *context)
{
    struct held_list list;

    if (other_end_is_gone(hold, 0))
        go_on_unguarded(hold);
    list_held(hold, &list);
    for (size_t i = 0; i < list.count; i++) {
        if (list.jvms[i].state == HOLD_STOPPED) {
            set_state(hold, list.pids[i], list.jvms[i], HOLD_TAKEN);
            take(context, (pid_t)list.pids[i]);
        } else if (list.jvms[i].state == HOLD_EXPIRED) {
            bpf_map_delete_elem(hold->map, &list.pids[i]);
            complain("PID %u was resumed because attaching took over %s, so its first "
                     "pauses may be missed",
                     list.pids[i], brief_ns(LONGEST_HOLD_NS).text);
        }
    }
}

void hold_end(struct hold *hold)
{
    if (!hold)
        return;
    disarm(hold);
    close(hold->lifeline);
    free(hold);
}
