#include "model/totals.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/units.h"
#include "base/utf8.h"
#include "model/advice_by_cause.h"
#include "model/copy.h"
#include "model/distribution.h"
#include "model/purpose.h"
#include "model/ranking.h"

#define MAX_NAMES 128 /* of operations, collections or phases; a real JVM has fewer */
#define MAX_THREADS 4096
#define WORST_PAUSES 5
#define NAME_BYTES 256

struct thread_row {
    struct thread_total total;
    UT_hash_handle hh;
};

/* What only a summary shows. */
struct details {
    struct arena arena;
    struct percentiles percentiles;
    GROWING(struct collection_total) collections;
    GROWING(struct phase_total) phases;
    GROWING(struct total) handshakes, gc_causes, requesters;
    struct record *longest[CAUSES]; /* each supplies the numbers for its cause's advice */
    struct thread_row *threads;
    struct worst_pause worst[WORST_PAUSES];
    size_t worst_count;
};

struct totals *totals_new(void)
{
    struct totals *totals = must_alloc(sizeof(*totals));

    totals->details = must_alloc(sizeof(*totals->details));
    totals->samples = UNKNOWN;
    totals->max_threads = MAX_THREADS;
    findings_start(&totals->findings);
    return totals;
}

void totals_close(struct totals *totals)
{
    struct details *details = totals->details;

    if (!details)
        return;
    HASH_CLEAR(hh, details->threads);
    for (int cause = 0; cause < CAUSES; cause++)
        free(details->longest[cause]);
    percentiles_free(&details->percentiles);
    free(details->collections.items);
    free(details->phases.items);
    free(details->handshakes.items);
    free(details->gc_causes.items);
    free(details->requesters.items);
    findings_close(&totals->findings);
    time_lost_close(&totals->outside);
    arena_free(&details->arena);
    free(details);
    totals->details = NULL;
}

void totals_free(struct totals *totals)
{
    totals_close(totals);
    free(totals->operations.items);
    arena_free(&totals->names);
    free(totals);
}

/*
 * Every kind of row starts with its name. Returns `count` for a name that is not there yet. Names
 * past the first MAX_NAMES share one row, "other".
 */
static size_t find_row(const void *rows, size_t count, size_t row_bytes, const char **name)
{
    *name = *name && **name ? *name : "unknown";
    for (size_t i = 0; i < count; i++)
        if (i == MAX_NAMES ||
            !strcmp(*(const char *const *)(const void *)((const char *)rows + i * row_bytes),
                    *name))
            return i;
    *name = count == MAX_NAMES ? "other" : *name;
    return count;
}

#define ROW(totals, list, wanted)                                                                  \
    __extension__({                                                                                \
        const char *name_ = wanted;                                                                \
        size_t at_ = find_row((list).items, (list).count, sizeof(*(list).items), &name_);          \
        if (at_ == (list).count)                                                                   \
            APPEND(list)->name = arena_copy(&(totals)->names, name_);                              \
        &(list).items[at_];                                                                        \
    })

static void add_to_total(struct total *total, int64_t ns)
{
    total->pauses++;
    add_known(&total->total_ns, ns);
    total->max_ns = most(total->max_ns, ns);
}

static void add_thread(struct totals *totals, const struct thread *thread)
{
    struct details *details = totals->details;
    struct thread_row *row;
    int64_t tid = thread->tid;

    HASH_FIND(hh, details->threads, &tid, sizeof(tid), row);
    if (!row && HASH_COUNT(details->threads) >= totals->max_threads) {
        tid = UNKNOWN;
        HASH_FIND(hh, details->threads, &tid, sizeof(tid), row);
    }
    if (!row) {
        row = arena_alloc(&details->arena, sizeof(*row));
        row->total.tid = tid;
        row->total.role = ROLE_OTHER;
        HASH_ADD(hh, details->threads, total.tid, sizeof(tid), row);
    }
    /* A thread may get its name after its first pause; renaming for ever must not cost memory. */
    if (tid != UNKNOWN && row->total.pauses < 2) {
        if (!same_text(row->total.name, thread->name))
            row->total.name = arena_text(&details->arena, thread->name, NAME_BYTES);
        row->total.role = thread->role;
    }
    row->total.pauses++;
    for (int state = 0; state < THREAD_STATES; state++)
        add_known(&row->total.ns[state], thread->ns[state]);
}

static void add_if_worst(struct details *details, struct worst_pause pause)
{
    size_t at = details->worst_count;

    if (at < WORST_PAUSES)
        details->worst_count++;
    for (; at > 0 && details->worst[at - 1].duration_ns < pause.duration_ns; at--)
        if (at < WORST_PAUSES)
            details->worst[at] = details->worst[at - 1];
    if (at < WORST_PAUSES)
        details->worst[at] = pause;
}

static void keep_as_longest(struct record **longest, struct record record)
{
    record.pause.threads.count = record.pause.profile.count = 0;
    free(*longest);
    *longest = record_copy(&record, NULL);
}

static void add_work(struct totals *totals, const struct pause *pause)
{
    add_known(&totals->work_ns, pause->breakdown[PART_WORK]);
    add_known(&totals->samples, pause->samples);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        if (pause->work[activity] > 0)
            add_to_total(&totals->activities[activity], pause->work[activity]);
}

static void add_pause(struct totals *totals, const struct record *record)
{
    const struct pause *pause = &record->pause;
    struct details *details = totals->details;
    struct total *operation = ROW(totals, totals->operations, pause->operation);
    enum cause cause = pause_cause(pause);
    const char *requester = pause_requester_name(pause);

    histogram_add(&totals->pauses[pause_kind(pause)], pause->duration_ns);
    if (pause->ttsp_ns != UNKNOWN)
        histogram_add(&totals->reaching, pause->ttsp_ns);
    percentiles_add(&details->percentiles, pause->duration_ns);
    add_to_total(operation, pause->duration_ns);
    if (pause->duration_ns >= totals->causes[cause].max_ns)
        keep_as_longest(&details->longest[cause], *record);
    add_to_total(&totals->causes[cause], pause->duration_ns);
    if (pause->gc.count)
        add_to_total(ROW(totals, details->gc_causes, pause_gc_cause(pause)), pause->duration_ns);
    if (requester)
        add_to_total(ROW(totals, details->requesters, requester), pause->duration_ns);
    add_work(totals, pause);
    LIST_EACH (thread, pause->threads) {
        add_thread(totals, thread);
        add_known(&totals->cpu_ns[thread->role == UNKNOWN ? ROLE_OTHER : thread->role],
                  thread->ns[ON_CPU]);
    }
    add_if_worst(details, (struct worst_pause){pause->seq, record->time_ns, pause->duration_ns,
                                               operation->name, (int)cause});
}

/* A sum stays unknown until something known is added to it. */
static void add_optional(int64_t *sum, int64_t amount, bool first)
{
    if (first)
        *sum = UNKNOWN;
    add_known(sum, amount);
}

static void add_evacuation(struct evacuation *sum, const struct evacuation *more, bool is_first)
{
    const struct by_whom *moved = &more->moved;

    add_optional(&sum->collection_set_bytes, more->collection_set_bytes, is_first);
    add_optional(&sum->moved.workers.evacuated_bytes, moved->workers.evacuated_bytes, is_first);
    add_optional(&sum->moved.workers.abandoned_bytes, moved->workers.abandoned_bytes, is_first);
    add_optional(&sum->moved.mutators.evacuated_bytes, moved->mutators.evacuated_bytes, is_first);
    add_optional(&sum->moved.mutators.abandoned_bytes, moved->mutators.abandoned_bytes, is_first);
}

static void add_collection(struct totals *totals, const struct collection *collection)
{
    struct collection_total *row = ROW(totals, totals->details->collections, collection->name);

    add_evacuation(&row->evacuation, &collection->evacuation, !row->collections);
    add_optional(&row->concurrent_cpu_ns, collection->concurrent_cpu_ns, !row->collections++);
    add_known(&totals->concurrent_cpu_ns, collection->concurrent_cpu_ns);
    add_known(&row->duration_ns, collection->duration_ns);
    add_known(&row->sum_of_pauses_ns, collection->sum_of_pauses_ns);
    row->degenerated += same_text(collection->outcome, "degenerated");
    row->full += same_text(collection->outcome, "full");
    LIST_EACH (phase, collection->phases) {
        struct phase_total *total = ROW(totals, totals->details->phases, phase->name);

        add_known(&total->duration_ns, phase->duration_ns);
        add_optional(&total->worker_cpu_ns, phase->worker_cpu_ns, !total->count);
        add_optional(&total->mutator_cpu_ns, phase->mutator_cpu_ns, !total->count);
        total->count++;
    }
}

void totals_add(struct totals *totals, struct record *record, const struct jvm_info *jvm)
{
    int64_t stalled_before_ns = totals->outside.stalled_ns;

    time_lost_add(&totals->outside, record);
    findings_add(&totals->findings, record, jvm, totals->outside.stalled_ns - stalled_before_ns);
    switch (record->type) {
    case RECORD_PAUSE:
        add_pause(totals, record);
        break;
    case RECORD_COLLECTION:
        add_collection(totals, &record->collection);
        break;
    case RECORD_HANDSHAKE:
        add_to_total(ROW(totals, totals->details->handshakes, record->handshake.name),
                     record->handshake.duration_ns);
        break;
    case RECORD_LOST:
        add_known(&totals->lost_pauses, record->lost.pauses);
        add_known(&totals->lost_threads, record->lost.threads);
        break;
    case RECORD_HEADER:
    case RECORD_JVM:
    case RECORD_UNTRACEABLE:
    case RECORD_OPEN_PAUSE:
    case RECORD_STALL:
    case RECORD_OPEN_STALL:
    case RECORD_HOLDUP:
    case RECORD_SUMMARY:
        break;
    }
}

static int descending(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

static int by_total(const void *a, const void *b)
{
    const struct total *left = a, *right = b;
    int order = descending(left->total_ns, right->total_ns);

    return order ? order : strcmp(left->name, right->name);
}

static int64_t awake_ns(const struct thread_total *thread)
{
    bool works_in_pauses = thread->role == ROLE_VM || thread->role == ROLE_GC;
    int first_left_out = works_in_pauses ? SLEEP : BLOCKED;
    int64_t ns = 0;

    for (int state = 0; state < first_left_out; state++)
        add_known(&ns, thread->ns[state]);
    return ns;
}

static int by_awake_time(const void *a, const void *b)
{
    const struct thread_total *left = a, *right = b;
    int order = descending(awake_ns(left), awake_ns(right));

    return order ? order : descending(right->tid, left->tid);
}

/* Those that occurred, the largest first. */
static total_list ranked(const struct total *totals, const char *const *names, size_t count,
                         struct arena *arena)
{
    total_list list = {arena_alloc(arena, count * sizeof(*totals)), 0};

    for (size_t i = 0; i < count; i++) {
        list.items[list.count] = totals[i];
        list.items[list.count].name = names[i];
        list.count += totals[i].pauses > 0;
    }
    qsort(list.items, list.count, sizeof(*totals), by_total);
    return list;
}

static void summarise_threads(struct summary *summary, const struct totals *totals,
                              struct arena *arena)
{
    summary->by_thread.items =
        arena_alloc(arena, HASH_COUNT(totals->details->threads) * sizeof(struct thread_total));
    for (const struct thread_row *row = totals->details->threads; row; row = row->hh.next)
        summary->by_thread.items[summary->by_thread.count++] = row->total;
    qsort(summary->by_thread.items, summary->by_thread.count, sizeof(struct thread_total),
          by_awake_time);
}

static total_list sorted(const struct total *totals, size_t count, struct arena *arena)
{
    total_list list = {arena_alloc(arena, count * sizeof(*totals)), count};

    for (size_t i = 0; i < count; i++)
        list.items[i] = totals[i];
    qsort(list.items, count, sizeof(*totals), by_total);
    return list;
}

void totals_complete(struct totals *totals, struct summary *summary, const struct record *jvm,
                     struct arena *arena)
{
    const struct details *details = totals->details;

    summary->by_gc_cause = sorted(details->gc_causes.items, details->gc_causes.count, arena);
    summary->by_requester = sorted(details->requesters.items, details->requesters.count, arena);
    summary->heap = totals->findings.heap.sums;
    summary->heap.max_bytes = jvm->jvm.sizes.heap_max_bytes;
    findings_end(&totals->findings, summary, &jvm->jvm);
    rank_findings(&totals->findings, summary, jvm, arena);
}

struct summary totals_summarise(struct totals *totals, const struct record *jvm, int64_t traced_ns,
                                struct arena *arena)
{
    struct record *last_stall = time_lost_end_stall(&totals->outside);
    struct histogram all = {0};

    if (last_stall)
        totals_add(totals, last_stall, &jvm->jvm);
    free(last_stall);
    for (int kind = 0; kind < GC_KINDS; kind++)
        histogram_merge(&all, &totals->pauses[kind]);
    struct summary summary = {
        .traced_ns = traced_ns,
        .pauses = all.count,
        .total_ns = all.sum_ns,
        .p50_ns = percentile(&totals->details->percentiles, 50),
        .p99_ns = percentile(&totals->details->percentiles, 99),
        .max_ns = all.count ? totals->details->percentiles.max_ns : UNKNOWN,
        .work_ns = totals->work_ns,
        .samples = totals->samples,
        .by_work = ranked(totals->activities, activity_names, ACTIVITIES, arena),
        .by_operation = sorted(totals->operations.items, totals->operations.count, arena),
        .by_cause = ranked(totals->causes, cause_names, CAUSES, arena),
        .by_handshake =
            sorted(totals->details->handshakes.items, totals->details->handshakes.count, arena),
        .lost_pauses = totals->lost_pauses,
        .lost_threads = totals->lost_threads,
        .unfinished_pause_ns = UNKNOWN,
        .ended_by = UNKNOWN,
        .histogram = {arena_alloc(arena, BUCKETS * sizeof(struct bucket)), BUCKETS},
        .by_collection = {totals->details->collections.items, totals->details->collections.count},
        .by_phase = {totals->details->phases.items, totals->details->phases.count},
        .worst = {totals->details->worst, totals->details->worst_count},
    };

    for (size_t i = 0; i < BUCKETS; i++)
        summary.histogram.items[i] = (struct bucket){bucket_bounds_ns[i], all.counts[i]};
    time_lost_summarise(&totals->outside, &summary, arena);
    totals_complete(totals, &summary, jvm, arena);
    choose_advice(&summary, totals->details->longest, &totals->outside, &totals->findings, jvm,
                  arena);
    summarise_threads(&summary, totals, arena);
    return summary;
}

/* A summary adds what is open to the findings and the time lost, so it is given copies of those. */
struct record *totals_summarise_so_far(const struct totals *totals, const struct record *jvm,
                                       int64_t traced_ns, int64_t now_ns)
{
    struct totals copy = *totals;
    struct record record = {
        .type = RECORD_SUMMARY, .jvm_id = jvm->jvm_id, .pid = jvm->pid, .time_ns = now_ns};
    struct arena arena = {0};

    findings_unshare(&copy.findings);
    time_lost_unshare(&copy.outside);
    time_lost_age(&copy.outside, now_ns);
    record.summary = totals_summarise(&copy, jvm, traced_ns, &arena);
    struct record *summary = record_copy(&record, NULL);

    findings_close(&copy.findings);
    time_lost_close(&copy.outside);
    arena_free(&arena);
    return summary;
}
