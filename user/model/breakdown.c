#include "model/breakdown.h"

#include <string.h>

#include "base/units.h"

/* The VM thread polls for arrivals, and backs off for up to a millisecond between looks. */
#define NOTICE_NS (1500 * US)
#define ARMING_NS_PER_THREAD US
/* A thread may leave the CPU a little after the VM thread has counted it in. */
#define ARRIVAL_SLACK_NS (200 * US)
/* What it normally costs to hand work to a sleeping thread and get it back. */
#define HANDOVER_NS (500 * US)

int64_t active_ns(const int64_t *ns)
{
    int64_t sum = 0;

    for (int state = 0; state < SCHED_SLEEP; state++)
        sum += ns[state];
    return sum;
}

struct workforce workforce_of(facts_list threads)
{
    struct workforce force = {0};
    uint64_t cpus_used = 0;

    LIST_EACH (thread, threads) {
        if (!thread->is_worker || !thread->awaited[SCHED_ON_CPU])
            continue;
        force.workers++;
        force.cpus = most(force.cpus, thread->cpus_allowed);
        cpus_used |= thread->cpus_used;
    }
    /* Each may be pinned to a CPU of its own. */
    force.cpus = most(force.cpus, __builtin_popcountll(cpus_used));
    return force;
}

static void charge(struct breakdown *breakdown, enum part part, int64_t ns, size_t thread)
{
    breakdown->ns[part] += ns;
    if (ns > breakdown->suspect_ns[part]) {
        breakdown->suspect_ns[part] = ns;
        breakdown->suspect[part] = thread;
    }
}

static void charge_behind_own(struct breakdown *breakdown, int64_t ns, size_t thread)
{
    breakdown->ns[PART_CPU_WAIT] += ns;
    breakdown->behind_own_ns += ns;
    if (!breakdown->suspect_ns[PART_CPU_WAIT])
        breakdown->suspect[PART_CPU_WAIT] = thread;
}

/* The waits that mean the same whoever suffers them, less what `overlap` has been charged. */
static void charge_waits(struct breakdown *breakdown, const int64_t *ns, const int64_t *overlap,
                         size_t thread)
{
    static const struct {
        enum sched_state state;
        enum part part;
    } waits[] = {{SCHED_QUEUED_RIVAL, PART_CPU_WAIT},
                 {SCHED_THROTTLED, PART_THROTTLED},
                 {SCHED_BLOCKED, PART_BLOCKED},
                 {SCHED_STOPPED, PART_STOPPED}};

    for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++) {
        enum sched_state state = waits[i].state;

        charge(breakdown, waits[i].part, most(ns[state] - (overlap ? overlap[state] : 0), 0),
               thread);
    }
}

static int64_t sum_of_parts(const struct breakdown *breakdown)
{
    int64_t sum = 0;

    for (int part = 0; part < PARTS; part++)
        sum += breakdown->ns[part];
    return sum;
}

/* Shares out as much of `waited_ns` as the weights can explain, and returns the rest. */
static int64_t share_out(struct breakdown *breakdown, int64_t waited_ns,
                         const struct breakdown *weights)
{
    int64_t total = sum_of_parts(weights), weighed = 0, given = 0;
    int64_t explained = least(waited_ns, total);

    for (enum part part = 0; part < PARTS; part++) {
        weighed += weights->ns[part];
        /* Rounding the running total keeps the sum exact. */
        int64_t share = scaled(explained, weighed, total) - given;

        given += share;
        charge(breakdown, part, share, weights->suspect[part]);
    }
    breakdown->behind_own_ns += scaled(explained, weights->behind_own_ns, total);
    return waited_ns - explained;
}

static bool arrived_in_time(const struct thread_facts *thread, int64_t reached_ns)
{
    return thread->role != ROLE_VM && thread->role != ROLE_GC && thread->lateness != NOT_LATE &&
           thread->arrived_ns >= LATE_NS &&
           (thread->lateness == SURELY_LATE || thread->arrived_ns <= reached_ns + ARRIVAL_SLACK_NS);
}

/* The last to arrive, except that a sure one beats a doubtful one who came just after. */
static size_t find_straggler(facts_list threads, int64_t reached_ns)
{
    size_t last = 0;
    int64_t last_ns = 0;

    for (size_t i = 1; i < threads.count; i++) {
        const struct thread_facts *thread = &threads.items[i];
        int64_t rank_ns = least(thread->arrived_ns, reached_ns) +
                          (thread->lateness == SURELY_LATE ? 2 * NOTICE_NS : 0);

        if (arrived_in_time(thread, reached_ns) && rank_ns > last_ns) {
            last = i;
            last_ns = rank_ns;
        }
    }
    return last;
}

/* Concurrent GC threads must yield too. One that held things up went quiet when it had. */
static size_t find_late_collector(facts_list threads, int64_t reached_ns)
{
    for (size_t i = 1; reached_ns >= LATE_NS && i < threads.count; i++) {
        const struct thread_facts *thread = &threads.items[i];
        int64_t busy_ns = active_ns(thread->reaching);

        if (thread->role == ROLE_GC && busy_ns + NOTICE_NS >= reached_ns && busy_ns >= LATE_NS &&
            thread->whole[SCHED_ON_CPU] - thread->reaching[SCHED_ON_CPU] < ARRIVAL_SLACK_NS)
            return i;
    }
    return 0;
}

static void break_down_reaching(struct breakdown *breakdown, facts_list threads,
                                int64_t threads_total)
{
    int64_t vm[SCHED_STATES];

    memcpy(vm, threads.items[0].reaching, sizeof(vm));
    int64_t reached_ns = active_ns(vm) + vm[SCHED_SLEEP];
    size_t late = find_straggler(threads, reached_ns);
    size_t collector = find_late_collector(threads, reached_ns);

    /* It has told all to stop and one still has not, so its own wait for a CPU has cost nothing. */
    if (late && threads.items[late].is_still_awaited) {
        vm[SCHED_SLEEP] += vm[SCHED_QUEUED_RIVAL];
        vm[SCHED_QUEUED_RIVAL] = 0;
    }
    int64_t rest =
        vm[SCHED_ON_CPU] + vm[SCHED_QUEUED_OWN] + vm[SCHED_QUEUED_IDLE] + vm[SCHED_SLEEP];

    charge_waits(breakdown, vm, NULL, 0);
    if (collector && (!late || threads.items[late].lateness != SURELY_LATE ||
                      threads.items[late].arrived_ns + NOTICE_NS < reached_ns))
        late = breakdown->late_collector = collector;
    if (late) {
        const int64_t *ns = threads.items[late].reaching;
        struct breakdown weights = {0};

        charge(&weights, late == collector ? PART_WORK : PART_STRAGGLER, ns[SCHED_ON_CPU], late);
        charge_waits(&weights, ns, vm, late);
        charge_behind_own(&weights, most(ns[SCHED_QUEUED_OWN] - vm[SCHED_ON_CPU], 0), late);
        rest = share_out(breakdown, rest, &weights);
    }
    int64_t protocol = least(rest, NOTICE_NS + most(threads_total, 0) * ARMING_NS_PER_THREAD);
    int64_t queued = least(rest - protocol, vm[SCHED_QUEUED_OWN]);

    charge(breakdown, PART_WORK, protocol, 0);
    charge_behind_own(breakdown, queued, 0);
    charge(breakdown, PART_OTHER, rest - protocol - queued, 0);
}

/* GC threads' time behind the JVM's own threads, and how much of it was lost. */
struct queueing {
    int64_t behind_own_ns, lost_ns;
};

/* What kept a worker from running, beyond what `other` suffered too. */
static struct breakdown hindrances(facts_list threads, size_t worker, const int64_t *other,
                                   struct queueing queueing)
{
    const int64_t *ns = threads.items[worker].awaited;
    int64_t queued_ns = most(ns[SCHED_QUEUED_OWN] - (other ? other[SCHED_QUEUED_OWN] : 0), 0);
    struct breakdown waits = {0};

    charge_waits(&waits, ns, other, worker);
    charge_behind_own(&waits, scaled(queued_ns, queueing.lost_ns, queueing.behind_own_ns), worker);
    return waits;
}

/* The two workers that were held up longest, or 0. */
static void find_hindered(facts_list threads, struct queueing queueing, size_t hindered[2])
{
    int64_t longest_ns[2] = {0};

    for (size_t i = 1; i < threads.count; i++) {
        if (!threads.items[i].is_worker)
            continue;
        struct breakdown waits = hindrances(threads, i, NULL, queueing);
        int64_t ns = sum_of_parts(&waits);

        if (ns > longest_ns[0]) {
            hindered[1] = hindered[0];
            longest_ns[1] = longest_ns[0];
            hindered[0] = i;
            longest_ns[0] = ns;
        } else if (ns > longest_ns[1]) {
            hindered[1] = i;
            longest_ns[1] = ns;
        }
    }
}

/*
 * A worker queued behind another worker loses nothing. One queued behind a compiler thread or
 * native code does, but by no more than the CPU time that those took.
 */
static struct queueing queueing_of(facts_list threads)
{
    int64_t behind_own = 0, taken_by_others = 0;

    for (size_t i = 1; i < threads.count; i++) {
        if (threads.items[i].role == ROLE_GC)
            behind_own += threads.items[i].awaited[SCHED_QUEUED_OWN];
        else
            taken_by_others += threads.items[i].awaited[SCHED_ON_CPU];
    }
    return (struct queueing){behind_own, least(behind_own, taken_by_others)};
}

/* A worker that spins while none works, and one is held up, is waiting for that one. */
static struct breakdown weigh_workers(facts_list threads)
{
    struct breakdown weights = {0};
    struct queueing queueing = queueing_of(threads);
    size_t hindered[2] = {0};

    find_hindered(threads, queueing, hindered);
    for (size_t i = 1; i < threads.count; i++) {
        const struct thread_facts *thread = &threads.items[i];
        int64_t on_cpu_ns = thread->awaited[SCHED_ON_CPU], waiting_ns = 0;
        int64_t idle_ns = scaled(on_cpu_ns, thread->idle_samples, thread->operation_samples);
        size_t awaited = hindered[0] == i ? hindered[1] : hindered[0];

        if (thread->role != ROLE_GC)
            continue;
        if (awaited && thread->is_worker) {
            struct breakdown waits = hindrances(threads, awaited, thread->awaited, queueing);

            waiting_ns = scaled(on_cpu_ns, thread->waiting_samples, thread->operation_samples);
            waiting_ns -= share_out(&weights, waiting_ns, &waits);
        }
        weights.idle_ns += idle_ns;
        weights.waiting_idle_ns += waiting_ns;
        charge(&weights, PART_WORK, on_cpu_ns - waiting_ns, i);
        charge_waits(&weights, thread->awaited, NULL, i);
    }
    weights.ns[PART_WORK] += queueing.behind_own_ns - queueing.lost_ns;
    charge_behind_own(&weights, queueing.lost_ns, 0);
    return weights;
}

static void break_down_operation(struct breakdown *breakdown, facts_list threads)
{
    struct breakdown weights = weigh_workers(threads);
    int64_t vm[SCHED_STATES];

    for (int state = 0; state < SCHED_STATES; state++)
        vm[state] = threads.items[0].whole[state] - threads.items[0].reaching[state];
    breakdown->idle_ns = weights.idle_ns;
    breakdown->waiting_idle_ns = weights.waiting_idle_ns;
    charge(breakdown, PART_WORK, vm[SCHED_ON_CPU], 0);
    charge_waits(breakdown, vm, NULL, 0);
    int64_t rest = share_out(breakdown, vm[SCHED_SLEEP] + vm[SCHED_QUEUED_OWN], &weights);
    int64_t queued = least(rest, vm[SCHED_QUEUED_OWN]);

    rest += vm[SCHED_QUEUED_IDLE] - queued;
    charge_behind_own(breakdown, queued, 0);
    charge(breakdown, PART_WORK, least(rest, HANDOVER_NS), 0);
    charge(breakdown, PART_OTHER, most(rest - HANDOVER_NS, 0), 0);
}

/* Workers wake side by side, so only the slowest counts. */
static int64_t waking_ns(facts_list threads)
{
    int64_t slowest_ns = 0;

    for (size_t i = 1; i < threads.count; i++)
        if (threads.items[i].is_worker)
            slowest_ns = most(slowest_ns, threads.items[i].waking_ns);
    return threads.items[0].waking_ns + slowest_ns;
}

struct breakdown break_down(facts_list threads, int64_t threads_total)
{
    struct breakdown breakdown = {0};

    break_down_reaching(&breakdown, threads, threads_total);
    break_down_operation(&breakdown, threads);
    breakdown.waking_ns = least(waking_ns(threads), breakdown.ns[PART_OTHER]);
    for (enum part part = 0; part < PARTS; part++)
        if (breakdown.ns[part] > breakdown.ns[breakdown.largest])
            breakdown.largest = part;
    /* Blame the late thread. The VM thread may be even shorter of CPU, but it is only waiting. */
    if ((breakdown.largest == PART_THROTTLED || breakdown.largest == PART_CPU_WAIT) &&
        breakdown.ns[PART_STRAGGLER] >= ENOUGH_TO_STOP_NS)
        breakdown.suspect[breakdown.largest] = breakdown.suspect[PART_STRAGGLER];
    return breakdown;
}
