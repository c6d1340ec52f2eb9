#include "capture/vigil.h"

#include "assemble/open_pause.h"

#define FIRST_LOOK_NS (100 * MS) /* at an adopted pause: time for some samples */
#define JOB_PATIENCE_NS SECOND

static int64_t open_ns_of(const struct target *target)
{
    int64_t open_ns = (int64_t)__atomic_load_n(&target->work.slot->open_ns, __ATOMIC_ACQUIRE);

    return open_ns == target->work.void_pause_ns ? 0 : open_ns;
}

static int64_t age_of(const struct target *target, int64_t open_ns, int64_t now_ns)
{
    return most(now_ns - open_ns, 0) + most(target->work.slot->pause.unseen_ns, 0);
}

int64_t vigil_age_ns(const struct target *target, int64_t now_ns)
{
    int64_t open_ns = open_ns_of(target);

    return open_ns && target->stage == TRACING ? age_of(target, open_ns, now_ns) : 0;
}

static void ask_for_look(struct target *target, int64_t open_ns, int64_t left_ns)
{
    struct backlog *backlog = target->work.backlog;
    struct raw *raw = gather_so_far(&target->gathering, open_ns, backlog_room_for_details(backlog));

    raw->look.left_ns = left_ns;
    backlog_push(backlog, raw);
    target->has_new_work = true;
}

static void publish_bare(struct target *target, int64_t open_ns, int64_t now_ns, int ended_by)
{
    const struct capture *capture = target->work.capture;
    struct record record = bare_open_pause(&target->work.slot->pause, open_ns, now_ns);

    record.jvm_id = target->about->jvm_id;
    record.pid = target->about->pid;
    record.time_ns += capture->wall_offset_ns;
    record.open_pause.ended_by = ended_by;
    publish(capture->publisher, &record, true);
    publisher_flush(capture->publisher);
}

void vigil_attend(struct target *target, int64_t now_ns)
{
    struct vigil *vigil = &target->vigil;
    int64_t open_ns = open_ns_of(target);

    if (!open_ns)
        return;
    if (open_ns != vigil->open_ns)
        *vigil = (struct vigil){.open_ns = open_ns,
                                .due_ns = open_ns +
                                          (target->work.slot->pause.seq ? SECOND : FIRST_LOOK_NS)};
    if (vigil->asked_ns > target->work.looked_ns &&
        job_hung_ns(&target->work.job) >= JOB_PATIENCE_NS) {
        publish_bare(target, open_ns, now_ns, UNKNOWN);
        vigil->asked_ns = 0;
    }
    if (now_ns < vigil->due_ns)
        return;
    /* Counted from when it was due, or each look's lateness would be doubled too. */
    int64_t age_ns = age_of(target, open_ns, most(vigil->due_ns, now_ns - SECOND));

    vigil->due_ns = open_ns + next_report_age_ns(age_ns) - age_of(target, open_ns, open_ns);
    vigil->asked_ns = now_ns;
    vigil->was_old = true;
    ask_for_look(target, open_ns, 0);
}

void vigil_end(struct target *target)
{
    int64_t open_ns = (int64_t)__atomic_load_n(&target->work.slot->open_ns, __ATOMIC_ACQUIRE);

    if (open_ns)
        ask_for_look(target, open_ns, target->left_ns);
}

void vigil_give_up(struct target *target)
{
    int64_t open_ns = open_ns_of(target);

    if (open_ns && open_ns == target->vigil.open_ns && target->vigil.was_old)
        publish_bare(target, open_ns, target->left_ns, ENDED_BY_TRACE);
}
