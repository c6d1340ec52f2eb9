#include "assemble/open_pause.h"

#include <stdlib.h>
#include <string.h>

#include "assemble/holdups.h"
#include "assemble/pause.h"
#include "assemble/requester.h"
#include "model/copy.h"

static void date(struct record *record, const struct pause_event *event, int64_t open_ns,
                 int64_t now_ns)
{
    struct open_pause *open = &record->open_pause;
    bool has_age = event->unseen_ns >= 0 && event->unseen_ns <= open_ns;

    record->time_ns = now_ns;
    open->traced_ns = now_ns - open_ns;
    open->so_far.start_ns = has_age ? open_ns - event->unseen_ns : UNKNOWN;
    open->age_ns = has_age ? now_ns - open->so_far.start_ns : UNKNOWN;
}

struct record bare_open_pause(const struct pause_event *event, int64_t open_ns, int64_t now_ns)
{
    struct record record = {.type = RECORD_OPEN_PAUSE};
    struct pause *pause = &record.open_pause.so_far;

    record.open_pause = (struct open_pause){
        .so_far = {.seq = (int64_t)event->seq,
                   .duration_ns = UNKNOWN,
                   .samples = UNKNOWN,
                   .requester = no_requester,
                   .cpu = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NULL},
                   .verdict = {.cause = CAUSE_UNKNOWN,
                               .finding = UNKNOWN,
                               .share = UNKNOWN,
                               .culprit = no_culprit}},
        .phase = event->clock.reached_ns == NOT_YET ? UNKNOWN : PHASE_OPERATION,
        .ended_by = UNKNOWN};
    memset(pause->breakdown, UNKNOWN, sizeof(pause->breakdown));
    memset(pause->work, UNKNOWN, sizeof(pause->work));
    date(&record, event, open_ns, now_ns);
    return record;
}

/* Of a pause that gets no `pause` record, so that no holdup claims its time. */
static void keep_from_holdups(struct assembly *assembly, int64_t open_ns, int64_t end_ns)
{
    struct pause pause = {.start_ns = open_ns, .duration_ns = end_ns - open_ns};

    pause.breakdown[PART_CPU_WAIT] = pause.breakdown[PART_BLOCKED] = pause.duration_ns;
    note_pause(assembly->holdups, &pause);
}

void assemble_open_pause(struct assembly *assembly, const struct raw_pause *raw,
                         enum pause_phase phase, int ended_by)
{
    int64_t open_ns = (int64_t)raw->event->vm.head.pause_ns;
    struct record record = {.type = RECORD_OPEN_PAUSE,
                            .open_pause = {.phase = (int)phase, .ended_by = ended_by}};
    struct pause *pause = &record.open_pause.so_far;
    struct pause_parts parts = {.pause = pause, .raw = raw, .is_open = true};
    const struct operation_entry *operation = measure_pause(assembly, &parts);

    if (ended_by != UNKNOWN) /* or else its `pause` record counts them */
        count_losses(&assembly->lost, &raw->lost);
    if (!operation)
        pause->operation = NULL;
    explain_pause(assembly, &parts, add_requester(assembly, &parts, operation));
    date(&record, raw->event, open_ns, open_ns + pause->duration_ns);
    free(assembly->open_pause);
    assembly->open_pause = record_copy(&record, NULL);
    emit(assembly, record, true);
    arena_reset(&assembly->arena);
}

bool end_open_pause(struct assembly *assembly, int64_t open_ns, int64_t end_ns,
                    enum pause_ending ended_by)
{
    struct record *record = assembly->open_pause;

    if (ended_by == ENDED_BY_RELEASE)
        keep_from_holdups(assembly, open_ns, end_ns);
    if (!record || record->time_ns - record->open_pause.traced_ns != open_ns)
        return false;
    struct open_pause *open = &record->open_pause;
    int64_t since_ns = most(end_ns - record->time_ns, 0);

    if (open->ended_by != UNKNOWN)
        return true;
    record->time_ns += since_ns;
    open->traced_ns += since_ns;
    open->age_ns += open->age_ns == UNKNOWN ? 0 : since_ns;
    open->ended_by = (int)ended_by;
    emit(assembly, *record, true);
    return true;
}

void assemble_adopted_pause(struct assembly *assembly, const struct raw_pause *raw)
{
    int64_t open_ns = (int64_t)raw->event->vm.head.pause_ns;

    if (!end_open_pause(assembly, open_ns, open_ns + (int64_t)raw->event->clock.released_ns,
                        ENDED_BY_RELEASE))
        assemble_open_pause(assembly, raw, PHASE_OPERATION, ENDED_BY_RELEASE);
}
