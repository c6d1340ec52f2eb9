/* Which part of its work a long pause counts for. */
#include "story.h"

TEST(a_slow_cleanup_is_not_the_operations_fault)
{
    struct pause pause = operation("RevokeBias", 200);

    begin("Parallel", "8", 512);
    pause.safepoint.cleanup_ns = 190 * MS;
    once(pause);
    assert_findings("cleanup");
}

static struct pause with_cleanup(struct pause pause, int64_t ms)
{
    pause.duration_ns += ms * MS;
    pause.safepoint.cleanup_ns = pause.work[ACTIVITY_CLEANUP] = ms * MS;
    return pause;
}

TEST(a_cleanup_gets_only_its_own_time)
{
    begin("G1", "8", 512);
    repeat(10, with_cleanup(busy_with(young(55), ACTIVITY_CODE_ROOTS, 70), 45), 100);
    assert_findings("code_roots cleanup");
    assert_int_equal(FIRST.lost_ns, 550 * MS);
    assert_int_equal(story.summary.findings.items[1].lost_ns, 450 * MS);
}

TEST(many_threads_are_to_blame_for_the_cleanup_beside_their_scan)
{
    struct pause pause;

    for (int64_t threads = 20; threads <= 2000; threads *= 100) {
        begin("G1", "8", 512);
        pause = with_cleanup(busy_with(young(40), ACTIVITY_THREAD_STACKS, 90), 60);
        pause.safepoint.threads_total = threads;
        repeat(10, pause, 100);
        assert_findings(threads == 20 ? "cleanup thread_stacks" : "thread_stacks");
    }
    assert_int_equal(FIRST.lost_ns, SECOND);
}

TEST(dead_classes_are_to_blame_when_a_large_object_has_them_unloaded)
{
    begin("G1", "17", 256);
    once(busy_with(collection(GC_FULL, "G1 Humongous Allocation", 180, 55, 1),
                   ACTIVITY_CLASS_UNLOADING, 87));
    assert_findings("class_unloading");
}

TEST(an_empty_old_generation_has_no_references_to_blame)
{
    struct pause pause;

    for (int64_t old_mb = 1; old_mb <= 100; old_mb *= 100) {
        begin("CMS", "8", 512);
        pause = busy_with(young(2), ACTIVITY_OLD_TO_YOUNG, 90);
        pause.gc.items->old_after_bytes = old_mb * MB;
        repeat(1000, pause, 4);
        assert_findings(old_mb == 1 ? "survivors" : "old_to_young");
    }
}

TEST(a_long_pause_counts_for_the_activity_that_stands_out)
{
    const enum activity activities[] = {ACTIVITY_REFERENCES,    ACTIVITY_STRING_TABLE,
                                        ACTIVITY_THREAD_STACKS, ACTIVITY_CODE_ROOTS,
                                        ACTIVITY_OLD_TO_YOUNG,  ACTIVITY_CLASS_UNLOADING};

    for (size_t i = 0; i < COUNT_OF(activities); i++) {
        begin("G1", "17", 512);
        repeat(10, busy_with(young(100), activities[i], 70), 300);
        assert_findings(activity_names[activities[i]]);
        assert_contains(FIRST.text, "70% of the work");
        begin("G1", "17", 512);
        repeat(10, busy_with(young(100), activities[i], 5), 300);
        assert_findings("survivors");
    }
}

TEST(references_count_where_they_are_much_of_what_survives)
{
    const struct {
        int64_t references, finalizers;
        const char *finding, *advice;
    } cases[] = {{20000, 20000, "survivors", "-Xmn"},
                 {200000, 190000, "references", "finalize()"},
                 {200000, 100, "references", "WeakHashMap"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin("G1", "21", 512);
        SIZES.young_min_bytes = SIZES.young_max_bytes = 64 * MB;
        struct pause pause = busy_with(young(100), ACTIVITY_REFERENCES, 8);

        pause.gc.items->references = cases[i].references;
        pause.gc.items->finalizers = cases[i].finalizers;
        repeat(10, pause, 300);
        assert_findings(cases[i].finding);
        assert_contains(FIRST.advice, cases[i].advice);
    }
}

TEST(many_references_are_to_blame_for_the_cards_that_point_to_them)
{
    const struct {
        int references, cards_percent;
        const char *finding;
    } cases[] = {
        {400000, 50, "references"}, {400000, 90, "old_to_young"}, {2000, 50, "old_to_young"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin("Serial", "25", 512);
        struct pause pause = busy_with(young(50), ACTIVITY_OLD_TO_YOUNG, cases[i].cards_percent);

        pause.gc.items->references = cases[i].references;
        repeat(10, pause, 100);
        assert_findings(cases[i].finding);
    }
}

TEST(other_roots_are_the_string_table_only_if_that_is_large)
{
    for (int64_t strings = 3000; strings <= 3000000; strings *= 1000) {
        struct pause pause;

        begin("G1", "21", 512);
        pause = busy_with(young(100), ACTIVITY_OTHER_ROOTS, 70);
        pause.gc.items->interned_strings = strings;
        repeat(10, pause, 300);
        assert_findings(strings > 3000 ? "string_table" : "survivors");
    }
}

TEST(work_is_serial_if_nearly_all_workers_idle)
{
    struct thread workers[4];

    for (size_t i = 0; i < COUNT_OF(workers); i++)
        workers[i] = (struct thread){.tid = (int64_t)i, .role = ROLE_GC, .ns[ON_CPU] = MS};
    for (int idle = 40; idle <= 75; idle += 35) {
        struct pause pause;

        begin("Parallel", "17", 512);
        pause = busy_with(young(100), ACTIVITY_IDLE, idle);
        pause.threads.items = workers;
        pause.threads.count = COUNT_OF(workers);
        repeat(10, pause, 300);
        assert_findings(idle == 75 ? "serial_work" : "survivors");
    }
}

RUN_TESTS(CASE(a_slow_cleanup_is_not_the_operations_fault), CASE(a_cleanup_gets_only_its_own_time),
          CASE(many_threads_are_to_blame_for_the_cleanup_beside_their_scan),
          CASE(dead_classes_are_to_blame_when_a_large_object_has_them_unloaded),
          CASE(an_empty_old_generation_has_no_references_to_blame),
          CASE(a_long_pause_counts_for_the_activity_that_stands_out),
          CASE(references_count_where_they_are_much_of_what_survives),
          CASE(many_references_are_to_blame_for_the_cards_that_point_to_them),
          CASE(other_roots_are_the_string_table_only_if_that_is_large),
          CASE(work_is_serial_if_nearly_all_workers_idle))
