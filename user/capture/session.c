#include "capture/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/target.h"

#define TICK_NS (100 * MS)
#define DRAIN_BUDGET_NS (20 * MS) /* then signals and scrapes get their turn */
#define EVENTS_PER_CLOCK_READ 64
#define SWEEP_NS (10 * SECOND)
#define MAX_SINKS 8

/* One for each slot. */
struct seat {
    struct session *session;
    struct target *target;
    struct event *exit_watch;
};

struct session {
    struct tracer tracer; /* first: emit() is given this */
    struct session_options options;
    struct event_base *loop;
    struct event *tick, *ring_watch;
    struct seat *seats;
    int traced, seats_used;
    struct {
        struct sink *sink;
        bool unfiltered;
    } sinks[MAX_SINKS];
    size_t sink_count;
    bool (*chore)(void *context);
    void *chore_context;
    int64_t deadline_ns, swept_ns;
    unsigned events;
    bool failed, stopped;
};

static void emit(struct tracer *tracer, const struct record *record, bool shown)
{
    struct session *session = (struct session *)tracer;

    for (size_t i = 0; i < session->sink_count; i++)
        if (shown || session->sinks[i].unfiltered)
            session->sinks[i].sink->put(session->sinks[i].sink, record);
}

static void flush(struct session *session)
{
    for (size_t i = 0; i < session->sink_count; i++)
        if (!session->sinks[i].sink->flush(session->sinks[i].sink))
            session_stop(session);
}

void session_put(struct session *session, const struct record *record)
{
    emit(&session->tracer, record, true);
    flush(session);
}

static bool on_event(void *context, const struct event_head *event, size_t bytes)
{
    struct session *session = context;

    if (event->slot < session->seats_used && session->seats[event->slot].target)
        target_handle(session->seats[event->slot].target, event, bytes);
    return ++session->events % EVENTS_PER_CLOCK_READ ||
           kernel_now_ns(session->tracer.kernel) < session->deadline_ns;
}

static void read_clocks(struct tracer *tracer)
{
    tracer->now_ns = kernel_now_ns(tracer->kernel);
    int64_t offset_ns = clock_ns(CLOCK_REALTIME) - tracer->now_ns;

    /* Only a real step of the wall clock, so that records keep their order and spacing. */
    if (!tracer->wall_offset_ns || (labs(offset_ns - tracer->wall_offset_ns) > 100 * US &&
                                    kernel_now_ns(tracer->kernel) - tracer->now_ns < 50 * US))
        tracer->wall_offset_ns = offset_ns;
}

static bool drain(struct session *session)
{
    read_clocks(&session->tracer);
    session->deadline_ns = session->tracer.now_ns + DRAIN_BUDGET_NS;
    return kernel_drain(session->tracer.kernel);
}

/* Other JVMs may keep the ring from ever being empty, so this waits only for the one. */
static void drain_stopped(struct session *session, const struct target *target)
{
    while (!drain(session) && target->slot->bytes_read < target->slot->bytes_sent)
        ;
}

static void vacate(struct seat *seat)
{
    int pidfd = event_get_fd(seat->exit_watch);

    event_free(seat->exit_watch);
    close(pidfd);
    target_free(seat->target);
    seat->target = NULL;
    if (!--seat->session->traced && seat->session->options.ends_with_jvms)
        session_stop(seat->session);
}

static void retire(struct seat *seat, const struct failure *refusal)
{
    struct session *session = seat->session;

    target_stop(seat->target);
    drain_stopped(session, seat->target);
    if (refusal) {
        struct record record = jvm_refusal(seat->target->jvm, refusal);

        session->failed |= session->options.ends_with_jvms;
        emit(&session->tracer, &record, true);
    } else {
        target_summarise(seat->target);
    }
    flush(session);
    vacate(seat);
}

static void on_jvm_exit(evutil_socket_t fd, short what, void *seat)
{
    (void)fd, (void)what;
    retire(seat, NULL);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    struct session *session = context;
    struct failure failure;

    (void)fd, (void)what;
    bool done = drain(session);

    for (int i = 0; i < session->seats_used; i++)
        if (session->seats[i].target && !target_check(session->seats[i].target, &failure))
            retire(&session->seats[i], &failure);
    flush(session);
    if (session->chore)
        done &= session->chore(session->chore_context);
    event_add(session->tick, &(struct timeval){.tv_usec = done ? TICK_NS / US : 0});
    if (session->tracer.now_ns - session->swept_ns > SWEEP_NS) {
        session->swept_ns = session->tracer.now_ns;
        kernel_sweep(session->tracer.kernel);
    }
}

struct session *session_new(const struct session_options *options, struct failure *failure)
{
    struct session *session = must_alloc(sizeof(*session));
    struct kernel *kernel = kernel_load(&options->kernel, on_event, session, failure);
    struct event_base *loop = kernel ? event_base_new() : NULL;

    if (!loop) {
        if (kernel)
            fail(failure, REFUSED_LIMIT, "cannot start the event loop: %s", strerror(errno));
        kernel_unload(kernel);
        free(session);
        return NULL;
    }
    *session = (struct session){
        .tracer = {.kernel = kernel,
                   .min_ns = options->min_ns,
                   .timeline = options->kernel.timeline,
                   .sampling = options->sampling,
                   .emit = emit},
        .options = *options,
        .loop = loop,
        .seats = must_alloc((size_t)options->kernel.max_jvms * sizeof(struct seat)),
        .tick = evtimer_new(loop, on_tick, session),
        /* Edge-triggered: the ring is readable whenever it holds anything, but signals only when
           filling. */
        .ring_watch = event_new(loop, kernel_ring_fd(kernel), EV_READ | EV_ET | EV_PERSIST, on_tick,
                                session)};
    event_add(session->tick, &(struct timeval){0});
    event_add(session->ring_watch, NULL);
    return session;
}

void session_add_sink(struct session *session, struct sink *sink, bool unfiltered)
{
    session->sinks[session->sink_count].sink = sink;
    session->sinks[session->sink_count++].unfiltered = unfiltered;
}

bool session_adopt(struct session *session, struct jvm *jvm, struct failure *failure)
{
    int index = 0;

    while (index < session->seats_used && session->seats[index].target)
        index++;
    if (index == session->options.kernel.max_jvms)
        return fail(failure, REFUSED_LIMIT, "%d JVMs are being traced already; raise --max-jvms",
                    index);
    struct seat *seat = &session->seats[index];
    int pidfd = (int)syscall(SYS_pidfd_open, jvm->process.pid, 0);

    if (pidfd < 0)
        return fail(failure, refusal_for(errno), "%s",
                    errno == ESRCH ? "it has exited" : strerror(errno));
    read_clocks(&session->tracer);
    *seat = (struct seat){session, target_attach(&session->tracer, jvm, index, failure), NULL};
    if (!seat->target) {
        close(pidfd);
        return false;
    }
    seat->exit_watch = event_new(session->loop, pidfd, EV_READ, on_jvm_exit, seat);
    event_add(seat->exit_watch, NULL);
    session->traced++;
    session->seats_used += index == session->seats_used;
    session_put(session, &jvm->about);
    return true;
}

bool session_traces(struct session *session, pid_t pid)
{
    for (int i = 0; i < session->seats_used; i++) {
        const struct target *target = session->seats[i].target;

        if (!target || target->jvm->process.pid != pid)
            continue;
        if (jvm_is_running(target->jvm))
            return true;
        retire(&session->seats[i], NULL);
    }
    return false;
}

int session_room(const struct session *session)
{
    return session->options.kernel.max_jvms - session->traced;
}

void session_on_tick(struct session *session, bool (*chore)(void *context), void *context)
{
    session->chore = chore;
    session->chore_context = context;
}

struct event_base *session_loop(const struct session *session)
{
    return session->loop;
}

struct kernel *session_kernel(const struct session *session)
{
    return session->tracer.kernel;
}

void session_run(struct session *session)
{
    if (!session->stopped)
        event_base_dispatch(session->loop);
}

void session_stop(struct session *session)
{
    session->stopped = true;
    event_base_loopbreak(session->loop);
}

int session_end(struct session *session)
{
    for (int i = 0; i < session->seats_used; i++)
        if (session->seats[i].target)
            target_stop(session->seats[i].target);
    while (!drain(session))
        ;
    for (int i = 0; i < session->seats_used; i++)
        if (session->seats[i].target)
            target_summarise(session->seats[i].target);
    for (size_t i = 0; i < session->sink_count; i++)
        session->failed |= !session->sinks[i].sink->close(session->sinks[i].sink);
    for (int i = 0; i < session->seats_used; i++)
        if (session->seats[i].target)
            vacate(&session->seats[i]);
    int status = session->failed ? STATUS_FAILED : STATUS_DONE;

    event_free(session->tick);
    event_free(session->ring_watch);
    event_base_free(session->loop);
    kernel_unload(session->tracer.kernel);
    arena_free(&session->tracer.arena);
    free(session->seats);
    free(session);
    return status;
}
