#include "capture/target.h"

#include <stdlib.h>

#include "base/threading.h"
#include "capture/vigil.h"
#include "kernel/open_pauses.h"
#include "model/copy.h"

#define CHECK_NS (250 * MS)
#define LAST_EVENTS_NS SECOND
#define ATTACH_PATIENCE_NS (3 * SECOND)
#define LOSSES_WAIT_NS (500 * MS)

#define READ(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

static void request(struct target *target, enum request request)
{
    target->work.requests |= request;
    job_schedule(&target->work.job);
}

static void notice_kernel_losses(struct target *target)
{
    uint64_t pauses = READ(target->work.slot->lost_pauses),
             marks = READ(target->work.slot->lost_marks);
    struct lost lost = {.pauses = (int64_t)(pauses - target->lost_pauses),
                        .gc_events = (int64_t)(marks - target->lost_marks)};

    target->lost_pauses = pauses;
    target->lost_marks = marks;
    if (lost_anything(&lost))
        backlog_count_losses(target->work.backlog, &lost, true);
}

static void publish_losses(struct target *target, int64_t now_ns)
{
    const struct capture *capture = target->work.capture;
    struct record record = {.type = RECORD_LOST,
                            .jvm_id = target->about->jvm_id,
                            .pid = target->about->pid,
                            .time_ns = now_ns + capture->wall_offset_ns,
                            .lost = backlog_take_losses(target->work.backlog)};

    target->losses_seen_ns = 0;
    if (!lost_anything(&record.lost))
        return;
    publish(capture->publisher, &record, true);
    publisher_flush(capture->publisher);
}

/* After the pauses that came before them, unless those are long in being assembled. */
static void report_losses(struct target *target, int64_t now_ns)
{
    if (!backlog_has_losses(target->work.backlog) || !target->work.attached_ns)
        return;
    if (!target->losses_seen_ns)
        target->losses_seen_ns = now_ns;
    if (backlog_is_empty(target->work.backlog) || now_ns - target->losses_seen_ns >= LOSSES_WAIT_NS)
        publish_losses(target, now_ns);
}

static void conclude(struct target *target, bool summarises)
{
    struct capture *capture = target->work.capture;

    kernel_abandon_pause(capture->kernel, target->work.index,
                         (int64_t)READ(target->work.slot->open_ns));
    target->stage = GONE;
    if (!summarises)
        return;
    target->ending.ended_by =
        !target->is_abandoned && target->work.has_exited ? ENDED_BY_EXIT : ENDED_BY_TRACE;
    publish_losses(target, kernel_now_ns(capture->kernel));
    target->summary = publish_summary(capture->publisher, target->about->jvm_id, &target->ending);
}

static void hear_news(struct job *job)
{
    struct target *target = (struct target *)job;

    if (target->work.news == HAS_FINISHED) {
        conclude(target, !target->work.refusal);
        return;
    }
    if (target->stage == ATTACHING)
        target->stage = TRACING;
    if (target->work.news == MUST_LEAVE || target->must_leave)
        target_leave(target);
    else if (!(target->work.requests & CHECK_PROCESS))
        target->is_confirmed = true;
    job_schedule(job);
}

struct target *target_new(struct capture *capture, struct jvm *jvm, int index)
{
    struct target *target = must_alloc(sizeof(*target));

    target->work =
        (struct target_job){.job = {.perform = target_job_run, .report = hear_news, .urgent = true},
                            .capture = capture,
                            .index = index,
                            .slot = kernel_prepare_slot(capture->kernel, index, &jvm->layout),
                            .backlog = backlog_new(),
                            .jvm = jvm};
    target->about = record_copy(&jvm->about, NULL);
    target->created_ns = target->checked_ns = kernel_now_ns(capture->kernel);
    job_schedule(&target->work.job);
    return target;
}

void target_take(struct target *target, const struct event_head *event, size_t bytes)
{
    struct backlog *backlog = target->work.backlog;
    bool is_pause = event->type == EVENT_PAUSE;

    /* An earlier event is from the slot's last JVM. */
    if ((int64_t)event->pause_ns < target->created_ns || target->stage >= FINISHING)
        return;
    target->work.slot->bytes_read += bytes;
    struct raw *raw =
        gather(&target->gathering, event, bytes, is_pause ? backlog_room_for_details(backlog) : 0);

    if (!raw)
        return;
    target->has_holdups |= raw->kind == RAW_HOLDUP;
    backlog_push(backlog, raw);
    target->has_new_work = true;
}

void target_prepare_beat(struct target *target)
{
    const struct jvm_slot *slot = target->work.slot;

    /* In this order: a pause is closed before it is sent. */
    target->beat_open_ns = (int64_t)READ(slot->open_ns);
    if (!target->beat_open_ns && READ(slot->ending))
        target->beat_open_ns = (int64_t)READ(slot->vm.event.head.pause_ns);
}

static void push_beat(struct target *target, int64_t now_ns)
{
    if (!target->has_holdups && !target->work.wants_beats)
        return;
    backlog_push(target->work.backlog, gather_beat((struct beat){now_ns, target->beat_open_ns}));
    target->has_holdups = false;
    target->has_new_work = true;
}

void target_beat(struct target *target, int64_t now_ns)
{
    uint64_t begun = READ(target->work.slot->begun);

    if (target->stage != TRACING)
        return;
    push_beat(target, now_ns);
    if (target->work.lacks_names)
        request(target, CHECK_NAMES);
    if (begun == target->begun_at_beat && !target->beat_open_ns)
        request(target, CHECK_BLOCKAGE);
    target->begun_at_beat = begun;
}

static void check(struct target *target, int64_t now_ns)
{
    target->checked_ns = now_ns;
    if (!READ(target->work.slot->begun))
        request(target, CHECK_PROBES);
}

int64_t target_pause_age_ns(const struct target *target, int64_t now_ns)
{
    int64_t open_ns = (int64_t)READ(target->work.slot->open_ns);

    return open_ns ? most(now_ns - open_ns, 0) : UNKNOWN;
}

/* The ring looks empty, too, while another CPU has not committed an event that lies before ours. */
static bool has_all_events(const struct target *target)
{
    const struct jvm_slot *slot = target->work.slot;

    return !READ(slot->ending) && slot->bytes_read >= READ(slot->bytes_sent);
}

static void stop_reading_slot(struct target *target, int64_t now_ns)
{
    const struct capture *capture = target->work.capture;
    const struct jvm_slot *slot = target->work.slot;

    notice_kernel_losses(target);
    target->ending =
        (struct ending){.time_ns = now_ns + capture->wall_offset_ns,
                        .traced_ns = now_ns - target->work.attached_ns,
                        .unfinished_pause_ns = target_pause_age_ns(target, now_ns),
                        .pauses = (int64_t)(READ(slot->sent_pauses) + target->lost_pauses)};
    target->work.left_ns = target->left_ns;
    target->stage = FINISHING;
}

static void watch_for_hang(struct target *target, int64_t now_ns)
{
    const struct capture *capture = target->work.capture;
    struct record refusal = *target->about;

    if (target->reported_hang || job_hung_ns(&target->work.job) < ATTACH_PATIENCE_NS)
        return;
    target->reported_hang = true;
    refusal.type = RECORD_UNTRACEABLE;
    refusal.time_ns = now_ns + capture->wall_offset_ns;
    refusal.jvm.reason = REFUSED_ERROR;
    refusal.jvm.message = JVM_HANGS;
    publish(capture->publisher, &refusal, true);
    publisher_flush(capture->publisher);
}

void target_attend(struct target *target, int64_t now_ns)
{
    if (target->stage == GONE)
        return;
    if (target->stage == ATTACHING)
        watch_for_hang(target, now_ns);
    if (target->stage < FINISHING)
        notice_kernel_losses(target);
    report_losses(target, now_ns);
    if (target->stage == TRACING && now_ns - target->checked_ns >= CHECK_NS)
        check(target, now_ns);
    if (target->stage == TRACING)
        vigil_attend(target, now_ns);
    /* The kernel averages pressure over CPUs, which hides some unless it is read often. */
    if (target->stage == TRACING && target->work.is_under_pressure)
        request(target, READ_PRESSURE);
    if (target->stage == TRACING && target->work.seems_blocked)
        request(target, CHECK_BLOCKAGE);
    if (target->stage == LEAVING &&
        (has_all_events(target) || now_ns - target->left_ns >= LAST_EVENTS_NS)) {
        vigil_end(target);
        stop_reading_slot(target, target->left_ns);
        request(target, FINISH);
    } else if (target->has_new_work) {
        job_schedule(&target->work.job);
    }
    target->has_new_work = false;
}

void target_verify(struct target *target)
{
    if (target->stage <= TRACING)
        request(target, CHECK_PROCESS);
}

void target_leave(struct target *target)
{
    struct kernel *kernel = target->work.capture->kernel;

    target->must_leave = true;
    if (target->stage != TRACING)
        return;
    kernel_disable_slot(kernel, target->work.index, (pid_t)target->about->pid);
    target->stage = LEAVING;
    target->left_ns = kernel_now_ns(kernel);
}

void target_abandon(struct target *target)
{
    struct kernel *kernel = target->work.capture->kernel;

    job_cancel(&target->work.job);
    leave_thread_behind();
    target->is_abandoned = true;
    if (target->stage < FINISHING) {
        kernel_disable_slot(kernel, target->work.index, (pid_t)target->about->pid);
        target->left_ns = kernel_now_ns(kernel);
        stop_reading_slot(target, target->left_ns);
    }
    vigil_give_up(target);
    backlog_drop_all(target->work.backlog);
    conclude(target, true);
}

void target_free(struct target *target)
{
    free(target->summary);
    if (target->is_abandoned)
        return;
    gathering_free(&target->gathering);
    backlog_free(target->work.backlog);
    free(target->work.refusal);
    free(target->about);
    free(target);
}
