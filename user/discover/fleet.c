/*
 * Each process that may be a JVM is a member, found by a mapping notice, a hold or a search of
 * /proc. It is inspected until the session takes it, or it is refused or unwanted. A refused one is
 * kept, so that it is reported once, and tried again if it only lacked room.
 */
#include "discover/fleet.h"

#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#include "discover/inspection.h"
#include "discover/mappings.h"
#include "discover/search.h"
#include "kernel/hold.h"

#define MAX_UNTRACED 4096
#define SEARCHED_AT_ONCE 64
#define SOONEST_LOOK_NS (20 * MS)
#define SLOWEST_LOOK_NS (500 * MS)
#define REVIEW_NS SECOND
#define SECOND_CHANCE_NS (30 * SECOND) /* for one that found no room, if nothing leaves */
/* A library that the loader is still mapping can look broken. */
#define ATTEMPTS 2

/* A process that has libjvm, or may have. */
struct member {
    struct inspection inspection; /* must be first: job callbacks cast the job to the member */
    struct fleet *fleet;
    bool is_inspected; /* just now, so the inspection is not ours to touch */
    bool is_traced;
    bool may_have_changed; /* it has mapped libjvm again, by exec or as another process */
    bool was_held, gets_chance;
    int refusal;            /* what was reported of it, or UNKNOWN */
    uint64_t refused_ticks; /* its start, unless it is worth another try */
    int64_t seen_ns, due_ns;
    int failures;
    UT_hash_handle hh;
};

struct fleet {
    struct session_client client;
    struct session *session;
    struct fleet_options options;
    struct mappings *mappings;
    struct member *members; /* by PID */
    struct search *search;
    int inspected, hanging, traced;
    int64_t chanced_ns;
    bool has_new_room, stopped;
};

static struct member *find(const struct fleet *fleet, pid_t pid)
{
    struct member *member;

    HASH_FIND(hh, fleet->members, &pid, sizeof(pid), member);
    return member;
}

static void let_go(const struct fleet *fleet, pid_t pid)
{
    if (fleet->options.hold)
        hold_release(fleet->options.hold, pid);
}

static void forget(struct fleet *fleet, struct member *member)
{
    HASH_DEL(fleet->members, member);
    if (inspection_cancel(&member->inspection))
        free(member);
}

static void inspect(struct member *member, uint64_t known_start_ticks)
{
    if (member->is_inspected || member->fleet->stopped)
        return;
    if (member->may_have_changed) {
        inspection_clear(&member->inspection);
        member->seen_ns = clock_ns(CLOCK_MONOTONIC);
        member->failures = 0;
    }
    member->may_have_changed = false;
    member->is_inspected = true;
    member->fleet->inspected++;
    member->inspection.known_start_ticks = known_start_ticks;
    member->inspection.started = member->was_held;
    inspection_start(&member->inspection);
}

static void refuse(struct member *member, const struct record *refusal)
{
    struct fleet *fleet = member->fleet;

    if (member->refusal == UNKNOWN) {
        session_put(fleet->session, refusal);
        if (fleet->options.logs_refusals)
            complain_about(refusal);
    }
    member->refusal = refusal->jvm.reason;
}

static void refuse_for_good(struct member *member, const struct record *refusal)
{
    /* An earlier report that it hung was not final, so this refusal is reported too. */
    if (!member->refused_ticks && member->refusal != REFUSED_LIMIT)
        member->refusal = UNKNOWN;
    refuse(member, refusal);
    member->refused_ticks = member->inspection.start_ticks;
    member->due_ns = clock_ns(CLOCK_MONOTONIC) + REVIEW_NS;
    inspection_clear(&member->inspection);
    let_go(member->fleet, member->inspection.pid);
}

static void adopt(struct member *member)
{
    struct inspection *inspection = &member->inspection;
    struct failure failure;

    if (!session_adopt(member->fleet->session, inspection->jvm, &failure)) {
        struct record refusal = jvm_refusal(inspection->jvm, &failure);

        refuse_for_good(member, &refusal);
        return;
    }
    inspection->jvm = NULL;
    inspection_clear(inspection);
    member->is_traced = true;
    member->fleet->traced++;
    if (member->may_have_changed)
        session_verify(member->fleet->session, inspection->pid);
}

static void look_again_soon(struct member *member)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    member->due_ns =
        now_ns + most(least((now_ns - member->seen_ns) / 8, SLOWEST_LOOK_NS), SOONEST_LOOK_NS);
}

static bool deserves_another_try(struct member *member)
{
    const struct inspection *inspection = &member->inspection;

    if (inspection->outcome == LOOK_STARVED)
        return ++member->failures < STARVED_ATTEMPTS || !inspection->record;
    return inspection->failure.reason == REFUSED_ERROR && !inspection->started &&
           ++member->failures < ATTEMPTS;
}

static void act_on_outcome(struct member *member)
{
    struct inspection *inspection = &member->inspection;

    switch (inspection->outcome) {
    case LOOK_READY:
        adopt(member);
        break;
    case LOOK_STARTING:
        look_again_soon(member);
        break;
    case LOOK_UNNAMED:
        look_again_soon(member);
        let_go(member->fleet, inspection->pid);
        break;
    case LOOK_REFUSED:
    case LOOK_STARVED:
        if (deserves_another_try(member))
            look_again_soon(member);
        else
            refuse_for_good(member, inspection->record);
        break;
    case LOOK_SAME:
        member->due_ns = clock_ns(CLOCK_MONOTONIC) + REVIEW_NS;
        let_go(member->fleet, inspection->pid);
        break;
    case LOOK_NO_JVM:
    case LOOK_UNWANTED:
        let_go(member->fleet, inspection->pid);
        forget(member->fleet, member);
        break;
    }
}

static void search_on(void *context);

static void hear_inspection(struct job *job)
{
    struct member *member = (struct member *)job;
    const struct inspection *inspection = &member->inspection;
    struct fleet *fleet = member->fleet;
    bool was_overtaken = member->may_have_changed || member->was_held != inspection->started;

    member->is_inspected = false;
    fleet->inspected--;
    if (inspection->known_start_ticks && inspection->outcome != LOOK_SAME &&
        inspection->outcome != LOOK_STARVED) {
        member->refusal = UNKNOWN; /* that was of an earlier process */
        member->refused_ticks = 0;
    }
    if (was_overtaken && inspection->outcome != LOOK_READY)
        inspect(member, member->refused_ticks);
    else
        act_on_outcome(member);
    search_on(fleet);
}

/* NULL if there are too many. */
static struct member *add_member(struct fleet *fleet, pid_t pid)
{
    if (HASH_COUNT(fleet->members) >= (unsigned)fleet->traced + MAX_UNTRACED) {
        search_request(fleet->search);
        return NULL;
    }
    struct member *member = must_alloc(sizeof(*member));

    *member = (struct member){.inspection = {.job.report = hear_inspection,
                                             .pid = pid,
                                             .options = fleet->options.jvm,
                                             .searches = true,
                                             .selection = fleet->options.selection,
                                             .ancestor = fleet->options.hold ? getpid() : 0,
                                             .keeps = true},
                              .fleet = fleet,
                              .refusal = UNKNOWN,
                              .seen_ns = clock_ns(CLOCK_MONOTONIC)};
    HASH_ADD(hh, fleet->members, inspection.pid, sizeof(pid), member);
    return member;
}

static void look_into(struct member *member)
{
    if (member->is_traced) {
        member->may_have_changed = true;
        session_verify(member->fleet->session, member->inspection.pid);
    } else {
        inspect(member, member->refused_ticks);
    }
}

static void on_mapping(void *fleet, pid_t pid)
{
    struct member *member = find(fleet, pid);

    if (!member && !(member = add_member(fleet, pid)))
        return;
    member->may_have_changed = true;
    member->was_held = false;
    look_into(member);
}

static void on_held(void *fleet, pid_t pid)
{
    struct member *member = find(fleet, pid);

    if (!member && !(member = add_member(fleet, pid))) {
        let_go(fleet, pid);
        return;
    }
    member->was_held = true;
    look_into(member);
}

static void search_on(void *context)
{
    struct fleet *fleet = context;
    pid_t pid;

    /* Those that hang count too, and must not stop the search. */
    while (fleet->inspected < SEARCHED_AT_ONCE + fleet->hanging &&
           search_next(fleet->search, &pid)) {
        struct member *member = find(fleet, pid);

        if (member ? member->is_traced : (member = add_member(fleet, pid)) != NULL)
            look_into(member);
    }
}

static void watch_for_hang(struct member *member)
{
    struct record refusal;

    member->fleet->hanging += job_hung_ns(&member->inspection.job) > 0;
    if (inspection_hangs(&member->inspection, &refusal) &&
        is_selected(&member->fleet->options.selection, &refusal.jvm))
        refuse(member, &refusal);
}

static void attend_members(struct fleet *fleet, int64_t now_ns)
{
    int chances = 0;

    if (fleet->has_new_room || now_ns - fleet->chanced_ns >= SECOND_CHANCE_NS) {
        chances = session_room(fleet->session);
        fleet->has_new_room = false;
        fleet->chanced_ns = now_ns;
    }
    fleet->hanging = 0;
    for (struct member *member = fleet->members; member; member = member->hh.next) {
        if (member->is_traced)
            continue;
        if (member->refusal == REFUSED_LIMIT && chances-- > 0)
            member->gets_chance = true;
        if (member->is_inspected) {
            watch_for_hang(member);
        } else if (member->gets_chance || member->due_ns <= now_ns) {
            if (member->gets_chance)
                member->refused_ticks = 0;
            member->gets_chance = false;
            inspect(member, member->refused_ticks);
        }
    }
}

static void attend(struct session_client *client)
{
    struct fleet *fleet = (struct fleet *)client;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    /* In this order: a JVM maps its library before it is held. */
    if (!fleet->mappings ||
        !mappings_read(fleet->mappings, kernel_facts(session_kernel(fleet->session))->cpu_changes,
                       on_mapping, fleet))
        search_request(fleet->search);
    if (fleet->options.hold)
        hold_serve(fleet->options.hold, on_held, fleet);
    attend_members(fleet, now_ns);
    search_attend(fleet->search);
    search_on(fleet);
}

static void hear_traced(struct session_client *client, pid_t pid)
{
    struct fleet *fleet = (struct fleet *)client;
    struct member *member = find(fleet, pid);

    member->may_have_changed = false;
    member->refusal = UNKNOWN;
    member->refused_ticks = 0;
    let_go(fleet, pid);
}

static void hear_departure(struct session_client *client, const struct departure *departure)
{
    struct fleet *fleet = (struct fleet *)client;
    struct member *member = find(fleet, departure->pid);

    member->is_traced = false;
    fleet->traced--;
    fleet->has_new_room |= departure->was_traced;
    if (departure->refusal && (departure->was_alive || departure->was_traced))
        refuse_for_good(member, departure->refusal);
    else if (member->may_have_changed)
        inspect(member, 0);
    else
        forget(fleet, member);
}

struct fleet *fleet_new(struct session *session, const struct fleet_options *options)
{
    struct fleet *fleet = must_alloc(sizeof(*fleet));

    /* The watch begins before the one search, so no JVM falls between them. */
    *fleet = (struct fleet){.client = {hear_traced, hear_departure, attend},
                            .session = session,
                            .options = *options,
                            .mappings = mappings_open(),
                            .search = search_new(search_on, fleet)};
    if (!options->hold)
        search_request(fleet->search);
    if (!fleet->mappings)
        complain("the kernel does not report new JVMs, so /proc is searched for them; see "
                 "`gcbpf doctor`");
    session_set_client(session, &fleet->client);
    return fleet;
}

void fleet_count_refused(const struct fleet *fleet, int64_t counts[REFUSALS])
{
    for (const struct member *member = fleet->members; member; member = member->hh.next)
        if (member->refusal != UNKNOWN)
            counts[member->refusal]++;
}

void fleet_stop(struct fleet *fleet)
{
    struct member *member, *next;

    fleet->stopped = true;
    fleet->options.hold = NULL;
    search_free(fleet->search);
    fleet->search = NULL;
    HASH_ITER (hh, fleet->members, member, next)
        if (!member->is_traced)
            forget(fleet, member);
}

void fleet_free(struct fleet *fleet)
{
    while (fleet->members)
        forget(fleet, fleet->members); /* NOLINT(*.Malloc): uthash moves the head on */
    mappings_close(fleet->mappings);
    free(fleet);
}
