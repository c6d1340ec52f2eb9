#include "discover/inspection.h"

#include <stdlib.h>

#include "base/descriptors.h"
#include "base/utf8.h"
#include "discover/cgroup.h"
#include "discover/locator.h"
#include "jvm/inspect.h"
#include "model/copy.h"
#include "model/place.h"

#define AT_ONCE 256
#define NAMING_NS (60 * SECOND) /* an older container that has no name is not waited for */

static void read_cgroup(struct jvm *jvm)
{
    struct jvm_info *info = &jvm->about.jvm;

    info->cgroup = or_else(cgroup_read(jvm->process.directory, "cgroup", &info->place, &jvm->arena),
                           info->cgroup);
}

static void read_place(struct jvm *jvm)
{
    read_cgroup(jvm); /* a runtime may have moved the process since it was first seen */
    name_place(&jvm->about.jvm.place, jvm->about.jvm.cgroup, &jvm->arena);
}

/* For one that is not in the container that was asked for, as far as is known. */
static enum outcome outcome_if_elsewhere(const struct jvm *jvm)
{
    return place_lacks_names(&jvm->about.jvm.place) && process_age_ns(&jvm->process) < NAMING_NS
               ? LOOK_UNNAMED
               : LOOK_UNWANTED;
}

static bool open_process(struct inspection *inspection)
{
    pid_t pid = inspection->pid;

    if (inspection->searches &&
        ((inspection->ancestor && !descends_from(pid, inspection->ancestor)) || !may_be_jvm(pid)))
        return false;
    inspection->jvm = jvm_open(pid, &inspection->failure);
    /* A PID that was found earlier may by now be the id of another process's thread. */
    if (!inspection->jvm || (inspection->searches && inspection->jvm->process.pid != pid))
        return false;
    read_cgroup(inspection->jvm);
    if (!inspection->glimpse)
        inspection->glimpse = record_copy(&inspection->jvm->about, NULL);
    return true;
}

static enum outcome outcome_of(enum jvm_status status)
{
    switch (status) {
    case JVM_READY:
        return LOOK_READY;
    case JVM_STARTING:
        return LOOK_STARTING;
    case JVM_NOT_FOUND:
        return LOOK_NO_JVM;
    case JVM_REFUSED:
        break;
    }
    return LOOK_REFUSED;
}

static enum outcome look(struct inspection *inspection)
{
    if (inspection->known_start_ticks &&
        inspection->known_start_ticks == start_ticks_of(inspection->pid))
        return LOOK_SAME;
    if (!inspection->jvm && !open_process(inspection))
        return LOOK_UNWANTED;
    struct jvm *jvm = inspection->jvm;
    const struct place *place = &jvm->about.jvm.place;

    if (inspection->outcome == LOOK_UNNAMED) { /* spares it a whole inspection each time */
        read_place(jvm);
        if (!is_in_container(&inspection->selection, place))
            return outcome_if_elsewhere(jvm);
    }
    enum outcome outcome = outcome_of(
        jvm_inspect(jvm, &inspection->options, inspection->started, &inspection->failure));

    inspection->start_ticks = jvm->process.start_ticks;
    inspection->age_ns = process_age_ns(&jvm->process);
    if (outcome != LOOK_STARTING)
        read_place(jvm);
    /* Until it has started it has no name, and its further threads may be yet to come. */
    if (!inspection->searches || (outcome == LOOK_STARTING && inspection->keeps))
        return outcome;
    if (outcome == LOOK_NO_JVM || !is_own_jvm(jvm))
        return LOOK_UNWANTED;
    if (!is_in_container(&inspection->selection, place))
        return outcome_if_elsewhere(jvm);
    return is_selected(&inspection->selection, &jvm->about.jvm) ? outcome : LOOK_UNWANTED;
}

static enum job_result perform(struct job *job)
{
    struct inspection *inspection = (struct inspection *)job;

    ran_out_of_descriptors();
    enum outcome outcome = look(inspection);
    struct jvm *jvm = inspection->jvm;

    if (ran_out_of_descriptors()) {
        outcome = LOOK_STARVED;
        fail_for_descriptors(&inspection->failure, "reading a JVM");
    }
    bool stays_open =
        inspection->keeps && (outcome == LOOK_READY || outcome == LOOK_STARTING) && jvm_keep(jvm);

    if (outcome == LOOK_READY && inspection->keeps && !stays_open) {
        outcome = LOOK_REFUSED;
        fail_for_descriptors(&inspection->failure, "another JVM");
    }
    free(inspection->record);
    inspection->record = NULL;
    if (jvm && outcome != LOOK_UNWANTED && outcome != LOOK_UNNAMED) {
        struct record record =
            outcome == LOOK_READY ? jvm->about : jvm_refusal(jvm, &inspection->failure);

        inspection->record = record_copy(&record, NULL);
    }
    if (!stays_open) {
        jvm_free(jvm);
        inspection->jvm = NULL;
    }
    inspection->outcome = outcome;
    return JOB_REPORTS;
}

void inspection_start(struct inspection *inspection)
{
    inspection->job.perform = perform;
    job_schedule(&inspection->job);
}

void inspection_clear(struct inspection *inspection)
{
    jvm_free(inspection->jvm);
    free(inspection->record);
    free(inspection->glimpse);
    inspection->jvm = NULL;
    inspection->record = NULL;
    inspection->glimpse = NULL;
}

bool inspection_cancel(struct inspection *inspection)
{
    if (!job_cancel(&inspection->job))
        return false;
    inspection_clear(inspection);
    return true;
}

bool inspection_hangs(struct inspection *inspection, struct record *refusal)
{
    const struct record *glimpse = inspection->glimpse;

    if (job_hung_ns(&inspection->job) < INSPECTION_PATIENCE_NS || !glimpse)
        return false;
    *refusal = *glimpse;
    refusal->type = RECORD_UNTRACEABLE;
    refusal->time_ns = clock_ns(CLOCK_REALTIME);
    refusal->jvm.reason = REFUSED_ERROR;
    refusal->jvm.message = JVM_HANGS;
    return true;
}

void complain_about(const struct record *refusal)
{
    complain("cannot trace PID %d (%s): %s", (int)refusal->pid, refusal->jvm.name,
             refusal->jvm.message);
}

struct single_look {
    struct inspection inspection;
    bool done;
};

static void note_done(struct job *job)
{
    ((struct single_look *)job)->done = true;
}

/* Asking every one keeps the clocks of all that hang running together. */
static bool all_are_done_or_hang(struct single_look **singles, size_t count)
{
    bool all = true;

    for (size_t i = 0; i < count; i++)
        all &=
            singles[i]->done || job_hung_ns(&singles[i]->inspection.job) >= INSPECTION_PATIENCE_NS;
    return all;
}

/* For the first of `singles`, which ran out of descriptors: the others may have had them. */
static void look_again_alone(struct single_look **singles, size_t count)
{
    while (!all_are_done_or_hang(singles, count))
        jobs_await();
    singles[0]->done = false;
    inspection_start(&singles[0]->inspection);
    while (!all_are_done_or_hang(singles, 1))
        jobs_await();
}

static void inspect_some(const pid_t *pids, size_t count, const struct inspection *settings,
                         inspection_visitor *visit, void *context)
{
    struct single_look *singles[AT_ONCE];
    struct record refusal;

    for (size_t i = 0; i < count; i++) {
        singles[i] = must_alloc(sizeof(**singles));
        singles[i]->inspection = *settings;
        singles[i]->inspection.pid = pids[i];
        singles[i]->inspection.job.report = note_done;
        inspection_start(&singles[i]->inspection);
    }
    for (size_t i = 0; i < count; i++) {
        struct inspection *inspection = &singles[i]->inspection;

        while (!singles[i]->done && !all_are_done_or_hang(singles + i, count - i))
            jobs_await();
        if (singles[i]->done && inspection->outcome == LOOK_STARVED)
            look_again_alone(singles + i, count - i);
        if (singles[i]->done)
            visit(context, inspection, inspection->record);
        else if (inspection_hangs(inspection, &refusal))
            visit(context, NULL, &refusal);
        if (inspection_cancel(inspection))
            free(singles[i]);
    }
}

void inspect_each(const pid_t *pids, size_t count, const struct inspection *settings,
                  inspection_visitor *visit, void *context)
{
    for (size_t done = 0; done < count; done += AT_ONCE)
        inspect_some(pids + done, count - done < AT_ONCE ? count - done : AT_ONCE, settings, visit,
                     context);
}
