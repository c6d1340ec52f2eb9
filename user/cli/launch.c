/* gcbpf -- COMMAND */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/descriptors.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "discover/fleet.h"
#include "kernel/hold.h"

/* As a shell has them. */
enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128
};

struct launch {
    struct run run;
    pid_t command;
    int status; /* UNKNOWN while it runs */
};

static void __attribute__((noreturn)) become_command(char **words, int gate)
{
    struct caller caller;
    char go;

    if (read(gate, &go, 1) != 1)
        _exit(STATUS_FAILED);
    if (sudo_caller(&caller) && !become_caller(&caller)) {
        complain("cannot run %s as user %u: %s", words[0], caller.uid, strerror(errno));
        _exit(STATUS_NOT_EXECUTABLE);
    }
    execvp(words[0], words);
    int error = errno;

    complain("cannot run %s: %s%s", words[0], strerror(error),
             error == ENOENT && !strchr(words[0], '/') ? "; sudo has its own PATH, so give its path"
                                                       : "");
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

static void reap(struct launch *launch)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == launch->command)
            launch->status =
                WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
    if (launch->status != UNKNOWN && launch->run.session)
        session_stop(launch->run.session);
}

static void on_signal(void *context, int number, bool from_terminal)
{
    struct launch *launch = context;

    if (number == SIGCHLD)
        reap(launch);
    else if (!from_terminal && launch->status == UNKNOWN) /* the terminal signals it directly */
        kill(launch->command, number);
}

/* Returns false if the command was never let through the gate. */
static bool trace_command(struct launch *launch, const struct options *options, int gate)
{
    static const int also_caught[] = {SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2};
    struct failure failure;

    if (!run_start(&launch->run, options, options->max_jvms))
        return false;
    struct hold *hold = hold_start(session_kernel(launch->run.session), &failure);

    for (size_t i = 0; i < COUNT_OF(also_caught); i++)
        run_catch(also_caught[i]);
    if (!hold) {
        complain("%s", failure.message);
        run_end(&launch->run);
        return false;
    }
    struct fleet *fleet =
        fleet_new(launch->run.session, &(struct fleet_options){.jvm = options->jvm,
                                                               .selection = options->selection,
                                                               .hold = hold});

    descriptors_take_stock();
    reap(launch);
    if (write(gate, "", 1) == 1)
        session_run(launch->run.session);
    fleet_stop(fleet);
    hold_end(hold);
    run_end(&launch->run);
    fleet_free(fleet);
    return true;
}

int run_launch(const struct options *options)
{
    struct launch launch = {.run = {.on_signal = on_signal, .context = &launch}, .status = UNKNOWN};
    int gate[2];

    /* Forked first, so that it inherits none of the signals and limits that gcbpf changes. */
    launch.command = pipe2(gate, O_CLOEXEC) ? -1 : fork();
    if (launch.command < 0) {
        complain("cannot start %s: %s", options->arguments[0], strerror(errno));
        return STATUS_FAILED;
    }
    close(launch.command ? gate[0] : gate[1]);
    if (!launch.command)
        become_command(options->arguments, gate[0]);
    run_survive_write_errors();
    run_hold_signals();
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* a JVM whose script has exited is still a descendant */
    bool started = trace_command(&launch, options, gate[1]);

    close(gate[1]);
    if (!started)
        return STATUS_FAILED;
    /* The trace may have ended first, through -d or a write error. */
    while (launch.status == UNKNOWN)
        run_await_signal(&launch.run);
    return launch.status == STATUS_DONE && launch.run.failed ? STATUS_FAILED : launch.status;
}
