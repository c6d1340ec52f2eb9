#include "capture/target.h"

#include <stdlib.h>
#include <string.h>

#include "assemble/collections.h"
#include "assemble/pause.h"
#include "base/units.h"
#include "kernel/uprobes.h"

#define THREADS_SEARCHED                                                                           \
    512 /* the JVM's own come first; later ones are found in their first pause */
#define MAX_EVIDENCE 1024
#define MAX_PENDING_THREADS 32768
#define CHECK_NS (250 * MS)
#define SILENT_SAFEPOINTS 2
#define STORM_PAUSES 50 /* between two checks */
#define TINY_PAUSE_NS (SAMPLE_PERIOD_NS / 2)

struct worker_search {
    struct target *target;
    int threads;
};

static bool sample_if_worker(pid_t tid, void *context)
{
    struct worker_search *search = context;
    char comm[COMM_SIZE];

    if (process_thread_comm(&search->target->jvm->process, tid, comm) && is_pause_worker(comm))
        samplers_add(&search->target->samplers, tid, 0);
    return ++search->threads < THREADS_SEARCHED;
}

static bool attach_probes(struct target *target, struct failure *failure)
{
    const struct jvm *jvm = target->jvm;
    uint64_t offsets[MAX_SITES];

    for (size_t i = 0; i < jvm->site_count; i++) {
        uint64_t address = jvm->layout.sites[i].address - jvm->bias;
        const struct region *region = libjvm_region(jvm->library, address);

        offsets[i] = address - region->address + region->offset;
    }
    target->uprobes = kernel_attach(target->tracer->kernel, jvm->process.pid, jvm->library->fd,
                                    offsets, jvm->site_count, failure);
    /* Probes go by PID: they are in the right process if the one inspected is still there. */
    if (!process_is_alive(&jvm->process))
        return fail(failure, REFUSED_ERROR, "it has exited");
    return target->uprobes;
}

struct target *target_attach(struct tracer *tracer, struct jvm *jvm, int index,
                             struct failure *failure)
{
    struct target *target = must_alloc(sizeof(*target));
    bool attached;

    *target = (struct target){.tracer = tracer,
                              .jvm = jvm,
                              .index = index,
                              .slot = kernel_prepare_slot(tracer->kernel, index, &jvm->layout),
                              .samplers.program =
                                  tracer->sampling ? kernel_sampler_program(tracer->kernel) : -1,
                              .totals = totals_new(),
                              .cycles = cycles_new()};
    attached = attach_probes(target, failure);
    if (attached)
        process_each_thread(&jvm->process, sample_if_worker, &(struct worker_search){target, 0});
    if (!attached || !kernel_enable_slot(tracer->kernel, index, jvm->process.pid, failure)) {
        target->jvm = NULL;
        target_free(target);
        return NULL;
    }
    target->attached_ns = target->checked_ns = kernel_now_ns(tracer->kernel);
    target->safepoints_at_attach = jvm_safepoint_count(jvm);
    jvm->about.time_ns = target->attached_ns + tracer->wall_offset_ns;
    debug("PID %d: %zu probes, %zu samplers", jvm->process.pid, jvm->site_count,
          target->samplers.all.count);
    return target;
}

struct record target_record(const struct target *target, enum record_type type, int64_t at_ns)
{
    return (struct record){.type = type,
                           .jvm_id = target->jvm->about.jvm_id,
                           .pid = target->jvm->about.pid,
                           .time_ns = at_ns + target->tracer->wall_offset_ns};
}

void target_emit(struct target *target, const struct record *record, bool shown)
{
    totals_add(target->totals, record);
    target->tracer->emit(target->tracer, record, shown);
}

/* False for an event that came too late for its pause. */
static bool turn_to_pause(struct pending *pending, uint64_t pause_ns)
{
    if (pause_ns > pending->pause_ns) {
        pending->pause_ns = pause_ns;
        pending->threads.count = pending->evidence.count = pending->segments.count = 0;
    }
    return pause_ns == pending->pause_ns;
}

static void handle_pause(struct target *target, const void *bytes, size_t length)
{
    struct pause_event event;

    /* Only the collections that it has are sent. */
    memset(mempcpy(&event, bytes, length), 0, sizeof(event) - length);
    target->unreported.threads += event.threads_lost;
    target->unreported.timeline_events += event.segments_lost;
    target->pauses_since_check++;
    target->pause_ns_since_check += (int64_t)event.clock.released_ns;
    record_pause(target, &event);
}

void target_handle(struct target *target, const struct event_head *event, size_t bytes)
{
    struct pending *pending = &target->pending;
    const void *body = event;

    target->slot->bytes_read += bytes;
    arena_reset(&target->tracer->arena);
    threads_start_round(target->jvm->threads, target->tracer->now_ns);
    if (event->type == EVENT_MARK)
        record_mark(target, body);
    else if (!turn_to_pause(pending, event->pause_ns))
        return;
    else if (event->type == EVENT_THREAD && pending->threads.count < MAX_PENDING_THREADS)
        *APPEND(pending->threads) = *(const struct thread_event *)body;
    else if (event->type == EVENT_EVIDENCE && pending->evidence.count < MAX_EVIDENCE)
        *APPEND(pending->evidence) = *(const struct evidence_event *)body;
    else if (event->type == EVENT_SEGMENT && pending->segments.count < MAX_TIMELINE_EVENTS)
        *APPEND(pending->segments) = *(const struct segment_event *)body;
    else if (event->type == EVENT_PAUSE && bytes <= sizeof(struct pause_event))
        handle_pause(target, body, bytes);
}

static int64_t news(const __u64 *counter, uint64_t *seen)
{
    uint64_t before = *seen;

    *seen = __atomic_load_n(counter, __ATOMIC_RELAXED);
    return (int64_t)(*seen - before);
}

static void report_losses(struct target *target)
{
    struct record record = target_record(target, RECORD_LOST, target->tracer->now_ns);
    struct lost *lost = &record.lost;

    *lost = target->unreported;
    lost->pauses = news(&target->slot->lost_pauses, &target->lost_pauses_seen);
    lost->gc_events += news(&target->slot->lost_marks, &target->lost_marks_seen);
    target->unreported = (struct lost){0};
    if (lost->pauses || lost->gc_events) {
        cycles_forget(target->cycles);
        lost->gc_events += (int64_t)target->alloc_failures.count;
        target->alloc_failures.count = 0;
    }
    if (lost->pauses || lost->threads || lost->timeline_events || lost->gc_events)
        target_emit(target, &record, true);
}

static bool probes_are_silent(const struct target *target)
{
    if (target->slot->begun || target->safepoints_at_attach == UNKNOWN)
        return false;
    int64_t safepoints = jvm_safepoint_count(target->jvm) - target->safepoints_at_attach;

    return safepoints >= SILENT_SAFEPOINTS &&
           !__atomic_load_n(&target->slot->begun, __ATOMIC_SEQ_CST);
}

bool target_check(struct target *target, struct failure *failure)
{
    int64_t now_ns = target->tracer->now_ns;

    report_losses(target);
    if (now_ns - target->checked_ns < CHECK_NS)
        return true;
    samplers_rest(&target->samplers,
                  target->pauses_since_check >= STORM_PAUSES &&
                      target->pause_ns_since_check < target->pauses_since_check * TINY_PAUSE_NS,
                  kernel_now_ns(target->tracer->kernel));
    target->checked_ns = now_ns;
    target->pauses_since_check = target->pause_ns_since_check = 0;
    return !probes_are_silent(target) ||
           fail(failure, REFUSED_SILENT_PROBES,
                "it passes safepoints but the probes do not fire, as when overlayfs has copied its "
                "libjvm.so up; restart the JVM");
}

void target_stop(struct target *target)
{
    kernel_disable_slot(target->tracer->kernel, target->jvm->process.pid);
}

void target_summarise(struct target *target)
{
    int64_t now_ns = kernel_now_ns(target->tracer->kernel);
    struct record record = target_record(target, RECORD_SUMMARY, now_ns);
    int64_t open_ns = (int64_t)target->slot->open_ns;

    record_unfinished_stalls(target);
    report_losses(target);
    record.summary = totals_summarise(target->totals, &target->jvm->about,
                                      now_ns - target->attached_ns, &target->tracer->arena);
    record.summary.unfinished_pause_ns = open_ns ? now_ns - open_ns : UNKNOWN;
    target_emit(target, &record, true);
}

void target_free(struct target *target)
{
    uprobes_detach(target->uprobes);
    samplers_free(&target->samplers);
    kernel_clear_slot(target->tracer->kernel, target->index);
    free(target->pending.threads.items);
    free(target->pending.evidence.items);
    free(target->pending.segments.items);
    free(target->alloc_failures.items);
    totals_free(target->totals);
    cycles_free(target->cycles);
    jvm_free(target->jvm);
    free(target);
}
