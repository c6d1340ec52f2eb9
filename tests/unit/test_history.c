/* What the history keeps, for how long, and what it drops. */
#include <sanitizer/allocator_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "history/history.h"
#include "model/copy.h"
#include "story.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

static struct history *history;
static int64_t clock_step_ns;
static GROWING(struct record *) replayed;

static struct moment now(void)
{
    return (struct moment){story.now_ns - 900 * HOUR, story.now_ns + clock_step_ns};
}

static void put(int pid, struct record record)
{
    char id[16];

    snprintf(id, sizeof(id), "%d", pid);
    record.jvm_id = id;
    record.pid = pid;
    record.time_ns = now().wall_ns;
    history_put(history, &record, now());
}

static void start(size_t limit_bytes)
{
    begin("Serial", "17", 256);
    history_free(history);
    history = history_new(HOUR, limit_bytes);
    story.now_ns = 1000 * HOUR;
    clock_step_ns = 0;
    put(0, (struct record){.type = RECORD_HEADER});
    put(1, story.about);
}

static void put_pause(int pid, struct pause pause, int64_t then_ms)
{
    pause.start_ns = story.now_ns;
    put(pid, (struct record){RECORD_PAUSE, .pause = pause});
    story.now_ns += pause.duration_ns + then_ms * MS;
}

static void end(int pid)
{
    put(pid, (struct record){RECORD_SUMMARY, .summary.unfinished_pause_ns = UNKNOWN});
}

static struct pause throttled(int64_t ms)
{
    return held_up(young(ms), CAUSE_CPU_THROTTLED, PART_THROTTLED, 90);
}

static void take(struct sink *sink __attribute__((unused)), const struct record *record)
{
    *APPEND(replayed) = record_copy(record, NULL);
}

/* Returns the last record, which is a summary unless there is no such JVM. */
static const struct record *fetch(int pid)
{
    static const atomic_bool unwanted;

    LIST_EACH (record, replayed)
        free(*record);
    replayed.count = 0;
    history_replay(history, &(struct history_query){.pid = pid}, now(), &(struct sink){.put = take},
                   &unwanted);
    return replayed.items[replayed.count - 1];
}

static int count(enum record_type type, int64_t pause_ms)
{
    int found = 0;

    LIST_EACH (record, replayed)
        found +=
            (*record)->type == type && (!pause_ms || (*record)->pause.duration_ns == pause_ms * MS);
    return found;
}

static const char *first_finding(const struct record *summary)
{
    return summary->summary.findings.count ? summary->summary.findings.items[0].code : "none";
}

TEST(it_keeps_the_long_and_the_worst_and_counts_all)
{
    start(1 << 20);
    for (int i = 0; i < 900; i++)
        put_pause(1, young(i == 400 ? 9 : 1 + i % 3), 100);
    assert_int_equal(fetch(1)->summary.pauses, 900);
    assert_int_equal(count(RECORD_PAUSE, 9), 1);
    assert_int_equal(count(RECORD_PAUSE, 3), 4);
    assert_int_equal(count(RECORD_PAUSE, 0), 5);
    for (int i = 0; i < 20; i++)
        put_pause(1, throttled(80), 1000);
    assert_string_equal(first_finding(fetch(1)), "cpu_throttled");
    assert_int_equal(count(RECORD_PAUSE, 80), 20);
    assert_int_equal(count(RECORD_LOST, 0), 0);
    for (size_t i = 1; i < replayed.count; i++)
        assert_true(replayed.items[i - 1]->time_ns <= replayed.items[i]->time_ns);
}

TEST(records_last_one_span_and_findings_at_most_two)
{
    for (int64_t before_ns = 0; before_ns < 3 * HOUR; before_ns += 25 * MINUTE) {
        start(1 << 20);
        story.now_ns += before_ns;
        put_pause(1, throttled(2000), 0);
        story.now_ns += 59 * MINUTE;
        assert_string_equal(first_finding(fetch(1)), "cpu_throttled");
        assert_int_equal(count(RECORD_PAUSE, 0), 1);
        story.now_ns += MINUTE;
        assert_in_range(fetch(1)->summary.traced_ns, HOUR, 2 * HOUR);
        assert_int_equal(count(RECORD_PAUSE, 0), 0);
        story.now_ns += HOUR;
        assert_string_equal(first_finding(fetch(1)), "none");
        assert_int_equal(history_use(history, now()).bytes, 0);
        story.now_ns += 10000 * HOUR;
        assert_in_range(fetch(1)->summary.traced_ns, HOUR, 2 * HOUR);
    }
}

TEST(an_exited_jvm_stays_whole_for_one_span)
{
    start(1 << 20);
    put_pause(1, throttled(2000), 50 * MINUTE / MS);
    end(1);
    story.now_ns += 59 * MINUTE;
    assert_string_equal(first_finding(fetch(1)), "cpu_throttled");
    assert_int_equal(count(RECORD_PAUSE, 0), 1);
    story.now_ns += 2 * MINUTE;
    assert_false(history_has_jvm(history, &(struct history_query){.pid = 1}, now()));
    assert_int_equal(history_use(history, now()).bytes, 0);
}

TEST(a_freeze_is_reported_on_every_fetch_and_outlasts_the_span)
{
    struct open_pause open = {operation("HeapDumper", 1000), .ended_by = UNKNOWN};

    start(1 << 20);
    open.so_far.seq = 1;
    open.so_far.start_ns = story.now_ns;
    for (int minute = 0; minute < 200; minute++) {
        story.now_ns += MINUTE;
        open.age_ns = open.traced_ns = story.now_ns - open.so_far.start_ns;
        put(1, (struct record){RECORD_OPEN_PAUSE, .open_pause = open});
        const struct summary *summary = &fetch(1)->summary;

        assert_string_equal(summary->findings.items[0].code, "frozen");
        assert_int_equal(summary->findings.items[0].lost_ns, open.age_ns);
        assert_int_equal(summary->time_lost_ns, summary->traced_ns);
    }
    story.now_ns += 40 * SECOND;
    assert_int_equal(fetch(1)->summary.time_lost_ns, open.age_ns + 40 * SECOND);
    story.now_ns += 3 * HOUR;
    assert_string_equal(first_finding(fetch(1)), "frozen");
}

TEST(a_flood_pushes_out_only_its_own_shortest_records)
{
    uint64_t seed = 1;

    start(1 << 20);
    put(2, story.about);
    put_pause(2, young(11), 0);
    put(1, (struct record){RECORD_HOLDUP, .holdup = {.duration_ns = 12 * MS, .span_ns = SECOND}});
    put_pause(1, young(13), 10 * MINUTE / MS);
    size_t before_bytes = __sanitizer_get_current_allocated_bytes();
    struct pause pause = young(0);

    for (int i = 0; i < 20000; i++) {
        pause.duration_ns = (i == 77 ? 900 : 20 + (int64_t)random_below(&seed, 50)) * MS;
        put_pause(1, pause, 0);
        assert_true(history_use(history, now()).bytes <= 1 << 20);
    }
    assert_in_range(__sanitizer_get_current_allocated_bytes() - before_bytes, 800 << 10,
                    1100 << 10);
    fetch(2);
    assert_int_equal(count(RECORD_PAUSE, 11), 1);
    assert_int_equal(fetch(1)->summary.pauses, 20001);
    assert_int_equal(count(RECORD_HOLDUP, 0) + count(RECORD_PAUSE, 13) + count(RECORD_PAUSE, 900),
                     3);
    assert_int_equal(count(RECORD_PAUSE, 40), 0);
    assert_int_equal(
        count(RECORD_PAUSE, 0) + replayed.items[replayed.count - 2]->lost.history_records, 20001);
}

TEST(short_lived_jvms_do_not_push_out_one_that_died_sick)
{
    for (int are_sick = 0; are_sick < 2; are_sick++) {
        start(1 << 20);
        for (int i = 0; i < 10; i++)
            put_pause(1, throttled(2000), 0);
        end(1);
        for (int pid = 2; pid < 2000; pid++) {
            put(pid, story.about);
            put_pause(pid, are_sick ? throttled(1000) : young(20), 0);
            end(pid);
        }
        assert_in_range(history_use(history, now()).bytes, 200 << 10, 1 << 20);
        assert_string_equal(first_finding(fetch(1)), "cpu_throttled");
        assert_in_range(count(RECORD_PAUSE, 0), are_sick ? 1 : 10, 10);
        assert_int_equal(fetch(1999)->type, RECORD_SUMMARY);
        assert_int_equal(fetch(2)->type, RECORD_HEADER);
    }
}

TEST(a_storm_spares_a_jvm_that_was_killed_with_no_finding)
{
    start(1 << 20);
    put(2, story.about);
    put_pause(2, young(11), 0);
    end(2);
    for (int i = 0; i < 2000; i++)
        put_pause(1, young(20), 0);
    assert_true(history_use(history, now()).dropped_records > 0);
    assert_string_equal(first_finding(fetch(2)), "none");
    assert_int_equal(count(RECORD_PAUSE, 11), 1);
}

TEST(setting_the_clock_changes_no_age)
{
    for (int64_t step_ns = -48 * HOUR; step_ns <= 48 * HOUR; step_ns += 96 * HOUR) {
        start(1 << 20);
        put_pause(1, throttled(2000), 0);
        clock_step_ns = step_ns;
        assert_int_equal(fetch(1)->summary.traced_ns, 2 * SECOND);
        assert_int_equal(count(RECORD_PAUSE, 0), 1);
        story.now_ns += 2 * HOUR;
        assert_int_equal(fetch(1)->summary.pauses + count(RECORD_PAUSE, 0), 0);
    }
}

RUN_TESTS(CASE(a_storm_spares_a_jvm_that_was_killed_with_no_finding),
          CASE(setting_the_clock_changes_no_age),
          CASE(it_keeps_the_long_and_the_worst_and_counts_all),
          CASE(records_last_one_span_and_findings_at_most_two),
          CASE(an_exited_jvm_stays_whole_for_one_span),
          CASE(a_freeze_is_reported_on_every_fetch_and_outlasts_the_span),
          CASE(a_flood_pushes_out_only_its_own_shortest_records),
          CASE(short_lived_jvms_do_not_push_out_one_that_died_sick))
