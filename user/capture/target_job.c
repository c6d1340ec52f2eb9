#include "capture/target_job.h"

#include <inttypes.h>
#include <stdlib.h>

#include "assemble/assemble.h"
#include "base/utf8.h"
#include "kernel/uprobes.h"
#include "model/copy.h"

#define TURN_NS (10 * MS) /* then the other JVMs have theirs */
#define SILENT_SAFEPOINTS 2

static void stamp_and_publish(void *context, struct record *record, bool shown)
{
    struct target_job *self = context;

    record->jvm_id = self->jvm->about.jvm_id;
    record->time_ns += self->capture->wall_offset_ns;
    publish(self->capture->publisher, record, shown);
}

static struct traits traits_of(const struct jvm *jvm, const struct capture *capture)
{
    struct traits traits = {.pid = jvm->process.pid,
                            .gc_workers = jvm->about.jvm.gc_workers,
                            .min_ns = capture->min_ns,
                            .fault_ns = capture->fault_ns,
                            .exact = jvm->exact,
                            .stores_operation = jvm->layout.operation,
                            .threads_carry_gc_id = jvm->layout.thread_gc_id,
                            .tells_java_threads = jvm->layout.thread_from_pthread,
                            .has_steal = kernel_facts(capture->kernel)->has_steal,
                            .timeline = capture->timeline,
                            .sampling = capture->sampling,
                            .profile = capture->profile};

    snprintf(traits.comm, sizeof(traits.comm), "%s", jvm->process.comm);
    snprintf(traits.collector, sizeof(traits.collector), "%s",
             or_else(jvm->about.jvm.collector, ""));
    return traits;
}

static bool attach(struct target_job *self, struct failure *failure)
{
    struct capture *capture = self->capture;
    struct jvm *jvm = self->jvm;
    struct traits traits = traits_of(jvm, capture);
    uint64_t offsets[MAX_SITES];

    jvm_prepare_probes(jvm, offsets);
    self->uprobes = kernel_attach(capture->kernel, jvm->process.pid, jvm->library_handle, offsets,
                                  jvm->site_count, failure);
    /* Probes go by PID: they are in the right process if the one inspected is still there. */
    if (!jvm_is_running(jvm))
        return fail(failure, REFUSED_ERROR, "it has exited");
    if (!self->uprobes)
        return false;
    self->resolver = live_resolver_new(jvm, capture->profile, capture->cgroup_of);
    if (!kernel_enable_slot(capture->kernel, self->index, jvm->process.pid, failure))
        return false;
    self->attached_ns = kernel_now_ns(capture->kernel);
    self->safepoints_at_attach = jvm_safepoint_count(jvm);
    self->assembly = assembly_new(&traits, &self->resolver->resolver, stamp_and_publish, self);
    jvm->about.time_ns = self->attached_ns + capture->wall_offset_ns;
    publish(capture->publisher, &jvm->about, true);
    debug("PID %d: %zu probes", jvm->process.pid, jvm->site_count);
    return true;
}

static void refuse(struct target_job *self, const struct failure *failure)
{
    struct record refusal = jvm_refusal(self->jvm, failure);

    self->refusal = record_copy(&refusal, NULL);
    self->was_alive = jvm_is_running(self->jvm);
}

static void hand_on_losses(struct target_job *self)
{
    if (lost_anything(&self->assembly->lost))
        backlog_count_losses(self->backlog, &self->assembly->lost, false);
    self->assembly->lost = (struct lost){0};
}

/* Returns whether the backlog is empty. */
static bool assemble_backlog(struct target_job *self)
{
    const struct kernel *kernel = self->capture->kernel;
    int64_t start_ns = kernel_now_ns(kernel);
    struct raw *raw;

    threads_start_round(self->jvm->threads, start_ns);
    while ((raw = backlog_pop(self->backlog))) {
        if (raw->kind == RAW_NAME)
            threads_learn(self->jvm->threads, raw->name);
        assemble(self->assembly, raw);
        free(raw);
        hand_on_losses(self);
        if (kernel_now_ns(kernel) - start_ns > TURN_NS)
            return false;
    }
    return true;
}

static bool probes_are_silent(const struct target_job *self)
{
    return self->safepoints_at_attach != UNKNOWN &&
           jvm_safepoint_count(self->jvm) - self->safepoints_at_attach >= SILENT_SAFEPOINTS &&
           !__atomic_load_n(&self->slot->begun, __ATOMIC_SEQ_CST);
}

static enum job_result report(struct target_job *self, enum news news)
{
    self->news = news;
    return JOB_REPORTS;
}

static enum job_result finish(struct target_job *self)
{
    if (self->assembly) {
        assembly_finish(self->assembly);
        debug("PID %d: %" PRId64 " of %" PRId64
              " ns of thread time had to be made up, at most %" PRId64 " at once",
              self->jvm->process.pid, self->assembly->made_up_ns, self->assembly->thread_ns,
              self->assembly->most_made_up_ns);
        assembly_free(self->assembly);
    }
    uprobes_detach(self->uprobes);
    if (self->resolver)
        live_resolver_free(self->resolver);
    jvm_free(self->jvm);
    return report(self, HAS_FINISHED);
}

static bool take_request(struct target_job *self, enum request request)
{
    return atomic_fetch_and(&self->requests, ~(unsigned)request) & request;
}

static enum job_result take_turn(struct target_job *self)
{
    struct failure failure;

    if (!self->assembly) {
        if (attach(self, &failure))
            return report(self, IS_TRACED);
        refuse(self, &failure);
        return finish(self);
    }
    /* Read first: nothing is added to the backlog after it is asked for. */
    bool finishing = self->requests & FINISH;
    bool caught_up = assemble_backlog(self);

    if (finishing)
        return caught_up ? finish(self) : JOB_GOES_ON;
    if (take_request(self, CHECK_PROCESS))
        return report(self, jvm_is_running(self->jvm) ? IS_TRACED : MUST_LEAVE);
    if (take_request(self, CHECK_PROBES) && !self->refusal && probes_are_silent(self)) {
        fail(&failure, REFUSED_SILENT_PROBES,
             "it passes safepoints but the probes do not fire, as when overlayfs has copied its "
             "libjvm.so up; restart the JVM");
        refuse(self, &failure);
        return report(self, MUST_LEAVE);
    }
    return caught_up ? JOB_RESTS : JOB_GOES_ON;
}

enum job_result target_job_run(struct job *job)
{
    struct target_job *self = (struct target_job *)job;
    enum job_result result = take_turn(self);

    publisher_flush(self->capture->publisher);
    return result;
}
