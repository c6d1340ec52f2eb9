#include "assemble/critical.h"

#include <stdlib.h>

#include "assemble/stall.h"
#include "base/utf8.h"
#include "model/spans.h"

#define MAX_WAITERS 4096

struct critical {
    GROWING(struct stall) waiters; /* in the order in which they began */
    struct arena names;
    int64_t collector_waits_ns; /* since when, or 0 */
    bool is_found_late;         /* that began before attach, or its event was lost */
    bool hides_waiters;         /* the collector's wait stands in for waits that cannot be seen */
    lost_spans collector_waited;
    int64_t holder_tid;
    char *holder_name;
    int64_t reported_age_ns;
};

struct critical *critical_new(void)
{
    struct critical *critical = must_alloc(sizeof(*critical));

    critical->holder_tid = UNKNOWN;
    return critical;
}

void critical_free(struct critical *critical)
{
    free(critical->waiters.items);
    free(critical->holder_name);
    arena_free(&critical->names);
    spans_free(&critical->collector_waited);
    free(critical);
}

bool critical_is_open(const struct critical *critical)
{
    return critical->waiters.count || critical->collector_waits_ns;
}

/* A holder that has left may wait to enter again, and must not be blamed for its own wait. */
static struct named_thread holder_of(const struct critical *critical, const struct stall *waiter)
{
    if (critical->holder_tid == waiter->tid)
        return no_thread;
    return (struct named_thread){critical->holder_tid, critical->holder_name};
}

void note_holder(struct assembly *assembly, const struct thread_identity *identity, int64_t holders)
{
    struct critical *critical = assembly->critical;
    /* Nothing will tell which of several the collector has waited for longest. */
    struct named_thread holder =
        named(assembly, critical->collector_waits_ns && holders > 1 ? NULL : identity);

    free(critical->holder_name);
    critical->holder_tid = holder.tid;
    critical->holder_name = must_copy(holder.thread);
}

static bool waited_before(const struct critical *critical, int64_t tid, int64_t at_ns)
{
    LIST_EACH (waiter, critical->waiters)
        if (waiter->tid == tid && waiter->start_ns <= at_ns)
            return true;
    return false;
}

void note_critical_wait(struct assembly *assembly, const struct mark_event *mark)
{
    struct critical *critical = assembly->critical;

    if (waited_before(critical, mark->head.tid, INT64_MAX))
        return;
    if (critical->waiters.count == MAX_WAITERS) {
        assembly->lost.gc_events++;
        return;
    }
    struct stall stall =
        stall_of(assembly, mark->head.tid, thread_of_mark(assembly, mark), STALL_JNI_CRITICAL);

    stall.start_ns = (int64_t)mark->head.pause_ns;
    stall.thread = arena_copy(&critical->names, stall.thread);
    *APPEND(critical->waiters) = stall;
}

void note_collectors_wait(struct assembly *assembly, int64_t from_ns, bool is_found_late)
{
    if (assembly->critical->collector_waits_ns)
        end_collectors_wait(assembly, assembly->critical->collector_waits_ns, from_ns);
    assembly->critical->is_found_late = is_found_late;
    /* ZGC's threads report their whole wait as it ends. */
    assembly->critical->hides_waiters =
        is_found_late && !same_text(assembly->traits.collector, "ZGC");
    assembly->critical->collector_waits_ns = from_ns;
    note_holder(assembly, NULL, 0);
}

static void close_wait(struct critical *critical)
{
    critical->waiters.count = 0;
    critical->collector_waits_ns = critical->reported_age_ns = 0;
    critical->is_found_late = critical->hides_waiters = false;
    arena_reset(&critical->names);
}

/*
 * A wait that was reported as open has its end shown, whatever --min is. `end_ns` may be UNKNOWN.
 */
static void emit_wait(struct assembly *assembly, struct stall stall, int64_t end_ns, bool is_lost)
{
    int64_t ns = end_ns == UNKNOWN ? UNKNOWN : most(end_ns - stall.start_ns, 0);

    stall.duration_ns = is_lost ? ns : 0;
    stall.ended_by = assembly->critical->reported_age_ns ? assembly->ending : UNKNOWN;
    stall.span_ns = is_lost ? UNKNOWN : ns;
    stall.holder = holder_of(assembly->critical, &stall);
    emit_ended_stall(assembly, &stall,
                     assembly->critical->reported_age_ns || ns >= assembly->traits.min_ns);
}

static struct stall collectors_stall(struct assembly *assembly)
{
    struct stall stall = stall_of(assembly, UNKNOWN, NULL, STALL_JNI_CRITICAL);

    stall.start_ns = assembly->critical->collector_waits_ns;
    return stall;
}

/* The collector's own wait loses no time, but stands in for waiters that cannot be seen. */
static void release_waiters(struct assembly *assembly, int64_t end_ns)
{
    struct critical *critical = assembly->critical;

    if (critical->collector_waits_ns && (critical->reported_age_ns || critical->hides_waiters))
        emit_wait(assembly, collectors_stall(assembly), end_ns, critical->hides_waiters);
    LIST_EACH (waiter, critical->waiters) {
        waiter->threads = (int64_t)critical->waiters.count;
        emit_wait(assembly, *waiter, end_ns, true);
    }
    close_wait(critical);
}

void end_collectors_wait(struct assembly *assembly, int64_t from_ns, int64_t until_ns)
{
    spans_add(&assembly->critical->collector_waited, from_ns, until_ns, until_ns - from_ns);
    release_waiters(assembly, until_ns);
}

void end_critical_waits(struct assembly *assembly, const struct pause *pause)
{
    struct critical *critical = assembly->critical;
    bool is_of_cycle = pause_kind(pause) == GC_OTHER;
    bool has_collected = pause_kind(pause) == GC_MINOR || pause_kind(pause) == GC_FULL;

    /* On JDK 17 and later, threads are on their way before the pause is reported. */
    if (critical->waiters.count ? critical->waiters.items[0].start_ns > pause->start_ns
                                : critical->collector_waits_ns > pause->start_ns)
        return;
    if (has_collected || waited_before(critical, pause->requester.tid, pause->start_ns)) {
        release_waiters(assembly, pause->start_ns);
        note_holder(assembly, NULL, 0);
    } else if (is_of_cycle && critical->collector_waits_ns && !critical->waiters.count) {
        end_collectors_wait(assembly, critical->collector_waits_ns, pause->start_ns);
    }
}

/* Of the thread that has waited longest, or else of the collector. */
static struct stall open_stall(struct assembly *assembly)
{
    const struct critical *critical = assembly->critical;
    struct stall stall = collectors_stall(assembly);

    if (critical->waiters.count && !critical->hides_waiters) {
        stall = critical->waiters.items[0];
        stall.threads = (int64_t)critical->waiters.count;
    }
    stall.holder = holder_of(critical, &stall);
    return stall;
}

void abandon_critical_waits(struct assembly *assembly, int64_t end_ns)
{
    /* ZGC reports a stall only at its end. */
    assembly->critical->hides_waiters |= assembly->critical->reported_age_ns > 0;
    release_waiters(assembly, end_ns);
}

void forget_critical_waits(struct assembly *assembly)
{
    assembly->lost.gc_events += (int64_t)assembly->critical->waiters.count;
    if (assembly->critical->reported_age_ns)
        emit_wait(assembly, open_stall(assembly), UNKNOWN, true);
    close_wait(assembly->critical);
    note_holder(assembly, NULL, 0);
}

void report_open_critical_wait(struct assembly *assembly, struct beat beat)
{
    struct critical *critical = assembly->critical;
    struct stall stall = open_stall(assembly);

    /* One that was found at attach is older than it seems. */
    int64_t due_ns = critical->is_found_late && !critical->reported_age_ns
                         ? NOTABLE_OPEN_NS
                         : next_report_age_ns(critical->reported_age_ns);

    stall.duration_ns = beat.now_ns - stall.start_ns;
    if (!critical_is_open(critical) || beat.open_ns || stall.duration_ns < due_ns)
        return;
    critical->reported_age_ns = stall.duration_ns;
    emit_open_stall(assembly, &stall, beat.now_ns);
}

bool blame_critical_section(struct assembly *assembly, struct stall *stall)
{
    const struct critical *critical = assembly->critical;
    int64_t until_ns = stall->start_ns + stall->duration_ns;
    int64_t held_ns = spans_within(&critical->collector_waited, stall->start_ns, until_ns);

    /* The pause that ends the collector's wait may be yet to come. */
    if (critical->collector_waits_ns)
        held_ns += most(until_ns - most(critical->collector_waits_ns, stall->start_ns), 0);
    if (stall->duration_ns <= 0 || held_ns <= stall->duration_ns / 2)
        return false;
    stall->kind = stall_kind_names[STALL_JNI_CRITICAL];
    stall->holder = holder_of(critical, stall);
    return true;
}
