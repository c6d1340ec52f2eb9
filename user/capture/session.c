#include "capture/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "capture/target.h"
#include "capture/vigil.h"
#include "kernel/faults.h"
#include "kernel/open_pauses.h"
#include "kernel/uprobes.h"

#define TICK_NS (100 * MS)
#define DRAIN_BUDGET_NS (20 * MS) /* then signals and scrapes get their turn */
#define EVENTS_PER_CLOCK_READ 64
#define LOOP_DESCRIPTORS 4
#define POLL_NS (TICK_NS / 2) /* the ring may wake us in between */
#define SWEEP_NS (10 * SECOND)
#define OLD_PAUSE_NS (5 * SECOND)
#define LAST_PATIENCE_NS (2 * SECOND)

struct session {
    struct capture capture;
    struct session_client *client;
    struct event_base *loop;
    struct event *tick, *ring_watch, *jobs_watch;
    struct target **targets;     /* by slot */
    struct event **exit_watches; /* likewise */
    int max_jvms, traced, slots_used;
    int64_t now_ns, swept_ns, polled_ns, beat_ns;
    unsigned events;
    bool stopped, has_abandoned;
};

static bool on_event(void *context, const struct event_head *event, size_t bytes)
{
    struct session *session = context;

    if (event->slot < session->slots_used && session->targets[event->slot])
        target_take(session->targets[event->slot], event, bytes);
    return ++session->events % EVENTS_PER_CLOCK_READ ||
           kernel_now_ns(session->capture.kernel) - session->now_ns < DRAIN_BUDGET_NS;
}

static void read_clocks(struct session *session)
{
    struct capture *capture = &session->capture;

    session->now_ns = kernel_now_ns(capture->kernel);
    int64_t offset_ns = clock_ns(CLOCK_REALTIME) - session->now_ns;

    /* Only a real step of the wall clock, so that records keep their order and spacing. */
    if (!capture->wall_offset_ns || (labs(offset_ns - capture->wall_offset_ns) > 100 * US &&
                                     kernel_now_ns(capture->kernel) - session->now_ns < 50 * US))
        capture->wall_offset_ns = offset_ns;
}

static void free_slot(struct session *session, int index)
{
    struct target *target = session->targets[index];
    int pidfd = event_get_fd(session->exit_watches[index]);
    struct departure departure = {.pid = (pid_t)target->about->pid,
                                  .summary = target->summary,
                                  .was_traced = target->work.attached_ns};

    if (!target->is_abandoned) {
        departure.refusal = target->work.refusal;
        departure.lacks_pressure = !target->work.had_gauges;
        departure.why_no_threads = target->work.why_no_threads;
        departure.was_alive = target->work.was_alive;
    }
    event_free(session->exit_watches[index]);
    close(pidfd);
    descriptors_release(1);
    session->targets[index] = NULL;
    session->traced--;
    session->client->left(session->client, &departure);
    target_free(target);
}

static void hear_reports(struct session *session)
{
    jobs_attend();
    for (int i = 0; i < session->slots_used; i++) {
        struct target *target = session->targets[i];

        if (target && target->stage == GONE) {
            free_slot(session, i);
        } else if (target && target->is_confirmed) {
            target->is_confirmed = false;
            if (session->client->traced)
                session->client->traced(session->client, (pid_t)target->about->pid);
        }
    }
}

/* Returns whether a beat is due. */
static bool poll_jvms(struct session *session)
{
    bool beats = session->now_ns - session->beat_ns >= SECOND;

    if (!session->traced || (!beats && session->now_ns - session->polled_ns < POLL_NS))
        return false;
    kernel_poll(session->capture.kernel, beats);
    session->polled_ns = session->now_ns = kernel_now_ns(session->capture.kernel);
    for (int i = 0; beats && i < session->slots_used; i++)
        if (session->targets[i])
            target_prepare_beat(session->targets[i]);
    return beats;
}

/* Returns whether the ring is empty. */
static bool drain(struct session *session)
{
    bool has_old_pause = false, has_young_pause = false;

    read_clocks(session);
    bool beats = poll_jvms(session);
    bool emptied = kernel_drain(session->capture.kernel);

    /* A ring that never empties loses pauses anyway. */
    beats &= emptied || session->now_ns - session->beat_ns >= 2 * SECOND;
    if (beats)
        session->beat_ns = session->now_ns;
    for (int i = 0; i < session->slots_used; i++) {
        if (!session->targets[i])
            continue;
        if (beats)
            target_beat(session->targets[i], session->now_ns);
        target_attend(session->targets[i], session->now_ns);
        int64_t age_ns = target_pause_age_ns(session->targets[i], session->now_ns);

        has_old_pause |= age_ns >= OLD_PAUSE_NS;
        has_young_pause |= age_ns != UNKNOWN && age_ns < OLD_PAUSE_NS;
    }
    kernel_spare_bystanders(session->capture.kernel, has_old_pause && !has_young_pause);
    hear_reports(session);
    return emptied;
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    struct session *session = context;

    (void)fd, (void)what;
    event_add(session->tick, &(struct timeval){.tv_usec = drain(session) ? TICK_NS / US : 0});
    kernel_settle(session->capture.kernel);
    if (session->client->attend)
        session->client->attend(session->client);
    if (!publisher_is_wanted(session->capture.publisher))
        session_stop(session);
    if (session->now_ns - session->swept_ns > SWEEP_NS) {
        session->swept_ns = session->now_ns;
        kernel_sweep(session->capture.kernel);
    }
}

static void on_reports(evutil_socket_t fd, short what, void *session)
{
    (void)fd, (void)what;
    hear_reports(session);
}

static void on_jvm_exit(evutil_socket_t fd, short what, void *context)
{
    struct session *session = context;

    for (int i = 0; i < session->slots_used; i++)
        if (session->targets[i] && event_get_fd(session->exit_watches[i]) == fd)
            target_leave(session->targets[i]);
    on_tick(fd, what, session);
}

static bool start(struct session *session, const struct session_options *options,
                  struct failure *failure)
{
    struct name_rule rules[MAX_NAME_RULES];
    struct kernel_options settings = {.max_jvms = options->max_jvms,
                                      .timeline = options->timeline,
                                      .sampling = options->sampling,
                                      .detail = options->detail,
                                      .holds_descendants = options->holds_descendants,
                                      .name_rules = rules,
                                      .name_rule_count = list_name_rules(rules)};

    /* libevent exits if it cannot have its own. */
    if (descriptors_unused() < LOOP_DESCRIPTORS)
        return fail_for_descriptors(failure, "its BPF programs");
    if (!proc_is_ours())
        return fail(failure, REFUSED_ERROR,
                    "/proc belongs to another PID namespace; mount gcbpf's own there");
    session->loop = jobs_fd() < 0 ? NULL : event_base_new();
    if (!session->loop)
        return fail(failure, REFUSED_LIMIT, "cannot start the event loop: %s", strerror(errno));
    session->capture.kernel = kernel_load(&settings, on_event, session, failure);
    return session->capture.kernel;
}

struct session *session_new(const struct session_options *options, struct failure *failure)
{
    struct session *session = must_alloc(sizeof(*session));
    size_t slots = (size_t)options->max_jvms;

    session->capture = (struct capture){.locator = options->locator,
                                        .min_ns = options->min_ns,
                                        .kept_ns = options->kept_ns,
                                        .timeline = options->timeline,
                                        .profile = options->profile,
                                        .detail = options->detail,
                                        .fault_ns = measure_fault_ns()};
    if (!start(session, options, failure)) {
        if (session->loop)
            event_base_free(session->loop);
        free(session);
        return NULL;
    }
    session->capture.sampling = kernel_sampling_rate(session->capture.kernel) > 0;
    session->capture.publisher = publisher_new();
    session->max_jvms = options->max_jvms;
    session->beat_ns = kernel_now_ns(session->capture.kernel);
    session->targets = must_alloc(slots * sizeof(struct target *));
    session->exit_watches = must_alloc(slots * sizeof(struct event *));
    session->tick = evtimer_new(session->loop, on_tick, session);
    /* Edge-triggered: the ring is readable whenever it holds anything, but signals only at need. */
    session->ring_watch = event_new(session->loop, kernel_ring_fd(session->capture.kernel),
                                    EV_READ | EV_ET | EV_PERSIST, on_tick, session);
    session->jobs_watch =
        event_new(session->loop, jobs_fd(), EV_READ | EV_PERSIST, on_reports, session);
    event_add(session->tick, &(struct timeval){0});
    event_add(session->ring_watch, NULL);
    event_add(session->jobs_watch, NULL);
    return session;
}

void session_set_client(struct session *session, struct session_client *client)
{
    session->client = client;
}

/* One claim covers its probes too, or JVMs that come together could each get too few. */
static int open_pidfd(struct jvm *jvm, const struct kernel *kernel, struct failure *failure)
{
    int for_probes = uprobes_descriptors(kernel_attaches_at_once(kernel), jvm->site_count);
    bool claimed = descriptors_claim(1 + for_probes);
    int pidfd = claimed ? (int)syscall(SYS_pidfd_open, jvm->process.pid, 0) : -1;

    jvm->probe_descriptors = claimed ? for_probes : 0;
    if (pidfd >= 0)
        return pidfd;
    if (!claimed || errno == EMFILE)
        fail_for_descriptors(failure, "another JVM");
    else
        fail(failure, refusal_for(errno), "%s", errno == ESRCH ? "it has exited" : strerror(errno));
    descriptors_release(claimed);
    return -1;
}

bool session_adopt(struct session *session, struct jvm *jvm, struct failure *failure)
{
    int index = 0;

    while (index < session->slots_used && session->targets[index])
        index++;
    if (index == session->max_jvms)
        return fail(failure, REFUSED_LIMIT, "%d JVMs are being traced already; raise --max-jvms",
                    index);
    int pidfd = open_pidfd(jvm, session->capture.kernel, failure);

    if (pidfd < 0)
        return false;
    read_clocks(session);
    session->targets[index] = target_new(&session->capture, jvm, index);
    session->exit_watches[index] = event_new(session->loop, pidfd, EV_READ, on_jvm_exit, session);
    event_add(session->exit_watches[index], NULL);
    session->traced++;
    session->slots_used += index == session->slots_used;
    return true;
}

void session_verify(struct session *session, pid_t pid)
{
    for (int i = 0; i < session->slots_used; i++)
        if (session->targets[i] && session->targets[i]->about->pid == pid)
            target_verify(session->targets[i]);
}

struct ledger *session_lock_ledger(struct session *session)
{
    struct ledger *ledger = publisher_lock(session->capture.publisher);
    int64_t now_ns = kernel_now_ns(session->capture.kernel);

    for (int i = 0; i < session->slots_used; i++) {
        const struct target *target = session->targets[i];
        struct account *account = target ? ledger_find(ledger, target->about->jvm_id) : NULL;

        if (!account)
            continue;
        const struct record *stall = account->totals->outside.open_stall;

        account->open_pause_ns = vigil_age_ns(target, now_ns);
        account->open_stall_ns = stall ? now_ns - stall->stall.start_ns : 0;
    }
    return ledger;
}

int session_room(const struct session *session)
{
    return session->max_jvms - session->traced;
}

void session_put(struct session *session, const struct record *record)
{
    publish(session->capture.publisher, record, true);
    publisher_flush(session->capture.publisher);
}

struct event_base *session_loop(const struct session *session)
{
    return session->loop;
}

struct kernel *session_kernel(const struct session *session)
{
    return session->capture.kernel;
}

struct publisher *session_publisher(const struct session *session)
{
    return session->capture.publisher;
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

static void abandon_those_that_hang(struct session *session)
{
    for (int i = 0; i < session->slots_used; i++) {
        struct target *target = session->targets[i];

        if (!target || job_hung_ns(&target->work.job) < LAST_PATIENCE_NS)
            continue;
        complain("gave up on PID %d: " JVM_HANGS, (int)target->about->pid);
        target_abandon(target);
        session->has_abandoned = true;
    }
}

bool session_end(struct session *session)
{
    kernel_poll(session->capture.kernel, true);
    for (int i = 0; i < session->slots_used; i++)
        if (session->targets[i])
            target_leave(session->targets[i]);
    while (session->traced) {
        drain(session);
        if (session->traced)
            jobs_await();
        abandon_those_that_hang(session);
    }
    bool written = publisher_close(session->capture.publisher);

    event_free(session->tick);
    event_free(session->ring_watch);
    event_free(session->jobs_watch);
    event_base_free(session->loop);
    if (session->has_abandoned) { /* its job may yet go on, and use the rest */
        kernel_detach(session->capture.kernel);
        return written;
    }
    kernel_unload(session->capture.kernel);
    publisher_free(session->capture.publisher);
    free(session->targets);
    free(session->exit_watches);
    free(session);
    return written;
}
