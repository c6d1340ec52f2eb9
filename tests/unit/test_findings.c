/* Which findings a JVM gets, and in which order. */
#include "story.h"

TEST(ordinary_collections_are_no_finding)
{
    begin("G1", "17", 512);
    assert_int_equal(repeat(2000, busy_with(young(8), ACTIVITY_OLD_TO_YOUNG, 90), 200), UNKNOWN);
    repeat(20, busy_with(young(150), ACTIVITY_COPY, 100), 10000);
    repeat(50, operation("ThreadDump", 2), 1000);
    once(collection(GC_FULL, "System.gc()", 20, 60, 10));
    once(collection(GC_MINOR, "Metadata GC Threshold", 40, 60, 10));
    assert_findings("");
}

TEST(a_large_heaps_odd_long_pause_is_no_finding)
{
    begin("G1", "21", 16384);
    story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
    for (int hour = 0; hour < 3; hour++) {
        repeat(1000, busy_with(young(40), ACTIVITY_COPY, 100), 800);
        repeat(1, young(1500), 0);
        repeat(1000, young(10), 200);
        once(collection(GC_MINOR, "G1 Humongous Allocation", 110, 9000, 2000));
        once(busy_with(young(150), ACTIVITY_OLD_TO_YOUNG, 70));
        run_for(60000);
        once(collection(GC_FULL, "G1 Periodic Collection", 300, 1100, 1000));
    }
    assert_findings("");
    begin("G1", "21", 16384);
    once(collection(GC_FULL, "Heap Inspection Initiated GC", 900, 15000, 13500));
    repeat(60, collection(GC_MINOR, NULL, 40, 15500, 13500), 60000);
    assert_findings("heap_inspection");
}

TEST(one_long_collection_is_a_finding_if_it_fills_the_trace)
{
    for (int64_t calm_s = 50; calm_s <= 5000; calm_s *= 100) {
        begin("Parallel", "17", 16384);
        repeat(1, full(8000, 15000, 9000), calm_s * 1000);
        assert_findings(calm_s == 50 ? "survivors" : "");
    }
}

TEST(what_was_tolerated_is_not_charged_later)
{
    begin("G1", "17", 128);
    repeat(480, operation("ThreadDump", 20), 60000);
    once(operation("ThreadDump", 300));
    repeat(480, operation("ThreadDump", 20), 60000);
    repeat(20, full(100, 127, 124), 10);
    assert_findings("heap_full thread_dump");
    assert_in_range(story.summary.findings.items[1].lost_ns, 300 * MS, 320 * MS);
}

TEST(a_dump_is_of_a_dying_jvm_only_on_evidence)
{
    begin("G1", "17", 16384);
    story.about.jvm.flags = TEXTS("HeapDumpOnOutOfMemoryError");
    once(young(5));
    once(asked_by(operation("HeapDumper", 3000), "http-nio-exec-1", (text_list){0}));
    assert_findings("heap_dump");
}

TEST(a_storm_shows_however_long_the_calm_around_it)
{
    begin("Serial", "17", 128);
    run_for(86400000);
    repeat(5, full(90, 127, 124), 10);
    run_for(86400000);
    assert_findings("heap_full");
    assert_int_equal(FIRST.lost_ns, 450 * MS);
    assert_contains(FIRST.text, "of a stretch of 490ms");
}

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

TEST(full_collections_that_free_much_are_no_full_heap)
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

TEST(without_a_maximum_only_futile_collections_tell)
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

TEST(a_failed_evacuation_is_owed_to_humongous_objects_if_they_take_the_room)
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

TEST(a_collection_counts_for_its_cause)
{
    const char *const table[][2] = {{"System.gc()", "explicit_gc"},
                                    {"Diagnostic Command", "explicit_gc"},
                                    {"JvmtiEnv ForceGarbageCollection", "explicit_gc"},
                                    {"Heap Dump Initiated GC", "heap_dump"},
                                    {"Heap Inspection Initiated GC", "heap_inspection"},
                                    {"Metadata GC Threshold", "metaspace"},
                                    {"Last ditch collection", "metaspace"},
                                    {"CodeCache GC Aggressive", "code_cache"},
                                    {"G1 Humongous Allocation", "humongous"}};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        begin("G1", "21", 512);
        repeat(6, collection(GC_FULL, table[i][0], 400, 100, 50), 1000);
        assert_findings(table[i][1]);
        assert_int_equal(FIRST.lost_ns, 2400 * MS);
        assert_string_equal(story.summary.by_gc_cause.items->name, table[i][0]);
    }
}

TEST(an_operation_counts_for_its_purpose)
{
    const char *const table[][2] = {
        {"HeapDumper", "heap_dump"},        {"GC_HeapInspection", "heap_inspection"},
        {"ThreadDump", "thread_dump"},      {"FindDeadlocks", "thread_dump"},
        {"Deoptimize", "deoptimization"},   {"RevokeBias", "biased_locks"},
        {"BulkRevokeBias", "biased_locks"}, {"Cleanup", "cleanup"},
        {"RedefineClasses", "vm_operation"}};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        begin("G1", "11", 512);
        repeat(500, operation(table[i][0], 1), 3);
        assert_findings(table[i][1]);
    }
}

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

TEST(each_cause_of_waiting_is_a_finding_under_its_own_name)
{
    for (enum cause cause = 0; (int)cause < CAUSES; cause++) {
        if (cause_is_healthy((int)cause))
            continue;
        begin("G1", "17", 512);
        repeat(5, held_up(young(200), cause, PART_OTHER, 90), 500);
        assert_findings(cause_names[cause]);
        assert_int_equal(FIRST.lost_ns, SECOND);
        assert_non_null(FIRST.advice);
    }
    for (enum holdup_kind kind = 0; kind < HOLDUP_KINDS; kind++) {
        begin("G1", "17", 512);
        holdup(kind, 700, no_culprit);
        assert_findings(holdup_kind_names[kind]);
        assert_non_null(FIRST.advice);
    }
}

TEST(time_in_and_outside_pauses_is_one_finding)
{
    begin("G1", "17", 512);
    once(held_up(young(200), CAUSE_CPU_THROTTLED, PART_THROTTLED, 90));
    holdup(HOLDUP_THROTTLED, 600, no_culprit);
    assert_findings("cpu_throttled");
    assert_int_equal(FIRST.lost_ns, 800 * MS);
}

TEST(a_needless_pause_that_is_held_up_is_shared_between_two)
{
    begin("G1", "17", 512);
    once(held_up(collection(GC_FULL, "System.gc()", 1000, 60, 10), CAUSE_CPU_THROTTLED,
                 PART_THROTTLED, 70));
    assert_findings("cpu_throttled explicit_gc");
    assert_int_equal(FIRST.lost_ns, 700 * MS);
    assert_int_equal(story.summary.findings.items[1].lost_ns, 300 * MS);
}

TEST(a_little_steal_or_a_trifle_beside_the_fault_is_not_told)
{
    begin("G1", "17", 512);
    repeat(1000, young(5), 500);
    once(held_up(young(250), CAUSE_CPU_STEAL, PART_WORK, 100));
    assert_findings("");
    begin("Serial", "17", 128);
    once(collection(GC_FULL, "System.gc()", 100, 60, 10));
    repeat(100, full(100, 127, 124), 10);
    assert_findings("heap_full");
}

TEST(stalls_count_for_what_they_waited_for)
{
    const char *const table[][2] = {
        {"jni_critical", "jni_critical"}, {"handshake", "slow_safepoint"}, {"log", "blocked_io"}};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        begin("G1", "17", 512);
        stall(table[i][0], 800, "zipper");
        assert_findings(table[i][1]);
        assert_contains(FIRST.text, "zipper");
    }
}

TEST(a_pause_that_has_not_ended_is_frozen_once_it_is_old)
{
    for (int64_t ms = 20; ms <= 2000; ms *= 100) {
        struct open_pause open = {operation("ThreadDump", ms), ms * MS, ms * MS, PHASE_OPERATION,
                                  ENDED_BY_TRACE};

        begin("G1", "17", 512);
        tell(&(struct record){RECORD_OPEN_PAUSE, .open_pause = open}, ms * MS);
        assert_findings(ms == 2000 ? "frozen" : "");
    }
}

/* gcbpf_finding_seconds_total is a counter, and time is not lost twice. */
TEST(a_findings_time_never_falls_and_all_stay_within_the_time_lost)
{
    uint64_t seed = 1;
    int64_t was_ns[FINDINGS] = {0}, all_ns = 0;

    begin("G1", "17", 128);
    for (int turn = 0; turn < 3000; turn++) {
        int64_t ms = 1 + (int64_t)random_below(&seed, 200);
        struct pause pause =
            random_below(&seed, 4)
                ? busy_with(young(ms), (enum activity)random_below(&seed, ACTIVITIES), 80)
                : full(ms, 127, (int64_t)random_below(&seed, 127));

        if (!random_below(&seed, 5))
            pause = held_up(pause, (enum cause)random_below(&seed, CAUSES), PART_OTHER, 60);
        repeat(1, pause, (int64_t)random_below(&seed, 3000));
        for (enum finding finding = 0; (int)finding < FINDINGS; finding++) {
            assert_true(finding_lost_ns(&story.totals->findings, finding) >= was_ns[finding]);
            was_ns[finding] = finding_lost_ns(&story.totals->findings, finding);
        }
    }
    findings();
    LIST_EACH (finding, story.summary.findings) {
        assert_true(finding == &FIRST || finding[-1].lost_ns >= finding->lost_ns);
        all_ns += finding->lost_ns;
    }
    assert_in_range(all_ns, 1, story.summary.time_lost_ns);
}

RUN_TESTS(CASE(ordinary_collections_are_no_finding),
          CASE(a_large_heaps_odd_long_pause_is_no_finding),
          CASE(one_long_collection_is_a_finding_if_it_fills_the_trace),
          CASE(what_was_tolerated_is_not_charged_later),
          CASE(a_dump_is_of_a_dying_jvm_only_on_evidence),
          CASE(a_storm_shows_however_long_the_calm_around_it), CASE(a_full_heap_states_its_figures),
          CASE(two_full_collections_in_a_pause_count_as_two),
          CASE(full_collections_that_free_much_are_no_full_heap),
          CASE(a_full_old_generation_is_a_full_heap),
          CASE(g1_can_be_full_without_a_full_collection),
          CASE(without_a_maximum_only_futile_collections_tell),
          CASE(stalls_are_of_a_full_heap_only_if_cycles_leave_it_full),
          CASE(a_stall_shows_how_much_of_the_heap_can_be_had),
          CASE(the_stalls_on_the_way_to_a_full_heap_are_part_of_that),
          CASE(what_is_live_is_taken_when_the_old_generation_was_last_collected),
          CASE(the_dump_of_a_dying_jvm_counts_for_what_it_ran_out_of),
          CASE(a_failed_evacuation_is_owed_to_humongous_objects_if_they_take_the_room),
          CASE(a_collection_counts_for_its_cause), CASE(an_operation_counts_for_its_purpose),
          CASE(a_slow_cleanup_is_not_the_operations_fault), CASE(a_cleanup_gets_only_its_own_time),
          CASE(many_threads_are_to_blame_for_the_cleanup_beside_their_scan),
          CASE(dead_classes_are_to_blame_when_a_large_object_has_them_unloaded),
          CASE(an_empty_old_generation_has_no_references_to_blame),
          CASE(a_long_pause_counts_for_the_activity_that_stands_out),
          CASE(references_count_where_they_are_much_of_what_survives),
          CASE(other_roots_are_the_string_table_only_if_that_is_large),
          CASE(work_is_serial_if_nearly_all_workers_idle),
          CASE(each_cause_of_waiting_is_a_finding_under_its_own_name),
          CASE(time_in_and_outside_pauses_is_one_finding),
          CASE(a_needless_pause_that_is_held_up_is_shared_between_two),
          CASE(a_little_steal_or_a_trifle_beside_the_fault_is_not_told),
          CASE(stalls_count_for_what_they_waited_for),
          CASE(a_pause_that_has_not_ended_is_frozen_once_it_is_old),
          CASE(a_findings_time_never_falls_and_all_stay_within_the_time_lost))
