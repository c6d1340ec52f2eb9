#include "capture/target_job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "assemble/assemble.h"
#include "assemble/open_pause.h"
#include "base/utf8.h"
#include "capture/latecomer.h"
#include "capture/thread_pointers.h"
#include "jvm/safepoint.h"
#include "jvm/sites.h"
#include "kernel/uprobes.h"
#include "model/copy.h"
#include "model/place.h"

#define TURN_NS (10 * MS) /* then the other JVMs have theirs */
#define SILENT_SAFEPOINTS 2

static struct culprit *culprit_in(struct record *record)
{
    if (record->type == RECORD_HOLDUP)
        return &record->holdup.blame.culprit;
    if (record->type == RECORD_OPEN_PAUSE)
        return &record->open_pause.so_far.verdict.culprit;
    return record->type == RECORD_PAUSE ? &record->pause.verdict.culprit : NULL;
}

static void stamp_and_publish(void *context, struct record *record, bool shown)
{
    struct target_job *self = context;
    struct culprit *culprit = culprit_in(record);

    if (culprit && culprit->cgroup)
        self->capture->locator->name_culprit(culprit, &self->assembly->arena);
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
                            .page_bytes = getpagesize(),
                            .exact = jvm->exact,
                            .stores_operation = jvm->layout.operation,
                            .threads_carry_gc_id = jvm->layout.thread_gc_id,
                            .tells_java_threads = jvm->layout.thread_from_pthread,
                            .tells_failures = jvm->tells_failures,
                            .tells_collections =
                                has_hook(jvm, HOOK_GC_START) || has_hook(jvm, HOOK_USDT_GC_BEGIN),
                            .has_steal = kernel_tells_steal(capture->kernel),
                            .is_virtual = kernel_is_virtual(capture->kernel),
                            .timeline = capture->timeline,
                            .sampling = capture->sampling,
                            .profile = capture->profile};

    snprintf(traits.comm, sizeof(traits.comm), "%s", jvm->process.comm);
    snprintf(traits.collector, sizeof(traits.collector), "%s",
             or_else(jvm->about.jvm.collector, ""));
    return traits;
}

static void try_adoption(struct target_job *self)
{
    if (self->awaits_adoption)
        self->awaits_adoption =
            adopt_if_long(&self->onlooker, self->missed_safepoint, self->attached_ns);
}

static void check_blockage(struct target_job *self)
{
    self->seems_blocked = look_for_blockage(&self->blockage, &self->onlooker);
}

static void catch_up_with_jvm(struct target_job *self)
{
    self->missed_safepoint = find_what_was_missed(&self->onlooker);
    self->awaits_adoption = self->missed_safepoint != UNKNOWN;
    try_adoption(self);
    check_blockage(self);
}

/* The kubelet links a container's log only after it has started. */
static void check_names(struct target_job *self)
{
    struct jvm *jvm = self->jvm;
    struct jvm_info *info = &jvm->about.jvm;

    if (self->capture->locator->name_place(&info->place, info->cgroup, &jvm->arena)) {
        struct record update = jvm->about;

        update.jvm.is_update = true;
        publish(self->capture->publisher, &update, true);
    }
    self->lacks_names = place_lacks_names(&info->place);
}

static bool attach(struct target_job *self, struct failure *failure)
{
    struct capture *capture = self->capture;
    struct jvm *jvm = self->jvm;
    self->why_no_threads = measure_thread_pointers(capture->kernel, jvm, self->slot);
    struct traits traits = traits_of(jvm, capture);
    uint64_t offsets[MAX_SITES];

    jvm_prepare_probes(jvm, offsets);
    self->uprobes = kernel_attach(capture->kernel, jvm->process.pid, jvm->library_handle, offsets,
                                  jvm->site_count, jvm->probe_descriptors, failure);
    jvm->probe_descriptors = 0;
    /* Probes go by PID: they are in the right process if the one inspected is still there. */
    if (!jvm_is_running(jvm))
        return fail(failure, REFUSED_ERROR, "it has exited");
    if (!self->uprobes)
        return false;
    self->resolver = live_resolver_new(jvm, capture->profile, capture->locator);
    if (!kernel_enable_slot(capture->kernel, self->index, jvm->process.pid, jvm->process.directory,
                            failure))
        return false;
    self->attached_ns = traits.attached_ns = kernel_now_ns(capture->kernel);
    self->safepoints_at_attach = jvm_safepoint_count(jvm);
    self->assembly = assembly_new(&traits, &self->resolver->resolver, stamp_and_publish, self);
    self->assembly->studied_ns = least(capture->min_ns, capture->kept_ns);
    self->onlooker = (struct onlooker){capture->kernel, jvm, self->slot, self->assembly};
    jvm->about.time_ns = self->attached_ns + capture->wall_offset_ns;
    publish(capture->publisher, &jvm->about, true);
    self->lacks_names = place_lacks_names(&jvm->about.jvm.place);
    debug("PID %d: %zu probes", jvm->process.pid, jvm->site_count);
    if (self->why_no_threads && threads_key_offset(jvm->threads))
        complain("PID %d: %s", jvm->process.pid, self->why_no_threads);
    if (capture->detail && !jvm->has_handshakes)
        complain("PID %d: --detail cannot show all handshakes; that needs JDK 11 or later, with "
                 "symbols",
                 jvm->process.pid);
    catch_up_with_jvm(self);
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

static void read_pressure(struct target_job *self)
{
    if (!self->gauges.are_open) {
        self->is_under_pressure = false;
        return;
    }
    struct pressure pressure = gauges_read(&self->gauges, kernel_now_ns(self->capture->kernel));

    note_pressure(self->assembly->holdups, pressure);
    self->is_under_pressure =
        most(pressure.cpu_ns, pressure.memory_ns) >=
        scaled(pressure.until_ns - pressure.from_ns, PRESSURE_PERCENT / 2, 100);
}

/* An ordinary exit ends in a safepoint too, which lasts for as long as the memory takes to free. */
static void take_last_look(struct target_job *self, const struct raw_look *look)
{
    int64_t killed_ns = (int64_t)self->slot->watch.killed_ns;
    /* A process can outlive its JVM, which then stays in that safepoint. */
    bool was_over = look->open_ns == self->void_pause_ns && self->looked_ns < killed_ns;
    bool has_died = !jvm_is_running(self->jvm);
    bool was_killed = has_died && killed_ns > look->open_ns && !was_over;
    int64_t end_ns = was_killed ? killed_ns : look->left_ns;
    bool is_notable = end_ns - look->open_ns >= NOTABLE_OPEN_NS || !self->slot->pause.seq;

    if (!has_died && is_notable && look_at_pause(&self->onlooker, look, end_ns, ENDED_BY_TRACE))
        return;
    if (!end_open_pause(self->assembly, look->open_ns, end_ns,
                        has_died ? ENDED_BY_EXIT : ENDED_BY_TRACE) &&
        was_killed && is_notable)
        look_at_pause(&self->onlooker, look, end_ns, ENDED_BY_EXIT);
}

static void take_look(struct target_job *self, const struct raw_look *look)
{
    if (look->left_ns)
        take_last_look(self, look);
    else if ((!self->slot->pause.seq &&
              drop_if_over(&self->onlooker, self->missed_safepoint, look->open_ns)) ||
             !look_at_pause(&self->onlooker, look, 0, UNKNOWN))
        self->void_pause_ns = look->open_ns;
    self->looked_ns = kernel_now_ns(self->capture->kernel);
}

/* The part of an item that needs I/O or the clock, which assembly may not use. */
static void do_io_for(struct target_job *self, const struct raw *raw)
{
    if (raw->kind == RAW_NAME) {
        threads_learn(self->jvm->threads, raw->name);
    } else if (raw->kind == RAW_LOOK) {
        take_look(self, &raw->look);
    } else if (raw->kind == RAW_BEAT) {
        read_pressure(self);
    } else if (raw->kind == RAW_HOLDUP && raw->holdup->kind == NEW_HOME) {
        read_pressure(self);
        gauges_move(&self->gauges, raw->holdup, kernel_now_ns(self->capture->kernel));
    }
}

/* Returns whether the backlog is empty. */
static bool assemble_backlog(struct target_job *self)
{
    const struct kernel *kernel = self->capture->kernel;
    int64_t start_ns = kernel_now_ns(kernel);
    struct raw *raw;

    threads_start_round(self->jvm->threads, start_ns);
    while ((raw = backlog_pop(self->backlog))) {
        do_io_for(self, raw);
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
        enum pause_ending ending = jvm_is_running(self->jvm) ? ENDED_BY_TRACE : ENDED_BY_EXIT;

        self->has_exited = ending == ENDED_BY_EXIT;
        check_names(self);
        read_pressure(self);
        self->had_gauges = self->gauges.are_open;
        gauges_close(&self->gauges);
        end_blockage(&self->blockage, self->assembly, self->left_ns, (int)ending);
        assembly_finish(self->assembly, (struct beat){self->left_ns, (int64_t)self->slot->open_ns},
                        ending);
        hand_on_losses(self);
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
    if (take_request(self, CHECK_NAMES))
        check_names(self);
    if (take_request(self, READ_PRESSURE))
        read_pressure(self);
    if (caught_up)
        look_for_locked_z(&self->onlooker);
    if (caught_up && take_request(self, CHECK_BLOCKAGE))
        check_blockage(self);
    try_adoption(self);
    if (take_request(self, CHECK_PROCESS))
        return report(self, jvm_is_running(self->jvm) ? IS_TRACED : MUST_LEAVE);
    if (take_request(self, CHECK_PROBES) && !self->refusal && probes_are_silent(self)) {
        fail(&failure, REFUSED_SILENT_PROBES,
             "it has safepoints but the probes do not fire, which happens when overlayfs copies up "
             "its libjvm.so; restart the JVM");
        refuse(self, &failure);
        return report(self, MUST_LEAVE);
    }
    return caught_up ? JOB_RESTS : JOB_GOES_ON;
}

enum job_result target_job_run(struct job *job)
{
    struct target_job *self = (struct target_job *)job;
    enum job_result result = take_turn(self);

    if (self->news != HAS_FINISHED)
        self->wants_beats = self->gauges.are_open || assembly_wants_beats(self->assembly);
    publisher_flush(self->capture->publisher);
    return result;
}
