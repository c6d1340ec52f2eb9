/* Time lost outside pauses: none of it is counted twice. */
#include <stdlib.h>
#include <string.h>

#include "assemble/assemble.h"
#include "assemble/holdups.h"
#include "model/time_lost.h"
#include "unit.h"

#define EPOCH_NS (1000 * SECOND)
#define AT(ms) (EPOCH_NS + (ms)*MS)
#define CLOCK_MS 4000

static int64_t held_ns[HOLDUP_KINDS], given[HOLDUP_KINDS], so_far_ns;
static int stopped_by;

static void count(void *context __attribute__((unused)), struct record *record,
                  bool shown __attribute__((unused)))
{
    assert_int_equal(record->type, RECORD_HOLDUP);
    held_ns[record->holdup.kind] += record->holdup.duration_ns;
    given[record->holdup.kind]++;
    so_far_ns = record->holdup.so_far_ns;
    stopped_by = record->holdup.blame.stopped_by;
}

static struct assembly *attach(void)
{
    memset(held_ns, 0, sizeof(held_ns));
    memset(given, 0, sizeof(given));
    return assembly_new(&(struct traits){.attached_ns = EPOCH_NS}, NULL, count, NULL);
}

static void hold_up(struct assembly *assembly, uint16_t kind, int64_t from_ms, int64_t until_ms)
{
    note_holdup(assembly->holdups, &(struct holdup_event){.head.pause_ns = (uint64_t)AT(until_ms),
                                                          .from_ns = (uint64_t)AT(from_ms),
                                                          .kind = kind});
}

static void settle_at(struct assembly *assembly, int64_t ms, int64_t open_ns)
{
    settle_holdups(assembly, (struct beat){AT(ms), open_ns});
    arena_reset(&assembly->arena);
}

static void pause_for(struct assembly *assembly, int64_t from_ms, int64_t ms, enum part part)
{
    struct pause pause = {.start_ns = AT(from_ms), .duration_ns = ms * MS};

    pause.breakdown[part] = pause.duration_ns;
    note_pause(assembly->holdups, &pause);
}

TEST(throttling_leaves_out_pauses_stops_repeats_and_the_time_before_attach)
{
    struct assembly *assembly = attach();

    hold_up(assembly, OUT_OF_QUOTA, -50, 30);
    hold_up(assembly, OUT_OF_QUOTA, 100, 150); /* by the poll, and then by the timer */
    hold_up(assembly, OUT_OF_QUOTA, 100, 200);
    pause_for(assembly, 180, 40, PART_THROTTLED);
    hold_up(assembly, OUT_OF_QUOTA, 300, 400);
    hold_up(assembly, STOPPED_BY_SIGNAL, 350, 600);
    settle_at(assembly, 1000, 0);
    assert_int_equal(held_ns[HOLDUP_THROTTLED], (30 + 80 + 50) * MS);
    assert_int_equal(held_ns[HOLDUP_STOPPED], 250 * MS);
    assert_int_equal(given[HOLDUP_THROTTLED], 1);
    assembly_free(assembly);
}

TEST(a_parents_quota_within_a_childs_takes_nothing_from_it)
{
    struct assembly *assembly = attach();

    hold_up(assembly, OUT_OF_QUOTA, 90, 100);
    hold_up(assembly, OUT_OF_QUOTA, 30, 120);
    settle_at(assembly, 1000, 0);
    assert_int_equal(held_ns[HOLDUP_THROTTLED], 90 * MS);
    assembly_free(assembly);
}

TEST(a_seconds_holdup_is_blamed_on_its_longest_part)
{
    struct assembly *assembly = attach();

    hold_up(assembly, STOPPED_BY_DEBUGGER, 100, 900);
    hold_up(assembly, STOPPED_BY_SIGNAL, 950, 952);
    settle_at(assembly, 1000, 0);
    assert_int_equal(stopped_by, BY_DEBUGGER);
    hold_up(assembly, STOPPED_BY_FREEZER, 1100, 1200);
    settle_at(assembly, 2000, 0);
    assert_int_equal(stopped_by, BY_FREEZER);
    assembly_free(assembly);
}

TEST(only_an_unbroken_holdup_adds_up_to_a_long_one)
{
    struct assembly *assembly = attach();

    for (int64_t ms = 1000; ms <= 3000; ms += 1000) {
        hold_up(assembly, STOPPED_BY_SIGNAL, 0, ms);
        settle_at(assembly, ms, 0);
    }
    assert_int_equal(so_far_ns, 3 * SECOND);
    for (int64_t ms = 4000; ms <= 6000; ms += 1000) {
        hold_up(assembly, OUT_OF_QUOTA, ms - 1000, ms - 950);
        hold_up(assembly, OUT_OF_QUOTA, ms - 50, ms);
        settle_at(assembly, ms, 0);
    }
    assert_int_equal(so_far_ns, 100 * MS);
    assembly_free(assembly);
}

TEST(a_pause_that_is_still_open_keeps_its_time)
{
    struct assembly *assembly = attach();

    hold_up(assembly, OUT_OF_QUOTA, 100, 900);
    hold_up(assembly, OUT_OF_QUOTA, 950, 1100);
    settle_at(assembly, 1000, AT(400));
    assert_int_equal(held_ns[HOLDUP_THROTTLED], 300 * MS);
    assert_true(holdups_are_unsettled(assembly->holdups));
    pause_for(assembly, 400, 650, PART_THROTTLED);
    settle_at(assembly, 2000, 0);
    assert_int_equal(held_ns[HOLDUP_THROTTLED], 350 * MS);
    assembly_free(assembly);
}

TEST(pressure_counts_only_beyond_what_is_known_and_usual)
{
    struct assembly *assembly = attach();

    hold_up(assembly, OUT_OF_QUOTA, 0, 500);
    pause_for(assembly, 600, 100, PART_CPU_WAIT);
    note_pressure(assembly->holdups, (struct pressure){AT(0), AT(1000), 650 * MS, 0});
    settle_at(assembly, 1000, 0);
    assert_int_equal(given[HOLDUP_CPU], 0);
    pause_for(assembly, 1200, 100, PART_WORK);
    note_pressure(assembly->holdups, (struct pressure){AT(1000), AT(2000), 600 * MS, 500 * MS});
    settle_at(assembly, 2000, 0);
    assert_int_equal(held_ns[HOLDUP_MEMORY], 500 * MS);
    assert_int_equal(held_ns[HOLDUP_CPU], 400 * MS); /* all that is left of that second */
    assembly_free(assembly);
}

TEST(spans_keep_their_sum_when_merged)
{
    lost_spans spans = {0};

    for (int64_t i = 0; i < 100000; i++)
        spans_add(&spans, AT(10 * i), AT(10 * i + 3), 3 * MS);
    assert_true(spans.count <= 256);
    assert_int_equal(spans_within(&spans, 0, INT64_MAX), 300000 * MS);
    assert_int_equal(spans_within(&spans, AT(999981), AT(999992)), 4 * MS);
    spans_free(&spans);
}

static int64_t lost_in_all(struct time_lost *lost, int64_t paused_ns)
{
    struct summary summary = {.total_ns = paused_ns, .traced_ns = CLOCK_MS * MS};
    struct arena arena = {0};

    time_lost_summarise(lost, &summary, &arena);
    time_lost_close(lost);
    arena_free(&arena);
    return summary.time_lost_ns;
}

static struct record stall_from(int64_t from_ms, int64_t until_ms)
{
    return (struct record){.type = RECORD_STALL,
                           .stall = {.kind = stall_kind_names[STALL_ALLOCATION],
                                     .start_ns = AT(from_ms),
                                     .duration_ns = (until_ms - from_ms) * MS,
                                     .span_ns = UNKNOWN}};
}

static struct record pause_from(int64_t from_ms, int64_t until_ms)
{
    return (struct record){
        .type = RECORD_PAUSE,
        .pause = {.seq = 1, .start_ns = AT(from_ms), .duration_ns = (until_ms - from_ms) * MS}};
}

/* Records come as things end, but a stall may overtake the pause that was within it. */
TEST(threads_that_stall_together_and_across_pauses_lose_wall_time)
{
    for (uint64_t seed = 1, dice = 1; seed <= 200; dice = ++seed) {
        struct time_lost lost = {0};
        bool is_lost[CLOCK_MS] = {0};
        int64_t paused_ns = 0, truth_ns = 0;

        for (int64_t end_ms = 200; end_ms < CLOCK_MS; end_ms += 200) {
            int64_t pause_ms = end_ms - 20 - (int64_t)random_below(&dice, 100);
            struct record pause = pause_from(pause_ms, pause_ms + 10);
            bool is_overtaken = random_below(&dice, 2);

            memset(is_lost + pause_ms, true, 10);
            paused_ns += pause.pause.duration_ns;
            if (!is_overtaken)
                time_lost_add(&lost, &pause);
            for (int64_t thread = (int64_t)random_below(&dice, 6); thread > 0; thread--) {
                int64_t ms = 3 + (int64_t)random_below(&dice, 150), until_ms = end_ms - thread;
                struct record stall = stall_from(until_ms - ms, until_ms);

                memset(is_lost + until_ms - ms, true, (size_t)ms);
                time_lost_add(&lost, &stall);
            }
            if (is_overtaken)
                time_lost_add(&lost, &pause);
        }
        for (size_t ms = 0; ms < CLOCK_MS; ms++)
            truth_ns += is_lost[ms] * MS;
        assert_in_range(lost_in_all(&lost, paused_ns), truth_ns * 95 / 100, truth_ns * 105 / 100);
    }
}

TEST(an_open_pause_counts_once_and_not_after_it_has_ended)
{
    for (int ends = 0; ends <= 1; ends++) {
        struct time_lost lost = {0};
        struct record pause = pause_from(0, 2500);

        for (int64_t age_ns = SECOND; age_ns <= 2 * SECOND; age_ns *= 2)
            time_lost_add(&lost, &(struct record){.type = RECORD_OPEN_PAUSE,
                                                  .open_pause = {.so_far = pause.pause,
                                                                 .age_ns = age_ns,
                                                                 .traced_ns = age_ns,
                                                                 .ended_by = UNKNOWN}});
        if (ends)
            time_lost_add(&lost, &pause);
        assert_int_equal(lost_in_all(&lost, ends ? 2500 * MS : 0), ends ? 2500 * MS : 2 * SECOND);
    }
}

RUN_TESTS(CASE(throttling_leaves_out_pauses_stops_repeats_and_the_time_before_attach),
          CASE(a_parents_quota_within_a_childs_takes_nothing_from_it),
          CASE(a_seconds_holdup_is_blamed_on_its_longest_part),
          CASE(only_an_unbroken_holdup_adds_up_to_a_long_one),
          CASE(a_pause_that_is_still_open_keeps_its_time),
          CASE(pressure_counts_only_beyond_what_is_known_and_usual),
          CASE(spans_keep_their_sum_when_merged),
          CASE(threads_that_stall_together_and_across_pauses_lose_wall_time),
          CASE(an_open_pause_counts_once_and_not_after_it_has_ended))
