/* Every bound on the way from the ring to an output: what is dropped, and that it is counted. */
#include <stdlib.h>
#include <string.h>

#include "capture/backlog.h"
#include "capture/gather.h"
#include "model/ledger.h"
#include "output/queue.h"
#include "tick_choice.h"
#include "unit.h"

#define PAUSE_NS 1000
#define CROWD 3000

static struct gathering gathering;

static struct event_head head(enum event_type type, uint32_t tid)
{
    return (struct event_head){.type = (uint16_t)type, .tid = tid, .pause_ns = PAUSE_NS};
}

#define GATHER(event) assert_null(gather(&gathering, &(event).head, sizeof(event), 0))

static struct raw *end_pause(size_t room_bytes)
{
    struct pause_event pause = {.vm.head = head(EVENT_PAUSE, 1), .clock.released_ns = SECOND};
    struct raw *raw = gather(&gathering, &pause.vm.head, sizeof(pause), room_bytes);

    gathering_free(&gathering);
    return raw;
}

TEST(neither_samples_nor_bystanders_crowd_out_the_vm_threads_wait)
{
    struct evidence_event wait = {head(EVENT_EVIDENCE, 1), .weight_ns = 1,
                                  .priority = OF_VM_THREAD};
    size_t kept = 0;

    for (uint32_t i = 0; i < CROWD; i++) {
        struct sample_event sample = {head(EVENT_SAMPLE, 2), .tick = i, .ticks = 1};
        struct evidence_event bystander = {head(EVENT_EVIDENCE, 10 + i), .weight_ns = SECOND};

        GATHER(sample);
        GATHER(bystander);
    }
    GATHER(wait);
    struct raw *raw = end_pause(SIZE_MAX);

    LIST_EACH (evidence, raw->pause.evidence)
        kept += evidence->head.tid == 1;
    assert_int_equal(kept, 1);
    assert_int_equal(raw->pause.evidence.count + raw->pause.lost.evidence, CROWD + 1);
    assert_int_equal(raw->pause.samples.count, CROWD);
    free(raw);
}

TEST(short_of_room_the_samples_left_stand_for_the_whole_pause)
{
    size_t taken = 0, early = 0, odd = 0, all = 0;

    /* As BPF does, with half the rate after each 256. */
    for (uint32_t i = 0; i < 1792; i++) {
        struct sample_event sample = {head(EVENT_SAMPLE, 2), .tick = i,
                                      .ticks = (uint16_t)(1 << taken / 256)};

        if (!is_tick_kept(i, sample.ticks))
            continue;
        GATHER(sample);
        taken++;
    }
    struct raw *raw = end_pause(0);

    LIST_EACH (sample, raw->pause.samples) {
        early += sample->tick < 256 ? sample->ticks : 0;
        odd += sample->tick % 2 ? sample->ticks : 0;
        all += sample->ticks;
    }
    assert_int_equal(raw->pause.samples.count + raw->pause.lost.samples, taken);
    /* Each stands for 32 ticks. */
    assert_in_range(all, 1792 - 32, 1792 + 32);
    assert_in_range(early, 256 - 32, 256 + 32);
    assert_in_range(odd, 896 - 64, 896 + 64);
    assert_true(raw->pause.samples.items[raw->pause.samples.count - 1].tick > 1792 - 64);
    free(raw);
}

TEST(short_of_room_the_least_active_threads_are_dropped)
{
    struct thread_event worker = {head(EVENT_THREAD, 2), .times.state = SCHED_SLEEP,
                                  .comm = "GC Thread#0"};
    struct thread_event starved = {head(EVENT_THREAD, 3), .times.state = SCHED_QUEUED_OWN,
                                   .holds_up = true};

    GATHER(worker);
    GATHER(starved);
    for (uint32_t i = 0; i < CROWD; i++) {
        struct thread_event thread = {head(EVENT_THREAD, 10 + i),
                                      .times = {.ns = {{i}}, .state = SCHED_SLEEP}};

        GATHER(thread);
    }
    struct raw *raw = end_pause(0);

    assert_int_equal(raw->pause.threads.count, KEY_THREADS);
    assert_int_equal(raw->pause.lost.threads, CROWD + 2 - KEY_THREADS);
    assert_int_equal(raw->pause.threads.items[0].head.tid, 2);
    assert_int_equal(raw->pause.threads.items[1].head.tid, 3);
    assert_int_equal(raw->pause.threads.items[2].head.tid, 10 + CROWD + 2 - KEY_THREADS);
    free(raw);
}

static struct raw *raw_of(enum raw_kind kind, size_t bytes)
{
    struct raw *raw = must_alloc(sizeof(*raw));

    *raw = (struct raw){.kind = kind, .bytes = bytes};
    return raw;
}

TEST(full_backlogs_count_their_drops_and_starve_no_other)
{
    struct backlog *floods[] = {backlog_new(), backlog_new(), backlog_new()}, *calm = backlog_new();
    int64_t kept = 0;

    for (int i = 0; i < CROWD; i++)
        backlog_push(floods[i % 3], raw_of(i % 2 ? RAW_PAUSE : RAW_MARK, 64 << 10));
    backlog_push(calm, raw_of(RAW_PAUSE, 1000));
    assert_false(backlog_has_losses(calm));
    assert_int_equal(backlog_room_for_details(floods[0]), 0);
    for (struct raw *raw; (raw = backlog_pop(floods[0])); free(raw))
        kept++;
    struct lost lost = backlog_take_losses(floods[0]);

    assert_true(kept < 100 && lost.pauses && lost.gc_events);
    assert_int_equal(kept + lost.pauses + lost.gc_events, CROWD / 3);
    backlog_push(floods[0], raw_of(RAW_PAUSE, 1000));
    struct raw *next = backlog_pop(floods[0]);

    assert_true(next->follows_loss);
    free(next);
    for (size_t i = 0; i < COUNT_OF(floods); i++)
        backlog_free(floods[i]);
    backlog_free(calm);
}

struct receipts {
    int64_t pauses, lost_pauses, summaries;
};

static void read_some(struct queue *queue, struct receipts *seen)
{
    struct batch batch;
    const struct queued *queued;

    queue_take(queue, &batch);
    STAILQ_FOREACH (queued, &batch, link) {
        const struct record *record = queued->record;
        struct receipts *receipts = &seen[record->pid];

        assert_int_equal(receipts->summaries, 0);
        receipts->summaries += record->type == RECORD_SUMMARY;
        receipts->pauses += record->type == RECORD_PAUSE;
        if (record->type == RECORD_LOST) {
            receipts->pauses += record->lost.output_records;
            receipts->lost_pauses += record->lost.pauses;
        }
    }
    batch_free(&batch);
}

TEST(a_slow_output_is_told_of_each_jvms_records_before_its_summary)
{
    static const char *const ids[] = {"a", "b"};

    for (uint64_t seed = 0; seed < 40; seed++) {
        struct receipts offered[2] = {{.summaries = 1}, {.summaries = 1}}, seen[2] = {0};
        uint64_t random = seed;
        struct queue queue;

        queue_init(&queue, 200 << 10);
        for (int i = 0; i < CROWD; i++) {
            int64_t pid = (int64_t)random_below(&random, 2);
            struct record record = {
                .type = RECORD_PAUSE, .jvm_id = ids[pid], .pid = pid, .pause = {0}};

            if (random_below(&random, 50)) {
                offered[pid].pauses++;
            } else {
                record = (struct record){RECORD_LOST, ids[pid], pid, .lost.pauses = 3};
                offered[pid].lost_pauses += 3;
            }
            queue_offer(&queue, &record);
            assert_true(queue.bytes < 220 << 10);
            if (!random_below(&random, 50 + 20 * seed))
                read_some(&queue, seen);
        }
        for (int64_t pid = 0; pid < 2; pid++)
            queue_offer(&queue, &(struct record){RECORD_SUMMARY, ids[pid], pid, .summary = {0}});
        if (seed % 2)
            queue_shed(&queue);
        while (!queue_is_empty(&queue))
            read_some(&queue, seen);
        assert_memory_equal(seen, offered, sizeof(seen));
        assert_int_equal(queue_clear(&queue), 0);
    }
}

TEST(a_thread_of_unknown_role_counts_as_other)
{
    struct thread thread = {.role = UNKNOWN, .ns[ON_CPU] = 5};
    struct ledger ledger = {0};

    ledger_add(&ledger, &(struct record){RECORD_JVM, "a", .jvm = {0}}, 1);
    assert_true(
        ledger_add(&ledger, &(struct record){RECORD_PAUSE, "a", .pause.threads = {&thread, 1}}, 1));
    assert_int_equal(ledger.accounts->totals->cpu_ns[ROLE_OTHER], 5);
    ledger_clear(&ledger);
}

RUN_TESTS(CASE(short_of_room_the_samples_left_stand_for_the_whole_pause),
          CASE(neither_samples_nor_bystanders_crowd_out_the_vm_threads_wait),
          CASE(short_of_room_the_least_active_threads_are_dropped),
          CASE(full_backlogs_count_their_drops_and_starve_no_other),
          CASE(a_slow_output_is_told_of_each_jvms_records_before_its_summary),
          CASE(a_thread_of_unknown_role_counts_as_other))
