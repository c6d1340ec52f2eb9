/* When a heap counts as full, and which finding gets the blame. */
#include "story.h"

TEST(a_full_heap_states_its_figures)
{
    begin("Parallel", "17", 128);
    assert_int_equal(repeat(35, full(91, 127, 124), 9), FINDING_HEAP_FULL);
    assert_findings("heap_full");
    assert_contains(FIRST.text, "35 full collections took 3.19s (91% of the time) and left 124 of "
                                "128 MB in use");
    assert_int_equal(story.summary.heap.live_bytes, 124 * MB);
}

TEST(two_full_collections_in_a_pause_count_as_two)
{
    struct pause pause;

    begin("Parallel", "17", 128);
    pause = full(180, 127, 124);
    struct gc both[] = {pause.gc.items[0], pause.gc.items[0]};

    pause.gc.items = both;
    pause.gc.count = COUNT_OF(both);
    repeat(5, pause, 9);
    assert_findings("heap_full");
    assert_contains(FIRST.text, "10 full collections took 900ms");
}

TEST(full_collections_that_free_much_are_not_a_full_heap)
{
    begin("Parallel", "17", 128);
    repeat(35, full(91, 127, 40), 9);
    assert_findings("survivors");
}

TEST(a_full_old_generation_is_a_full_heap)
{
    struct pause pause;

    begin("Serial", "8", 128);
    SIZES.young_max_bytes = 64 * MB;
    pause = full(100, 110, 63);
    pause.gc.items->old_after_bytes = 63 * MB;
    repeat(10, pause, 20);
    assert_findings("heap_full");
}

TEST(g1_can_be_full_without_a_full_collection)
{
    begin("G1", "21", 100);
    assert_int_equal(repeat(9, collection(GC_MINOR, NULL, 5, 97, 95), 5), UNKNOWN);
    assert_int_equal(repeat(40, collection(GC_MINOR, NULL, 5, 97, 95), 5), FINDING_HEAP_FULL);
    assert_int_equal(once(young(5)), UNKNOWN);
}

TEST(without_a_maximum_only_futile_collections_show_a_full_heap)
{
    begin("Serial", "17", UNKNOWN);
    for (int64_t mb = 10; mb < 100; mb *= 2)
        assert_int_not_equal(repeat(1, full(50, mb, mb), 5), FINDING_HEAP_FULL);
    assert_int_equal(repeat(5, full(100, 82, 80), 5), FINDING_HEAP_FULL);
    assert_contains(findings(), "heap_full");
    assert_contains(FIRST.text, "left 80 MB in use");
}

static void cycle(const char *cause, int64_t before_mb, int64_t live_mb)
{
    tell(&(struct record){RECORD_COLLECTION, .collection = {.name = "Z",
                                                            .pauses = 3,
                                                            .cause = cause,
                                                            .heap_before_bytes = before_mb * MB,
                                                            .allocated_bytes = 100 * MB,
                                                            .live_bytes = live_mb * MB}},
         0);
}

TEST(stalls_are_of_a_full_heap_only_if_cycles_leave_it_full)
{
    const char *const kinds[] = {"allocation", "relocation", "pacing"};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (int is_full = 0; is_full < 2; is_full++) {
            begin("ZGC", "21", 100);
            cycle(NULL, 100, is_full ? 95 : 30);
            stall(kinds[i], 500, NULL);
            assert_findings(is_full ? "heap_full" : "allocation_stall");
            assert_int_equal(FIRST.lost_ns, 500 * MS);
        }
    }
}

TEST(a_stall_shows_how_much_of_the_heap_can_be_had)
{
    for (int is_stall = 0; is_stall < 2; is_stall++) {
        begin("ZGC", "11", 128);
        cycle(is_stall ? "Allocation Stall" : "Proactive", 92, 90);
        stall("allocation", 500, NULL);
        assert_findings(is_stall ? "heap_full" : "allocation_stall");
    }
}

TEST(the_stalls_on_the_way_to_a_full_heap_are_part_of_that)
{
    for (int64_t early_ms = 300; early_ms <= 900; early_ms *= 3) {
        begin("ZGC", "21", 100);
        cycle(NULL, 100, 60);
        stall("allocation", early_ms, NULL);
        cycle(NULL, 100, 95);
        stall("allocation", 500, NULL);
        assert_findings(early_ms < 500 ? "heap_full" : "allocation_stall heap_full");
        assert_int_equal(FIRST.lost_ns, (early_ms < 500 ? 800 : 900) * MS);
    }
}

TEST(what_is_live_is_taken_when_the_old_generation_was_last_collected)
{
    const int64_t old_mb[] = {100, 300, 500, 250, 200, 280};

    begin("G1", "21", 1000);
    once(full(5, 50, 20));
    for (size_t i = 0; i < COUNT_OF(old_mb); i++) {
        struct pause pause = collection(GC_MINOR, NULL, 5, 700, old_mb[i] + 10);

        pause.gc.items->old_after_bytes = old_mb[i] * MB;
        once(pause);
    }
    assert_findings("");
    assert_int_equal(story.summary.heap.first_live_bytes, 20 * MB);
    assert_int_equal(story.summary.heap.live_bytes, 210 * MB);
}

TEST(the_dump_of_a_dying_jvm_counts_for_what_it_ran_out_of)
{
    const char *const causes[] = {"Allocation Failure", "Metadata GC Clear Soft References"};

    for (int of_metaspace = 0; of_metaspace < 2; of_metaspace++) {
        begin("G1", "17", 64);
        story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
        repeat(2, collection(GC_FULL, causes[of_metaspace], 20, 63, of_metaspace ? 9 : 62), 0);
        once(asked_by(operation("HeapDumper", 900), "main", TEXTS("Shop.order")));
        assert_findings(of_metaspace ? "metaspace" : "heap_full");
        assert_contains(FIRST.text, "An OutOfMemoryError followed");
        assert_lacks(FIRST.advice, "less often");
    }
    begin("G1", "17", 64);
    story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
    once(asked_by(operation("HeapDumper", 900), "Attach Listener", (text_list){0}));
    assert_findings("heap_dump");
}

TEST(running_out_is_reported_however_little_time_it_took)
{
    for (int of_metaspace = 0; of_metaspace < 2; of_metaspace++) {
        begin("G1", "17", 64);
        story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
        repeat(20, held_up(young(400), CAUSE_CPU_THROTTLED, PART_THROTTLED, 95), 100);
        once(of_metaspace ? collection(GC_FULL, "Metadata GC Clear Soft References", 10, 20, 9)
                          : full(10, 63, 62));
        assert_int_equal(once(asked_by(operation("HeapDumper", 15), "main", TEXTS("Shop.order"))),
                         of_metaspace ? FINDING_METASPACE : FINDING_HEAP_FULL);
        assert_findings(of_metaspace ? "cpu_throttled metaspace" : "cpu_throttled heap_full");
        assert_true(story.summary.findings.items[1].lost_ns >= (of_metaspace ? 25 : 15) * MS);
    }
}

TEST(a_wait_in_the_last_dump_is_judged_as_any_other)
{
    struct pause dump = asked_by(operation("HeapDumper", 15), "main", TEXTS("Shop.order"));

    for (int percent = 60; percent <= 100; percent += 40) {
        begin("G1", "17", 64);
        story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
        once(held_up(dump, CAUSE_CPU_CONTENTION, PART_CPU_WAIT, percent));
        assert_findings("heap_full");
        assert_contains(FIRST.text, "An OutOfMemoryError followed");
    }
    begin("G1", "17", 64);
    story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
    dump.duration_ns = 3 * SECOND;
    dump.verdict.culprit.syscall = "write";
    dump.verdict.culprit.file = "/mnt/nfs/shop.hprof";
    once(held_up(dump, CAUSE_BLOCKED_IO, PART_BLOCKED, 90));
    assert_findings("blocked_io heap_full");
    assert_contains(FIRST.advice, "until the heap dump is written to /mnt/nfs/shop.hprof");
}

TEST(a_soft_cache_is_not_blamed_for_an_out_of_memory_error)
{
    for (int dies = 0; dies < 2; dies++) {
        struct pause clearing;

        begin("Serial", "17", 128);
        story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
        clearing = full(90, 127, 20);
        clearing.gc.items->soft_references = 5000;
        repeat(5, full(90, 127, 124), 10);
        once(clearing);
        repeat(20, full(90, 127, 124), 10);
        if (dies)
            once(asked_by(operation("HeapDumper", 900), "main", TEXTS("Shop.order")));
        assert_findings("heap_full");
        assert_contains(FIRST.advice, dies ? "-Xmx256m" : "Limit the size of the cache");
        assert_contains(FIRST.advice, "look for a leak");
    }
}

TEST(a_failed_evacuation_is_blamed_on_humongous_objects_if_they_take_the_room)
{
    for (int64_t humongous_mb = 0; humongous_mb <= 200; humongous_mb += 200) {
        struct pause pause;

        begin("G1", "17", 400);
        pause = collection(GC_MINOR, "G1 Evacuation Pause", 300, 390, 300);
        pause.gc.items->evacuation_failed = true;
        pause.gc.items->humongous_bytes = humongous_mb * MB;
        repeat(2, pause, 1000);
        assert_findings(humongous_mb ? "humongous" : "evacuation_failure");
    }
}

RUN_TESTS(CASE(a_full_heap_states_its_figures), CASE(two_full_collections_in_a_pause_count_as_two),
          CASE(full_collections_that_free_much_are_not_a_full_heap),
          CASE(a_full_old_generation_is_a_full_heap),
          CASE(g1_can_be_full_without_a_full_collection),
          CASE(without_a_maximum_only_futile_collections_show_a_full_heap),
          CASE(stalls_are_of_a_full_heap_only_if_cycles_leave_it_full),
          CASE(a_stall_shows_how_much_of_the_heap_can_be_had),
          CASE(the_stalls_on_the_way_to_a_full_heap_are_part_of_that),
          CASE(what_is_live_is_taken_when_the_old_generation_was_last_collected),
          CASE(the_dump_of_a_dying_jvm_counts_for_what_it_ran_out_of),
          CASE(running_out_is_reported_however_little_time_it_took),
          CASE(a_wait_in_the_last_dump_is_judged_as_any_other),
          CASE(a_soft_cache_is_not_blamed_for_an_out_of_memory_error),
          CASE(a_failed_evacuation_is_blamed_on_humongous_objects_if_they_take_the_room))
