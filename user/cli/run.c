#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/json/json.h"
#include "format/text/text.h"

#define IMPATIENCE_NS SECOND

struct caught {
    int number;
    bool from_terminal;
};

static int signal_pipe[2] = {-1, -1};
static bool forwarding;

static sigset_t ending_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

void run_survive_write_errors(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void run_hold_signals(void)
{
    sigset_t set = ending_signals();

    sigprocmask(SIG_BLOCK, &set, NULL);
}

bool run_nap(int64_t ns)
{
    sigset_t set = ending_signals();

    return sigtimedwait(&set, NULL, &(struct timespec){ns / SECOND, ns % SECOND}) > 0;
}

static void catch_signal(int number, siginfo_t *info, void *unused)
{
    static int64_t first_ns;
    struct caught caught = {number, info->si_code == SI_KERNEL};
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int error = errno;

    (void)unused;
    /* Asked again: the output must be stuck. Not at once, since `timeout` signals twice. */
    if (first_ns && now_ns - first_ns > IMPATIENCE_NS && !forwarding)
        _exit(STATUS_FAILED);
    first_ns = first_ns ? first_ns : now_ns;
    if (write(signal_pipe[1], &caught, sizeof(caught)) < 0)
        errno = error;
}

void run_catch(int signal_number)
{
    struct sigaction action = {.sa_sigaction = catch_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                     before;

    /* Under nohup, a hang-up stays ignored. */
    sigaction(signal_number, NULL, &before);
    if (signal_number != SIGHUP || before.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

static void on_signals(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct caught caught;

    (void)what;
    while (read(fd, &caught, sizeof(caught)) == sizeof(caught)) {
        if (run->on_signal)
            run->on_signal(run->context, caught.number, caught.from_terminal);
        else
            session_stop(run->session);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *session)
{
    (void)fd, (void)what;
    session_stop(session);
}

static void watch_endings(struct run *run, int64_t duration_ns)
{
    struct event_base *loop = session_loop(run->session);
    struct timeval duration = as_timeval(duration_ns);
    sigset_t set = ending_signals();

    forwarding = run->on_signal;
    run->signals = event_new(loop, signal_pipe[0], EV_READ | EV_PERSIST, on_signals, run);
    run->deadline = evtimer_new(loop, on_deadline, run->session);
    event_add(run->signals, NULL);
    if (duration_ns)
        event_add(run->deadline, &duration);
    run_catch(SIGINT);
    run_catch(SIGTERM);
    run_catch(SIGHUP);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static bool add_outputs(struct session *session, const struct options *options)
{
    /* A command keeps standard output for itself. */
    int fd = options->command == COMMAND_LAUNCH ? STDERR_FILENO : STDOUT_FILENO;
    bool records_to_stdout = options->output && !strcmp(options->output, "-");
    bool quiet = (records_to_stdout && fd == STDOUT_FILENO) ||
                 (options->command == COMMAND_SERVE && !options->json);

    if (options->output) {
        struct stream *recording = stream_create(options->output, options->force);

        if (!recording)
            return false;
        session_add_sink(session, json_sink(recording), false);
    }
    if (!quiet && options->json)
        session_add_sink(session, json_sink(stream_standard(fd)), false);
    else if (!quiet)
        session_add_sink(
            session,
            text_sink(stream_standard(fd),
                      (struct text_options){.threads = options->threads, .live = true}),
            false);
    return true;
}

static void put_header(struct session *session, const struct options *options, int max_jvms)
{
    struct arena arena = {0};
    struct utsname host;

    uname(&host);
    session_put(session, &(struct record){.type = RECORD_HEADER,
                                          .time_ns = clock_ns(CLOCK_REALTIME),
                                          .header = {.format = RECORD_FORMAT,
                                                     .version = VERSION,
                                                     .host = arena_copy(&arena, host.nodename),
                                                     .kernel = arena_copy(&arena, host.release),
                                                     .cpus = sysconf(_SC_NPROCESSORS_ONLN),
                                                     .min_ns = options->min_ns,
                                                     .one_jvm = options->command == COMMAND_TRACE &&
                                                                max_jvms == 1}});
    arena_free(&arena);
}

bool run_start(struct run *run, const struct options *options, int max_jvms)
{
    struct session_options settings = {
        .kernel = {.max_jvms = max_jvms,
                   .timeline = options->timeline,
                   .holds_descendants = options->command == COMMAND_LAUNCH},
        .min_ns = options->min_ns,
        .sampling = !options->no_sampling,
        .ends_with_jvms = options->command == COMMAND_TRACE};
    struct failure failure;
    struct rlimit files;

    /* Each sampled thread takes a descriptor. */
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK))
        fail(&failure, REFUSED_LIMIT, "cannot make a pipe: %s", strerror(errno));
    else
        run->session = session_new(&settings, &failure);
    if (!run->session) {
        complain("%s", failure.message);
        return false;
    }
    watch_endings(run, options->duration_ns);
    if (!add_outputs(run->session, options)) {
        run_end(run);
        return false;
    }
    put_header(run->session, options, max_jvms);
    return true;
}

void complain_about(const struct jvm *jvm, const struct failure *failure)
{
    complain("cannot trace PID %d (%s): %s", jvm->process.pid, jvm->about.jvm.name,
             failure->message);
}

int run_end(struct run *run)
{
    event_free(run->signals);
    event_free(run->deadline);
    int status = session_end(run->session);

    run->session = NULL;
    run->failed = status != STATUS_DONE;
    return status;
}

void run_await_signal(struct run *run)
{
    poll(&(struct pollfd){.fd = signal_pipe[0], .events = POLLIN}, 1, -1);
    on_signals(signal_pipe[0], EV_READ, run);
}
