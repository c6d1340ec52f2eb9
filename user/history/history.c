#include "history/history.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#include "base/utf8.h"
#include "history/excerpt.h"
#include "history/recent.h"
#include "model/place.h"

#define STRETCHES 8 /* in a span */
#define SWEEP_NS SECOND
#define LOCK_YIELD_US 50
#define LONGEST_SPAN_NS (INT64_C(1) << 60) /* so that it can be added to any time */

/* All that is kept of one JVM. */
struct chronicle {
    char *id;
    struct kept *about;
    struct kept *summary; /* once it has exited */
    struct shelves shelves;
    struct recent recent;
    UT_hash_handle hh;
};

struct history {
    pthread_mutex_t lock;
    struct chronicle *chronicles;
    struct kept *header;
    struct moment now;
    int64_t span_ns, swept_ns, dropped_records;
    uint64_t arrivals;
    /* All shelves, and the rest of what exited JVMs take. Together they keep to the limit. */
    size_t shelved_bytes, exited_bytes, limit_bytes;
};

struct history *history_new(int64_t span_ns, size_t limit_bytes)
{
    struct history *history = must_alloc(sizeof(*history));

    *history =
        (struct history){.span_ns = least(span_ns, LONGEST_SPAN_NS), .limit_bytes = limit_bytes};
    pthread_mutex_init(&history->lock, NULL);
    return history;
}

static size_t exited_bytes_of(const struct chronicle *chronicle)
{
    if (!chronicle->summary)
        return 0;
    return sizeof(*chronicle) + chronicle->about->bytes + chronicle->summary->bytes +
           chronicle->shelves.all.capacity * sizeof(struct shelf);
}

static int64_t expire(struct history *history, struct chronicle *chronicle, int64_t before_ns)
{
    history->shelved_bytes -= chronicle->shelves.bytes;
    int64_t records = shelves_expire(&chronicle->shelves, before_ns);

    history->shelved_bytes += chronicle->shelves.bytes;
    return records;
}

/* Returns how many records went with it. */
static int64_t forget(struct history *history, struct chronicle *chronicle)
{
    history->exited_bytes -= exited_bytes_of(chronicle);
    int64_t records = expire(history, chronicle, INT64_MAX) + 1;

    /* NOLINTNEXTLINE(*.Malloc,*.NullDereference): uthash moves the head on */
    HASH_DEL(history->chronicles, chronicle);
    recent_end(&chronicle->recent);
    kept_release(chronicle->about);
    kept_release(chronicle->summary);
    free(chronicle->id);
    free(chronicle);
    return records;
}

/* An exited JVM's records do not expire one by one: they are dropped together. */
static void sweep(struct history *history)
{
    int64_t before_ns = history->now.steady_ns - history->span_ns;
    struct chronicle *chronicle, *next;

    history->swept_ns = history->now.steady_ns;
    HASH_ITER (hh, history->chronicles, chronicle, next) {
        if (!chronicle->summary)
            expire(history, chronicle, before_ns);
        else if (chronicle->summary->arrived_ns < before_ns)
            forget(history, chronicle);
    }
}

/* A thread that has waited for the lock may bring an older moment. */
static void lock_at(struct history *history, struct moment now)
{
    pthread_mutex_lock(&history->lock);
    if (now.steady_ns >= history->now.steady_ns)
        history->now = now;
    if (history->now.steady_ns - history->swept_ns >= least(SWEEP_NS, history->span_ns / STRETCHES))
        sweep(history);
}

/* Of an exited JVM. 0 for a healthy one. */
static int64_t trouble_ns(const struct chronicle *chronicle)
{
    const struct summary *summary = &chronicle->summary->record->summary;

    return summary->findings.count ? most(summary->findings.items[0].lost_ns, 1) : 0;
}

/* Drops a record of the JVM that holds the most, or a whole exited JVM if those take too much. */
static void make_room(struct history *history)
{
    struct chronicle *fullest = NULL, *healthiest = NULL;

    for (struct chronicle *each = history->chronicles; each; each = each->hh.next) {
        if (each->shelves.bytes > (fullest ? fullest->shelves.bytes : 0))
            fullest = each;
        if (each->summary && (!healthiest || trouble_ns(each) < trouble_ns(healthiest)))
            healthiest = each;
    }
    if (healthiest && history->exited_bytes > history->limit_bytes / 4) {
        history->dropped_records += forget(history, healthiest);
    } else if (fullest) {
        history->shelved_bytes -= fullest->shelves.bytes;
        shelves_drop_one(&fullest->shelves);
        history->shelved_bytes += fullest->shelves.bytes;
        recent_count_losses(&fullest->recent, &(struct lost){.history_records = 1});
        history->dropped_records++;
    }
}

static void put_jvm(struct history *history, struct chronicle *chronicle,
                    const struct record *record)
{
    struct record first = *record;

    first.jvm.is_update = false;
    if (chronicle && (chronicle->summary || !record->jvm.is_update)) {
        forget(history, chronicle);
        chronicle = NULL;
    }
    if (!chronicle) {
        chronicle = must_alloc(sizeof(*chronicle));
        chronicle->id = must_copy(record->jvm_id);
        recent_start(&chronicle->recent, history->span_ns, history->now.steady_ns);
        HASH_ADD_STR(history->chronicles, id, chronicle); /* NOLINT(*.Malloc): uthash's head */
    }
    kept_release(chronicle->about);
    chronicle->about = kept_new(&first, 0, history->now.steady_ns);
}

/* `last` is the trace's own summary, once there is one. */
static struct kept *summary_of(struct history *history, struct chronicle *chronicle,
                               const struct summary *last)
{
    struct record *record =
        recent_summary(&chronicle->recent, chronicle->about->record, history->now);

    if (last) {
        record->summary.unfinished_pause_ns = last->unfinished_pause_ns;
        record->summary.ended_by = last->ended_by;
    }
    struct kept *summary = kept_new(record, ++history->arrivals, history->now.steady_ns);

    free(record);
    return summary;
}

static void put_event(struct history *history, struct chronicle *chronicle,
                      const struct record *record)
{
    recent_add(&chronicle->recent, record, chronicle->about->record, history->now);
    history->shelved_bytes -= chronicle->shelves.bytes;
    shelves_offer(&chronicle->shelves, record, ++history->arrivals, history->now.steady_ns,
                  most(history->span_ns / STRETCHES, 1));
    history->shelved_bytes += chronicle->shelves.bytes;
}

static void put_about_running(struct history *history, struct chronicle *chronicle,
                              const struct record *record)
{
    if (record->type == RECORD_UNTRACEABLE) {
        forget(history, chronicle); /* its zeros would be untrue */
    } else if (record->type == RECORD_SUMMARY) {
        chronicle->summary = summary_of(history, chronicle, &record->summary);
        recent_end(&chronicle->recent);
        history->exited_bytes += exited_bytes_of(chronicle);
    } else {
        put_event(history, chronicle, record);
    }
}

static struct chronicle *find(const struct history *history, const char *id)
{
    struct chronicle *chronicle;

    HASH_FIND_STR(history->chronicles, or_else(id, ""), chronicle);
    return chronicle;
}

void history_put(struct history *history, const struct record *record, struct moment now)
{
    lock_at(history, now);
    struct chronicle *chronicle = find(history, record->jvm_id);

    if (record->type == RECORD_HEADER)
        history->header = kept_new(record, 0, history->now.steady_ns);
    else if (record->type == RECORD_JVM)
        put_jvm(history, chronicle, record);
    else if (chronicle && !chronicle->summary)
        put_about_running(history, chronicle, record);
    while (history->shelved_bytes + history->exited_bytes > history->limit_bytes)
        make_room(history);
    pthread_mutex_unlock(&history->lock);
}

static bool has_label(const char *value, const char *wanted)
{
    return !*wanted || (value && !strncmp(value, wanted, METRIC_LABEL_BYTES));
}

static bool is_asked_for(const struct chronicle *chronicle, const struct history_query *query)
{
    const struct record *about = chronicle->about->record;
    const struct place *place = &about->jvm.place;

    return (!query->pid || query->pid == about->pid) &&
           (!*query->pod || place_is_pod(place, query->pod)) &&
           (!*query->container || place_is_called(place, query->container)) &&
           has_label(place->unit, query->unit) && has_label(about->jvm.name, query->name);
}

bool history_has_jvm(struct history *history, const struct history_query *query, struct moment now)
{
    lock_at(history, now);
    const struct chronicle *chronicle = history->chronicles;

    while (chronicle && !is_asked_for(chronicle, query))
        chronicle = chronicle->hh.next;
    pthread_mutex_unlock(&history->lock);
    return chronicle;
}

/* Called locked. */
static void copy_out(struct history *history, struct chronicle *chronicle, struct excerpt *excerpt)
{
    struct kept *summary =
        chronicle->summary ? kept_hold(chronicle->summary) : summary_of(history, chronicle, NULL);

    excerpt_add(excerpt, kept_hold(chronicle->about), &chronicle->shelves,
                summary->arrived_ns - history->span_ns, &chronicle->recent.older.lost, summary);
}

void history_replay(struct history *history, const struct history_query *query, struct moment now,
                    struct sink *sink, const atomic_bool *unwanted)
{
    GROWING(char *) ids = {0};
    struct excerpt excerpt = {0};

    lock_at(history, now);
    struct record header = *history->header->record;

    for (const struct chronicle *each = history->chronicles; each; each = each->hh.next)
        if (is_asked_for(each, query))
            *APPEND(ids) = must_copy(each->id);
    pthread_mutex_unlock(&history->lock);
    LIST_EACH (id, ids) {
        usleep(LOCK_YIELD_US); /* lets a waiting thread take the lock between two JVMs */
        lock_at(history, now);
        struct chronicle *chronicle = find(history, *id);

        if (chronicle)
            copy_out(history, chronicle, &excerpt);
        pthread_mutex_unlock(&history->lock);
        free(*id);
    }
    free(ids.items);
    header.time_ns =
        least(most(header.time_ns, now.wall_ns - history->span_ns), excerpt_start_ns(&excerpt));
    header.header.min_ns = HISTORY_LONG_NS;
    header.header.history_ns = history->span_ns;
    header.header.one_jvm = excerpt.jvms.count == 1;
    sink->put(sink, &header);
    excerpt_replay(&excerpt, sink, unwanted);
}

struct history_use history_use(struct history *history, struct moment now)
{
    lock_at(history, now);
    struct history_use use = {(int64_t)(history->shelved_bytes + history->exited_bytes),
                              history->dropped_records};

    pthread_mutex_unlock(&history->lock);
    return use;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    while (history->chronicles)
        forget(history, history->chronicles); /* NOLINT(*.Malloc): uthash moves the head on */
    kept_release(history->header);
    pthread_mutex_destroy(&history->lock);
    free(history);
}
