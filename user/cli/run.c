#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/host.h"
#include "base/utf8.h"
#include "discover/locator.h"
#include "format/json/json.h"
#include "format/text/text.h"
#include "output/recording.h"

#define IMPATIENCE_NS SECOND
#define DEFAULT_HISTORY_BYTES (16 << 20)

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

bool run_was_interrupted(void)
{
    sigset_t set = ending_signals();

    return sigtimedwait(&set, NULL, &(struct timespec){0}) > 0;
}

static void catch_signal(int number, siginfo_t *info, void *unused)
{
    static int64_t first_ns;
    struct caught caught = {number, info->si_code == SI_KERNEL};
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int error = errno;

    (void)unused;
    /*
     * A second signal exits without waiting for a slow output, unless it comes right after the
     * first: `timeout` signals twice.
     */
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

static bool add_recording(struct publisher *publisher, const struct options *options,
                          const char *goes_on)
{
    struct stream *stream = stream_create(options->output, options->force);
    struct stat file;

    if (!stream)
        return false;
    bool may_rotate =
        stream->fd != STDOUT_FILENO && !fstat(stream->fd, &file) && S_ISREG(file.st_mode);
    struct output_options settings = {stream, goes_on};

    publisher_add_output(publisher, may_rotate ? recording_sink(stream) : json_sink(stream),
                         &settings);
    return true;
}

static void add_screen(struct publisher *publisher, const struct options *options, int fd,
                       const char *goes_on)
{
    struct stream *stream = stream_standard(fd);
    struct output_options settings = {stream, goes_on};
    struct text_options text = {.threads = options->threads, .live = true};

    publisher_add_output(publisher, options->json ? json_sink(stream) : text_sink(stream, text),
                         &settings);
}

static bool add_outputs(struct publisher *publisher, const struct options *options)
{
    /* A command keeps standard output for itself. */
    int fd = options->command == COMMAND_LAUNCH ? STDERR_FILENO : STDOUT_FILENO;
    bool serves = options->command == COMMAND_SERVE;
    bool records_to_screen = same_text(options->output, "-") && fd == STDOUT_FILENO;
    const char *goes_on = serves ? "serving" : NULL;

    if (options->output && !add_recording(publisher, options, goes_on))
        return false;
    if (options->output && !serves)
        goes_on = "recording";
    if (!records_to_screen && (!serves || options->json))
        add_screen(publisher, options, fd, goes_on);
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
                                                     .host = host_name(&arena),
                                                     .kernel = arena_copy(&arena, host.release),
                                                     .cpus = sysconf(_SC_NPROCESSORS_ONLN),
                                                     .min_ns = options->min_ns,
                                                     .history_ns = UNKNOWN,
                                                     .one_jvm = options->command == COMMAND_TRACE &&
                                                                max_jvms == 1}});
    arena_free(&arena);
}

bool run_start(struct run *run, const struct options *options, int max_jvms)
{
    bool only_counts = options->command == COMMAND_SERVE && !options->json && !options->output;
    struct session_options settings = {.max_jvms = max_jvms,
                                       .min_ns = only_counts ? INT64_MAX : options->min_ns,
                                       .kept_ns = options->history_ns ? HISTORY_LONG_NS : INT64_MAX,
                                       .timeline = options->timeline,
                                       .sampling = !options->no_sampling,
                                       .profile = options->profile,
                                       .detail = options->jvm.detail,
                                       .holds_descendants = options->command == COMMAND_LAUNCH,
                                       .locator = &host_locator};
    struct failure failure;

    descriptors_raise_limit();
    if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK))
        fail_for_descriptors(&failure, "its BPF programs");
    else
        run->session = session_new(&settings, &failure);
    if (!run->session) {
        complain("%s", failure.message);
        return false;
    }
    log_in_background();
    watch_endings(run, options->duration_ns);
    if (!add_outputs(session_publisher(run->session), options)) {
        run_end(run);
        return false;
    }
    if (options->history_ns) {
        run->history = history_new(
            options->history_ns,
            (size_t)(options->history_bytes ? options->history_bytes : DEFAULT_HISTORY_BYTES));
        publisher_add_history(session_publisher(run->session), run->history);
    }
    put_header(run->session, options, max_jvms);
    descriptors_take_stock();
    return true;
}

int run_end(struct run *run)
{
    event_free(run->signals);
    event_free(run->deadline);
    run->failed = !session_end(run->session);
    run->session = NULL;
    return run->failed ? STATUS_FAILED : STATUS_DONE;
}

void run_await_signal(struct run *run)
{
    poll(&(struct pollfd){.fd = signal_pipe[0], .events = POLLIN}, 1, -1);
    on_signals(signal_pipe[0], EV_READ, run);
}
