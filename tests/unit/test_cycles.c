/* How a concurrent cycle's pauses, phases and CPU time become one collection record. */
#include "model/cycles.h"
#include "unit.h"

static struct cycles *cycles;
static struct collection ended;
static bool shown;

static struct cycle_point at(int64_t ms, int64_t gc_ms, int64_t old_ms, int64_t other_ms)
{
    return (struct cycle_point){ms * MS, gc_ms * MS, old_ms * MS,       other_ms * MS,
                                UNKNOWN, UNKNOWN,    unknown_evacuation};
}

static void start_afresh(void)
{
    cycles_free(cycles);
    cycles = cycles_new();
}

static struct gc add_pause(struct gc gc, const char *operation, int64_t ms, int64_t workers_ms,
                           bool is_shown)
{
    struct pause pause = {.duration_ns = ms * MS, .operation = operation, .gc = {&gc, 1}};

    if (gc.kind != GC_MINOR)
        cycles_identify(cycles, &gc);
    cycles_add_pause(cycles, &pause, gc.kind == GC_MINOR ? NULL : &gc, workers_ms * MS, is_shown);
    return gc;
}

static struct gc of_cycle(int64_t id)
{
    return (struct gc){.id = id, .kind = GC_OTHER};
}

TEST(a_cycle_sums_its_pauses_and_leaves_their_cpu_time_out)
{
    start_afresh();
    cycles_start(cycles, "Z", 7, "Warmup", at(100, 10, 0, 0));
    assert_string_equal(add_pause(of_cycle(7), "ZMarkStart", 2, 3, false).cause, "Warmup");
    add_pause(of_cycle(7), "ZMarkEnd", 5, 4, true);
    assert_true(cycles_end(cycles, "Z", at(160, 50, 0, 0), &ended, &shown));
    assert_int_equal(ended.duration_ns, 60 * MS);
    assert_int_equal(ended.pauses, 2);
    assert_int_equal(ended.sum_of_pauses_ns, 7 * MS);
    assert_int_equal(ended.longest_pause_ns, 5 * MS);
    assert_int_equal(ended.concurrent_cpu_ns, 33 * MS);
    assert_true(shown && !ended.outcome && !cycles_any_open(cycles));
}

TEST(a_minor_cycle_inside_a_major_one_keeps_its_own)
{
    start_afresh();
    cycles_start(cycles, "ZGC Major", 1, "Proactive", at(0, 0, 0, 0));
    cycles_start(cycles, "ZGC Minor", 2, "Allocation Rate", at(10, 5, 5, 0));
    assert_string_equal(add_pause(of_cycle(2), "ZMarkStartYoung", 1, 0, false).cause,
                        "Allocation Rate");
    assert_null(add_pause(of_cycle(UNKNOWN), "ZMarkEndYoung", 1, 0, false).cause);
    assert_true(cycles_end(cycles, "ZGC Minor", at(20, 13, 15, 0), &ended, &shown));
    assert_int_equal(ended.pauses, 1);
    assert_int_equal(ended.concurrent_cpu_ns, 8 * MS);
    assert_true(cycles_end(cycles, "ZGC Major", at(50, 13, 40, 0), &ended, &shown));
    assert_true(!ended.pauses && !shown);
    assert_int_equal(ended.concurrent_cpu_ns, 45 * MS);
}

TEST(g1_takes_the_cause_of_the_young_pause_whichever_comes_first)
{
    struct gc young = {.id = 4, .kind = GC_MINOR, .cause = "G1 Humongous Allocation"};

    for (int young_first = 0; young_first < 2; young_first++) {
        start_afresh();
        if (young_first)
            add_pause(young, "G1CollectForAllocation", 1, 0, true);
        cycles_start(cycles, "G1Old", 5, NULL, at(0, 0, 0, 0));
        if (!young_first)
            add_pause(young, "G1CollectForAllocation", 1, 0, true);
        assert_int_equal(add_pause(of_cycle(UNKNOWN), "CGC_Operation", 1, 0, false).id, 5);
        assert_true(cycles_end(cycles, "G1Old", at(9, 0, 0, 0), &ended, &shown));
        assert_string_equal(ended.cause, young.cause);
        assert_true(ended.pauses == 1 && !shown);
    }
}

TEST(a_g1_cycle_without_its_remark_and_cleanup_was_aborted)
{
    for (int pauses = 0; pauses <= 2; pauses++) {
        start_afresh();
        cycles_start(cycles, "G1Old", 5, NULL, at(0, 0, 0, 0));
        for (int i = 0; i < pauses; i++)
            add_pause(of_cycle(5), "G1PauseRemark", 1, 0, true);
        assert_true(cycles_end(cycles, "G1Old", at(9, 0, 0, 0), &ended, &shown));
        assert_string_equal(ended.outcome ? ended.outcome : "", pauses < 2 ? "aborted" : "");
    }
}

TEST(what_was_allocated_during_a_cycle_is_not_known_to_be_live)
{
    start_afresh();
    cycles_start(cycles, "Z", 1, NULL,
                 (struct cycle_point){.heap_bytes = 90, .allocated_bytes = 500});
    cycles_end(cycles, "Z", (struct cycle_point){.heap_bytes = 50, .allocated_bytes = 520}, &ended,
               &shown);
    assert_true(ended.heap_before_bytes == 90 && ended.heap_after_bytes == 50);
    assert_true(ended.live_bytes == 30 && ended.allocated_bytes == 20);
    cycles_start(cycles, "Z", 2, NULL,
                 (struct cycle_point){.heap_bytes = 90, .allocated_bytes = 560});
    cycles_end(cycles, "Z", (struct cycle_point){.heap_bytes = 40, .allocated_bytes = 565}, &ended,
               &shown);
    assert_true(ended.live_bytes == 35 && ended.allocated_bytes == 45);
}

TEST(busy_minor_cycles_leave_it_unknown_what_a_major_one_found_live)
{
    struct cycle_point start = {.heap_bytes = 90, .allocated_bytes = 500};

    for (int64_t fresh = 5; fresh <= 50; fresh *= 10) {
        struct cycle_point end = {.heap_bytes = 90, .allocated_bytes = 500 + fresh};

        start_afresh();
        cycles_start(cycles, "ZGC Major", 1, NULL, start);
        cycles_start(cycles, "ZGC Minor", 2, NULL, end);
        cycles_end(cycles, "ZGC Minor", end, &ended, &shown);
        cycles_end(cycles, "ZGC Major", end, &ended, &shown);
        assert_int_equal(ended.live_bytes, fresh == 5 ? 85 : UNKNOWN);
    }
}

TEST(phases_are_paired_and_bounded)
{
    start_afresh();
    cycles_end_phase(cycles, at(0, 0, 0, 0));
    cycles_start(cycles, "Shenandoah", 0, NULL, at(0, 0, 0, 0));
    cycles_start_phase(cycles, "Concurrent marking", at(1, 2, 0, 3));
    cycles_start_phase(cycles, "nested", at(2, 2, 0, 3));
    cycles_end_phase(cycles, at(11, 22, 0, 8));
    for (int i = 0; i < 100; i++) {
        cycles_start_phase(cycles, "more",
                           (struct cycle_point){20 * MS, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                                UNKNOWN, unknown_evacuation});
        cycles_end_phase(cycles, at(21, 30, 0, 9));
    }
    add_pause(of_cycle(0), "ShenandoahDegeneratedGC", 5, 0, true);
    assert_true(cycles_end(cycles, "Shenandoah",
                           (struct cycle_point){30 * MS, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                                UNKNOWN, unknown_evacuation},
                           &ended, &shown));
    assert_int_equal(ended.phases.count, 64);
    assert_string_equal(ended.phases.items[0].name, "Concurrent marking");
    assert_int_equal(ended.phases.items[0].duration_ns, 10 * MS);
    assert_int_equal(ended.phases.items[0].worker_cpu_ns, 20 * MS);
    assert_int_equal(ended.phases.items[0].mutator_cpu_ns, 5 * MS);
    assert_int_equal(ended.phases.items[1].worker_cpu_ns, UNKNOWN);
    assert_int_equal(ended.concurrent_cpu_ns, UNKNOWN);
    assert_string_equal(ended.outcome, "degenerated");
}

TEST(an_end_without_its_start_gives_nothing)
{
    start_afresh();
    assert_false(cycles_end(cycles, "Z", at(1, 0, 0, 0), &ended, &shown));
    cycles_start(cycles, "Z", 1, NULL, at(2, 0, 0, 0));
    assert_false(cycles_end(cycles, "G1Old", at(3, 0, 0, 0), &ended, &shown));
    cycles_forget(cycles);
    assert_false(cycles_end(cycles, "Z", at(4, 0, 0, 0), &ended, &shown));
}

static int64_t set_of_cycle(int64_t id, const char *last_pause)
{
    struct cycle_point end = at(2, 0, 0, 0);

    end.evacuation.collection_set_bytes = 100;
    cycles_start(cycles, "Shenandoah", id, NULL, at(1, 0, 0, 0));
    add_pause(of_cycle(id), "ShenandoahInitMark", 1, 0, false);
    add_pause(of_cycle(id), last_pause, 1, 0, false);
    assert_true(cycles_end(cycles, "Shenandoah", end, &ended, &shown));
    return ended.evacuation.collection_set_bytes;
}

TEST(a_collection_set_belongs_to_the_cycle_that_chose_it)
{
    start_afresh();
    assert_int_equal(set_of_cycle(1, "ShenandoahFinalUpdateRefs"), 100);
    assert_int_equal(set_of_cycle(2, "ShenandoahDegeneratedGC"), 100);
    assert_int_equal(set_of_cycle(3, "ShenandoahFinalMarkStartEvac"), 100);
    assert_int_equal(set_of_cycle(4, "ShenandoahDegeneratedGC"), UNKNOWN);
}

static void end_with(const char *last_phase, const char *last_pause)
{
    start_afresh();
    cycles_start(cycles, "Shenandoah", 1, NULL, (struct cycle_point){.heap_bytes = 99});
    add_pause(of_cycle(1), "ShenandoahInitMark", 1, 0, false);
    add_pause(of_cycle(1), last_pause, 1, 0, false);
    cycles_start_phase(cycles, last_phase, at(2, 0, 0, 0));
    cycles_end_phase(cycles, at(3, 0, 0, 0));
    assert_true(
        cycles_end(cycles, "Shenandoah", (struct cycle_point){.heap_bytes = 90}, &ended, &shown));
}

TEST(only_a_whole_cycle_of_shenandoahs_tells_what_is_live)
{
    end_with("Concurrent cleanup", "ShenandoahFinalUpdateRefs");
    assert_true(!ended.outcome && ended.live_bytes == 90);
    end_with("Concurrent cleanup (Young)", "ShenandoahFinalUpdateRefs");
    assert_true(!ended.outcome && ended.live_bytes == UNKNOWN);
    end_with("Concurrent evacuation", "ShenandoahFinalMarkStartEvac");
    assert_string_equal(ended.outcome, "aborted");
    assert_int_equal(ended.live_bytes, UNKNOWN);
    end_with("Concurrent marking", "ShenandoahDegeneratedGC");
    assert_int_equal(ended.live_bytes, UNKNOWN);
}

RUN_TESTS(CASE(only_a_whole_cycle_of_shenandoahs_tells_what_is_live),
          CASE(a_collection_set_belongs_to_the_cycle_that_chose_it),
          CASE(a_cycle_sums_its_pauses_and_leaves_their_cpu_time_out),
          CASE(a_minor_cycle_inside_a_major_one_keeps_its_own),
          CASE(g1_takes_the_cause_of_the_young_pause_whichever_comes_first),
          CASE(a_g1_cycle_without_its_remark_and_cleanup_was_aborted),
          CASE(what_was_allocated_during_a_cycle_is_not_known_to_be_live),
          CASE(busy_minor_cycles_leave_it_unknown_what_a_major_one_found_live),
          CASE(phases_are_paired_and_bounded), CASE(an_end_without_its_start_gives_nothing))
