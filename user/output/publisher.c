#include "output/publisher.h"

#include "base/clock.h"
#include "base/threading.h"
#include "model/copy.h"

struct publisher {
    pthread_mutex_t lock; /* it also gives all outputs one order */
    struct ledger ledger;
    GROWING(struct output *) outputs;
    struct history *history;
    bool closed;
};

struct publisher *publisher_new(void)
{
    struct publisher *publisher = must_alloc(sizeof(*publisher));

    pthread_mutex_init(&publisher->lock, NULL);
    return publisher;
}

void publisher_add_output(struct publisher *publisher, struct sink *sink,
                          const struct output_options *options)
{
    struct output *before = publisher->outputs.count ? publisher->outputs.items[0] : NULL;

    *APPEND(publisher->outputs) = output_start(sink, options, before);
}

void publisher_add_history(struct publisher *publisher, struct history *history)
{
    publisher->history = history;
}

static void put(struct publisher *publisher, const struct record *record, bool shown)
{
    struct record judged = *record; /* a pause gets its finding from the ledger */

    if (publisher->closed ||
        !ledger_add(&publisher->ledger, &judged, clock_ns(CLOCK_MONOTONIC_COARSE)))
        return;
    if (publisher->history)
        history_put(publisher->history, &judged, this_moment());
    if (!shown)
        return;
    LIST_EACH (output, publisher->outputs)
        output_put(*output, &judged);
}

void publish(struct publisher *publisher, const struct record *record, bool shown)
{
    pthread_mutex_lock(&publisher->lock);
    put(publisher, record, shown);
    pthread_mutex_unlock(&publisher->lock);
}

static struct record *put_summary(struct publisher *publisher, const struct account *account,
                                  const struct ending *ending)
{
    struct totals *totals = account->totals;
    struct record record = {.type = RECORD_LOST,
                            .jvm_id = account->about->jvm_id,
                            .pid = account->about->pid,
                            .time_ns = ending->time_ns};
    struct arena arena = {0};

    record.lost = (struct lost){.pauses = ending->pauses - totals->lost_pauses};
    for (int kind = 0; kind < GC_KINDS; kind++)
        record.lost.pauses -= totals->pauses[kind].count;
    if (record.lost.pauses > 0)
        put(publisher, &record, true);
    record.type = RECORD_SUMMARY;
    record.summary = totals_summarise(totals, account->about, ending->traced_ns, &arena);
    record.summary.unfinished_pause_ns = ending->unfinished_pause_ns;
    record.summary.ended_by = ending->ended_by;
    put(publisher, &record, true);
    struct record *copy = record_copy(&record, NULL);

    arena_free(&arena);
    return copy;
}

struct record *publish_summary(struct publisher *publisher, const char *jvm_id,
                               const struct ending *ending)
{
    pthread_mutex_lock(&publisher->lock);
    const struct account *account = ledger_find(&publisher->ledger, jvm_id);
    struct record *summary = account ? put_summary(publisher, account, ending) : NULL;

    ledger_prune(&publisher->ledger, clock_ns(CLOCK_MONOTONIC_COARSE));
    pthread_mutex_unlock(&publisher->lock);
    publisher_flush(publisher);
    return summary;
}

void publisher_flush(struct publisher *publisher)
{
    LIST_EACH (output, publisher->outputs)
        output_wake(*output);
}

int64_t publisher_missed_records(struct publisher *publisher)
{
    int64_t records = 0;

    LIST_EACH (output, publisher->outputs)
        records += output_missed_records(*output);
    return records;
}

struct ledger *publisher_lock(struct publisher *publisher)
{
    pthread_mutex_lock(&publisher->lock);
    ledger_prune(&publisher->ledger, clock_ns(CLOCK_MONOTONIC_COARSE));
    return &publisher->ledger;
}

void publisher_unlock(struct publisher *publisher)
{
    pthread_mutex_unlock(&publisher->lock);
}

bool publisher_is_wanted(struct publisher *publisher)
{
    bool wanted = true;

    LIST_EACH (output, publisher->outputs)
        wanted &= output_check(*output);
    return wanted;
}

bool publisher_close(struct publisher *publisher)
{
    bool written = true;

    pthread_mutex_lock(&publisher->lock);
    publisher->closed = true;
    pthread_mutex_unlock(&publisher->lock);
    LIST_EACH (output, publisher->outputs)
        output_close(*output);
    LIST_EACH (output, publisher->outputs)
        written &= output_await_end(*output);
    return written;
}

void publisher_free(struct publisher *publisher)
{
    /* An output that hangs may look at the one before it when it wakes. */
    LIST_EACH (output, publisher->outputs)
        if (!threads_left_behind())
            output_free(*output);
    free(publisher->outputs.items);
    history_free(publisher->history);
    ledger_clear(&publisher->ledger);
    pthread_mutex_destroy(&publisher->lock);
    free(publisher);
}
