/* gcbpf -p PID */
#include <stdlib.h>

#include "base/descriptors.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "discover/inspection.h"

#define LAUNCHER_NS (2 * SECOND) /* a process this young may yet load libjvm */
#define STARTING_NS (10 * SECOND)
#define RETRY_NS (10 * MS)
#define ROOM_TO_LOAD 64                 /* descriptors */
#define NOT_WORTH_WAITING_NS (500 * MS) /* for one that hangs, when others are ready */

enum progress {
    IS_INSPECTED,
    IS_DUE, /* for another look */
    IS_READY,
    IS_SETTLED, /* handed over, refused, or the same as another */
};

struct choice {
    struct inspection inspection; /* must be first: job callbacks cast the job to the choice */
    struct chosen *chosen;
    enum progress progress;
    pid_t pid; /* once it is ready */
    int64_t due_ns;
    int starved;
    bool reported_hang;
};

struct chosen {
    struct session_client client;
    struct session *session; /* NULL until there is something to trace */
    struct choice choices[MAX_PIDS];
    size_t count;
    int unfinished; /* yet to be traced, or being traced */
    int64_t give_up_ns;
    bool failed;
};

static void settle(struct choice *choice)
{
    choice->progress = IS_SETTLED;
    inspection_clear(&choice->inspection);
}

static void count_finished(struct chosen *chosen, bool failed)
{
    chosen->failed |= failed;
    if (!--chosen->unfinished && chosen->session)
        session_stop(chosen->session);
}

static bool may_yet_be_ready(struct choice *choice)
{
    const struct inspection *inspection = &choice->inspection;

    if (inspection->outcome == LOOK_STARVED)
        return ++choice->starved < STARVED_ATTEMPTS;
    return clock_ns(CLOCK_MONOTONIC) < choice->chosen->give_up_ns &&
           (inspection->outcome == LOOK_STARTING ||
            (inspection->outcome == LOOK_NO_JVM && inspection->age_ns <= LAUNCHER_NS));
}

static void accept_unless_known(struct choice *choice)
{
    struct chosen *chosen = choice->chosen;
    pid_t pid = (pid_t)choice->inspection.record->pid;

    if (pid != choice->inspection.pid)
        complain("%d is a thread; tracing its process, %d", choice->inspection.pid, pid);
    for (size_t i = 0; i < chosen->count; i++) {
        if (chosen->choices[i].pid == pid) {
            settle(choice);
            count_finished(chosen, false);
            return;
        }
    }
    choice->pid = pid;
    choice->progress = IS_READY;
}

static void hear_inspection(struct job *job)
{
    struct choice *choice = (struct choice *)job;
    struct inspection *inspection = &choice->inspection;
    struct chosen *chosen = choice->chosen;

    if (inspection->outcome == LOOK_READY) {
        accept_unless_known(choice);
        return;
    }
    if (may_yet_be_ready(choice)) {
        choice->progress = IS_DUE;
        choice->due_ns = clock_ns(CLOCK_MONOTONIC) + RETRY_NS;
        return;
    }
    if (chosen->failed && !chosen->session)
        ; /* one reason not to start is enough */
    else if (inspection->record)
        complain_about(inspection->record);
    else
        complain("%s", inspection->failure.message);
    if (chosen->session && inspection->record && inspection->record->jvm.reason == REFUSED_LIMIT)
        session_put(chosen->session, inspection->record);
    settle(choice);
    count_finished(chosen, true);
}

static void hand_over(struct choice *choice)
{
    struct chosen *chosen = choice->chosen;
    struct failure failure;

    if (session_adopt(chosen->session, choice->inspection.jvm, &failure)) {
        choice->inspection.jvm = NULL;
    } else {
        struct record refusal = jvm_refusal(choice->inspection.jvm, &failure);

        chosen->client.left(&chosen->client,
                            &(struct departure){.pid = choice->pid, .refusal = &refusal});
    }
    settle(choice);
}

static void attend(struct session_client *client)
{
    struct chosen *chosen = (struct chosen *)client;
    struct record refusal;

    for (struct choice *choice = chosen->choices; choice < chosen->choices + chosen->count;
         choice++) {
        if (choice->progress == IS_DUE && choice->due_ns <= clock_ns(CLOCK_MONOTONIC)) {
            choice->progress = IS_INSPECTED;
            inspection_start(&choice->inspection);
        } else if (choice->progress == IS_READY && chosen->session) {
            hand_over(choice);
        } else if (choice->progress == IS_INSPECTED && !choice->reported_hang &&
                   inspection_hangs(&choice->inspection, &refusal)) {
            complain("waiting for PID %d (%s): %s", (int)refusal.pid, refusal.jvm.name,
                     refusal.jvm.message);
            choice->reported_hang = true;
        }
    }
}

static void hear_departure(struct session_client *client, const struct departure *departure)
{
    struct chosen *chosen = (struct chosen *)client;
    const struct record *refusal = departure->refusal;

    if (refusal && !departure->was_traced)
        complain_about(refusal);
    if (refusal && (departure->was_traced || refusal->jvm.reason == REFUSED_LIMIT))
        session_put(chosen->session, refusal);
    else if (refusal) /* as for a PID that is wrong */
        session_stop(chosen->session);
    count_finished(chosen, refusal || !departure->was_traced);
}

static bool can_start(struct chosen *chosen)
{
    bool any_is_ready = false, all_are = true;

    for (struct choice *choice = chosen->choices; choice < chosen->choices + chosen->count;
         choice++) {
        any_is_ready |= choice->progress == IS_READY;
        all_are &= choice->progress >= IS_READY ||
                   job_hung_ns(&choice->inspection.job) >= NOT_WORTH_WAITING_NS;
    }
    return any_is_ready && all_are;
}

static bool all_hang(struct chosen *chosen)
{
    bool all = true;

    for (struct choice *choice = chosen->choices; choice < chosen->choices + chosen->count;
         choice++)
        all &= job_hung_ns(&choice->inspection.job) >= NOT_WORTH_WAITING_NS;
    return all;
}

/* Returns whether tracing is to start. Nothing is loaded, and no file made, for a wrong PID. */
static bool await_start(struct chosen *chosen, int64_t duration_ns)
{
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + most(duration_ns, INSPECTION_PATIENCE_NS);

    while (!chosen->failed && !can_start(chosen)) {
        if (run_was_interrupted())
            return false;
        jobs_await();
        attend(&chosen->client);
        if (duration_ns && clock_ns(CLOCK_MONOTONIC) > deadline_ns && all_hang(chosen)) {
            complain("gave up before anything was traced: " JVM_HANGS);
            chosen->failed = true;
        }
    }
    return !chosen->failed;
}

/*
 * Loading the BPF programs needs descriptors too. If few are left, the ready JVMs are closed, to be
 * inspected again afterwards and traced as far as they fit.
 */
static void make_room_to_load(struct chosen *chosen)
{
    if (descriptors_unused() >= ROOM_TO_LOAD)
        return;
    for (struct choice *choice = chosen->choices; choice < chosen->choices + chosen->count;
         choice++) {
        if (choice->progress == IS_READY) {
            inspection_clear(&choice->inspection);
            choice->inspection.pid = choice->pid;
            choice->pid = 0;
            choice->progress = IS_DUE;
        }
    }
}

static void start_looking(struct chosen *chosen, const struct options *options)
{
    chosen->client = (struct session_client){.left = hear_departure, .attend = attend};
    chosen->count = options->pid_count;
    chosen->unfinished = (int)options->pid_count;
    chosen->give_up_ns = clock_ns(CLOCK_MONOTONIC) + STARTING_NS;
    for (size_t i = 0; i < chosen->count; i++) {
        chosen->choices[i].inspection = (struct inspection){.job.report = hear_inspection,
                                                            .pid = options->pids[i],
                                                            .options = options->jvm,
                                                            .keeps = true};
        chosen->choices[i].chosen = chosen;
        inspection_start(&chosen->choices[i].inspection);
    }
}

/* Returns whether none was still running. One that was found to hang is a failure. */
static bool stop_looking(struct chosen *chosen)
{
    bool all_stopped = true;

    for (struct choice *choice = chosen->choices; choice < chosen->choices + chosen->count;
         choice++) {
        chosen->failed |= choice->reported_hang && choice->progress == IS_INSPECTED;
        all_stopped &= inspection_cancel(&choice->inspection);
    }
    return all_stopped;
}

int run_trace(const struct options *options)
{
    struct chosen *chosen = must_alloc(sizeof(*chosen));
    struct run run = {0};

    run_hold_signals();
    descriptors_raise_limit();
    start_looking(chosen, options);
    if (await_start(chosen, options->duration_ns)) {
        if (chosen->unfinished > 1)
            make_room_to_load(chosen);
        chosen->failed = !run_start(&run, options, chosen->unfinished);
    }
    if (run.session) {
        chosen->session = run.session;
        session_set_client(run.session, &chosen->client);
        attend(&chosen->client);
        session_run(run.session);
    }
    bool all_stopped = stop_looking(chosen);

    if (run.session)
        run_end(&run);
    int status = chosen->failed || run.failed ? STATUS_FAILED : STATUS_DONE;

    if (all_stopped)
        free(chosen);
    return status;
}
