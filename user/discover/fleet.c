#include "discover/fleet.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "discover/mappings.h"
#include "kernel/hold.h"

#define MAX_CANDIDATES 4096
#define INSPECTION_BUDGET_NS (20 * MS) /* then the ring is drained again */
#define SLOWEST_LOOK_NS (500 * MS)
#define REVIEW_NS SECOND
#define RESCAN_NS (700 * MS)
/* A library that the loader is still mapping can look broken. */
#define ATTEMPTS 2

/* A process that has libjvm, but is not traced yet. */
struct candidate {
    pid_t pid;
    struct jvm *jvm; /* NULL until the first look */
    int64_t seen_ns, due_ns;
    int failures;
};

struct refused {
    pid_t pid;
    uint64_t start_ticks;
    enum refusal reason;
};

struct fleet {
    struct sink sink; /* hears of every refusal, the session's own too */
    struct session *session;
    struct fleet_options options;
    struct mappings *mappings;
    GROWING(struct candidate) candidates;
    GROWING(struct refused) refused;
    size_t turn;
    int64_t reviewed_ns, scanned_ns;
    bool needs_scan;
};

static struct refused *find_refused(const struct fleet *fleet, pid_t pid)
{
    LIST_EACH (refused, fleet->refused)
        if (refused->pid == pid && refused->start_ticks == start_ticks_of(pid))
            return refused;
    return NULL;
}

static struct candidate *add_candidate(struct fleet *fleet, pid_t pid)
{
    struct candidate *candidate = NULL;

    LIST_EACH (known, fleet->candidates)
        if (known->pid == pid)
            candidate = known;
    if (candidate) { /* it may be another process by now, or have run exec */
        jvm_free(candidate->jvm);
    } else if (fleet->candidates.count < MAX_CANDIDATES) {
        candidate = APPEND(fleet->candidates);
    } else {
        fleet->needs_scan = true;
        return NULL;
    }
    *candidate = (struct candidate){.pid = pid, .seen_ns = clock_ns(CLOCK_MONOTONIC)};
    return candidate;
}

static bool is_news(struct fleet *fleet, pid_t pid)
{
    return !session_traces(fleet->session, pid) && !find_refused(fleet, pid) &&
           (!fleet->options.hold || descends_from(pid, getpid()));
}

static void on_mapping(void *fleet, pid_t pid)
{
    if (is_news(fleet, pid))
        add_candidate(fleet, pid);
}

static bool scan_process(pid_t pid, void *context)
{
    struct fleet *fleet = context;

    LIST_EACH (candidate, fleet->candidates)
        if (candidate->pid == pid)
            return true;
    if (is_news(fleet, pid) && may_be_jvm(pid))
        add_candidate(fleet, pid);
    return true;
}

static void refuse(struct fleet *fleet, struct jvm *jvm, const struct failure *failure)
{
    struct refused *refused = find_refused(fleet, jvm->process.pid);
    struct record record = jvm_refusal(jvm, failure);

    if (refused)
        refused->reason = failure->reason;
    else if (is_own_jvm(jvm))
        session_put(fleet->session, &record);
}

/* Returns whether there is no more to do about it. */
static bool look_at(struct fleet *fleet, struct candidate *candidate, bool started)
{
    struct failure failure;

    if (!candidate->jvm && !(candidate->jvm = jvm_open(candidate->pid, &failure)))
        return true;
    struct jvm *jvm = candidate->jvm;
    enum jvm_status status = jvm_inspect(jvm, &fleet->options.jvm, started, &failure);

    if (status == JVM_STARTING)
        return false;
    if (status == JVM_REFUSED && failure.reason == REFUSED_ERROR && !started &&
        ++candidate->failures < ATTEMPTS) {
        jvm_free(jvm);
        candidate->jvm = NULL;
        return false;
    }
    if (status == JVM_NOT_FOUND || !is_own_jvm(jvm) ||
        !is_selected(&fleet->options.selection, &jvm->about.jvm))
        return true;
    if (status == JVM_READY && session_adopt(fleet->session, jvm, &failure))
        candidate->jvm = NULL;
    else
        refuse(fleet, jvm, &failure);
    return true;
}

static void drop_candidate(struct fleet *fleet, struct candidate *candidate)
{
    jvm_free(candidate->jvm);
    *candidate = fleet->candidates.items[--fleet->candidates.count];
}

static void on_held(void *context, pid_t pid)
{
    struct fleet *fleet = context;
    struct candidate *candidate = is_news(fleet, pid) ? add_candidate(fleet, pid) : NULL;

    if (candidate && look_at(fleet, candidate, true))
        drop_candidate(fleet, candidate);
}

/* In turn, so that slow candidates keep no other waiting for good. Returns whether all were seen.
 */
static bool look_at_candidates(struct fleet *fleet, int64_t now_ns)
{
    for (size_t left = fleet->candidates.count; left; left--) {
        if (clock_ns(CLOCK_MONOTONIC) - now_ns > INSPECTION_BUDGET_NS)
            return false;
        fleet->turn =
            (fleet->turn && fleet->turn <= fleet->candidates.count ? fleet->turn
                                                                   : fleet->candidates.count) -
            1;
        struct candidate *candidate = &fleet->candidates.items[fleet->turn];

        if (candidate->due_ns > now_ns)
            continue;
        candidate->due_ns =
            now_ns + most(least((now_ns - candidate->seen_ns) / 8, SLOWEST_LOOK_NS), 20 * MS);
        if (look_at(fleet, candidate, false))
            drop_candidate(fleet, candidate);
    }
    return true;
}

/* Forgets those that have gone, and gives one that found no room another chance. */
static void review_refused(struct fleet *fleet)
{
    int room = session_room(fleet->session);

    for (size_t i = fleet->refused.count; i--;) {
        struct refused *refused = &fleet->refused.items[i];

        if (!refused->start_ticks || refused->start_ticks != start_ticks_of(refused->pid))
            *refused = fleet->refused.items[--fleet->refused.count];
        else if (refused->reason == REFUSED_LIMIT && room-- > 0)
            add_candidate(fleet, refused->pid);
    }
}

static bool on_tick(void *context)
{
    struct fleet *fleet = context;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (fleet->options.hold)
        hold_serve(fleet->options.hold, on_held, fleet);
    if (!fleet->mappings || !mappings_read(fleet->mappings, on_mapping, fleet))
        fleet->needs_scan = true;
    if (fleet->needs_scan && now_ns - fleet->scanned_ns >= RESCAN_NS) {
        fleet->needs_scan = false;
        fleet->scanned_ns = now_ns;
        each_process(scan_process, fleet);
    }
    if (now_ns - fleet->reviewed_ns >= REVIEW_NS) {
        fleet->reviewed_ns = now_ns;
        review_refused(fleet);
    }
    return look_at_candidates(fleet, clock_ns(CLOCK_MONOTONIC));
}

static void note_record(struct sink *sink, const struct record *record)
{
    struct fleet *fleet = (struct fleet *)sink;
    pid_t pid = (pid_t)record->pid;
    struct refused *refused = record->type == RECORD_JVM ? find_refused(fleet, pid) : NULL;

    if (refused)
        *refused = fleet->refused.items[--fleet->refused.count];
    if (record->type == RECORD_UNTRACEABLE)
        *APPEND(fleet->refused) =
            (struct refused){pid, start_ticks_of(pid), (enum refusal)record->jvm.reason};
}

static bool close_fleet(struct sink *sink)
{
    struct fleet *fleet = (struct fleet *)sink;

    LIST_EACH (candidate, fleet->candidates)
        jvm_free(candidate->jvm);
    mappings_close(fleet->mappings);
    free(fleet->candidates.items);
    free(fleet->refused.items);
    free(fleet);
    return true;
}

struct fleet *fleet_new(struct session *session, const struct fleet_options *options)
{
    struct fleet *fleet = must_alloc(sizeof(*fleet));

    /* The watch begins before the one scan, so no JVM falls between them. */
    *fleet = (struct fleet){.sink = {note_record, sink_has_no_buffer, close_fleet},
                            .session = session,
                            .options = *options,
                            .mappings = mappings_open(),
                            .needs_scan = !options->hold};
    if (!fleet->mappings)
        complain("the kernel does not tell of new JVMs, so /proc is searched for them; see "
                 "`gcbpf doctor`");
    session_add_sink(session, &fleet->sink, true);
    session_on_tick(session, on_tick, fleet);
    return fleet;
}

void fleet_count_refused(const struct fleet *fleet, int64_t counts[REFUSALS])
{
    LIST_EACH (refused, fleet->refused)
        counts[refused->reason]++;
}
