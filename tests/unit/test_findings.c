/* Which findings a JVM gets, and in which order. */
#include <stdlib.h>

#include "model/copy.h"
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

TEST(a_storm_with_no_gaps_is_not_a_share_of_itself)
{
    begin("Serial", "17", 128);
    run_for(86400000);
    repeat(5, full(90, 127, 124), 0);
    assert_findings("heap_full");
    assert_contains(FIRST.text, "took 450ms without a break");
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

TEST(each_cause_of_waiting_is_a_finding_under_its_own_name)
{
    for (enum cause cause = 0; (int)cause < CAUSES; cause++) {
        if (cause_is_healthy((int)cause))
            continue;
        begin("G1", "17", 512);
        repeat(5, held_up(young(200), cause, PART_OTHER, 90), 500);
        assert_findings(cause_names[cause]);
        assert_int_equal(FIRST.lost_ns, cause == CAUSE_KERNEL_WORK ? SECOND : 900 * MS);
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
    assert_int_equal(FIRST.lost_ns, 780 * MS);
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

TEST(a_rival_gets_its_part_of_the_pauses_that_it_did_not_decide)
{
    struct pause decided = held_up(young(100), CAUSE_CPU_CONTENTION, PART_CPU_WAIT, 60);

    decided.verdict.culprit.comm = "backup";
    for (int has_decided = 0; has_decided < 2; has_decided++) {
        begin("G1", "17", 512);
        repeat(has_decided * 10, decided, 100);
        repeat(10, held_up(young(200), CAUSE_GC_WORK, PART_CPU_WAIT, 40), 100);
        assert_findings(has_decided ? "cpu_contention survivors" : "survivors");
        assert_int_equal(FIRST.lost_ns, (has_decided ? 1400 : 2000) * MS);
    }
    assert_contains(FIRST.advice, "Move backup");
    assert_int_equal(story.summary.findings.items[1].lost_ns, 1200 * MS);
}

static struct pause behind(const char *comm, int64_t pid, const char *pod, int64_t ms)
{
    struct pause pause = held_up(young(ms), CAUSE_CPU_CONTENTION, PART_CPU_WAIT, 100);

    pause.verdict.culprit.comm = comm;
    pause.verdict.culprit.pid = pid;
    pause.verdict.culprit.cgroup = "/some";
    pause.verdict.culprit.names = (struct names){pod ? "jobs" : NULL, pod, NULL};
    return pause;
}

TEST(the_rival_that_cost_most_is_blamed_and_not_the_longest_pauses)
{
    begin("G1", "17", 512);
    repeat(1, behind("mkfs", 7, NULL, 500), 100);
    for (int turn = 0; turn < 30; turn++) {
        const char *comm = arena_printf(&story.arena, "passer-%d", turn);

        repeat(1, behind(comm, 100 + turn, NULL, 50), 100);
        repeat(2, behind(turn % 2 ? "sh" : "gzip", 200 + turn, "batch-1", 50), 100);
    }
    assert_findings("cpu_contention");
    assert_contains(FIRST.text, " in pod jobs/batch-1) held the CPU for ");
    assert_contains(FIRST.text, "of the wait in pauses, and others for the rest");
    assert_contains(FIRST.advice, " in pod jobs/batch-1) to other CPUs");
}

TEST(a_rival_seen_in_pauses_is_a_lead_for_the_wait_outside_them)
{
    for (int64_t ms = 1; ms <= 40; ms *= 40) {
        begin("G1", "17", 512);
        run_for(5000);
        repeat(1, behind("gzip", 7, NULL, ms), 0);
        for (int second = 0; second < 10; second++)
            holdup(HOLDUP_CPU, 500, no_culprit);
        assert_findings("cpu_contention");
        assert_int_equal(strstr(FIRST.text, "in its pauses, gzip (PID 7") != NULL, ms == 40);
        assert_contains(FIRST.advice, "Move the competing processes");
        assert_in_range(FIRST.first_ns, 5 * SECOND, 5 * SECOND + ms * MS);
        assert_int_equal(FIRST.last_ns, story.now_ns);
    }
}

TEST(a_late_thread_that_has_had_enough_cpu_is_blamed_even_on_a_busy_host)
{
    for (int64_t ran_ms = 20; ran_ms <= 2000; ran_ms *= 100) {
        struct open_pause open = {behind("make", 7, NULL, 8000), 8 * SECOND, 8 * SECOND,
                                  PHASE_REACHING, ENDED_BY_TRACE};
        struct verdict *verdict = &open.so_far.verdict;

        open.so_far.breakdown[PART_STRAGGLER] = ran_ms * MS;
        verdict->culprit.thread = "builder";
        verdict->culprit.java.stack = TEXTS("Hang.mix", "Hang.run");
        verdict->notes.items = &(struct note){"late_thread", ""};
        verdict->notes.count = 1;
        begin("G1", "17", 512);
        tell(&(struct record){RECORD_OPEN_PAUSE, .open_pause = open}, 8 * SECOND);
        assert_findings("frozen");
        assert_contains(FIRST.advice, ran_ms == 20 ? "Move make" : "allocation in Hang.mix");
    }
}

static struct pause faulting(struct pause pause, int64_t faults, int64_t system_ms)
{
    pause.cpu.minor_faults = faults;
    pause.cpu.system_ns = system_ms * MS;
    return pause;
}

TEST(page_faults_are_not_charged_to_the_work_that_met_them)
{
    for (int64_t faults = 10; faults <= 10000; faults *= 1000) {
        struct pause pause;

        begin("CMS", "8", 2048);
        pause = faulting(busy_with(young(100), ACTIVITY_OLD_TO_YOUNG, 80), faults, 45);
        repeat(2, held_up(pause, CAUSE_KERNEL_WORK, PART_WORK, 100), 10);
        repeat(10, pause, 10);
        assert_findings(faults > 10 ? "kernel_work" : "old_to_young kernel_work");
        assert_int_equal(FIRST.lost_ns, (faults > 10 ? 1200 : 1000) * MS);
    }
}

TEST(a_rival_of_long_ago_is_not_blamed_for_a_later_wait)
{
    struct pause decided =
        held_up(operation("Cleanup", 1), CAUSE_CPU_CONTENTION, PART_CPU_WAIT, 90);

    decided.verdict.culprit.comm = "kworker/0:1";
    begin("G1", "17", 512);
    repeat(1, decided, 60000);
    repeat(50, held_up(young(200), CAUSE_GC_WORK, PART_CPU_WAIT, 40), 100);
    assert_findings("survivors");
    assert_int_equal(FIRST.lost_ns, 10 * SECOND);
}

TEST(an_open_pause_outlives_the_lists_that_it_came_with)
{
    struct record record = {RECORD_OPEN_PAUSE,
                            .open_pause = {operation("RevokeBias", 900), 900 * MS, 900 * MS,
                                           PHASE_OPERATION, ENDED_BY_RELEASE}};
    struct safepoint_stats *stats = &record.open_pause.so_far.safepoint;

    begin("Parallel", "8", 512);
    stats->cleanup_ns = 800 * MS;
    stats->cleanup_tasks.items = must_alloc(sizeof(struct cleanup_task));
    stats->cleanup_tasks.items[stats->cleanup_tasks.count++] =
        (struct cleanup_task){"deflating idle monitors", 800 * MS};
    struct record *copy = record_copy(&record, NULL);

    tell(&record, 900 * MS);
    free(stats->cleanup_tasks.items);
    assert_findings("cleanup");
    assert_string_equal(copy->open_pause.so_far.safepoint.cleanup_tasks.items->name,
                        "deflating idle monitors");
    free(copy);
}

TEST(a_rival_of_long_ago_is_not_revived_by_a_holdup_or_an_open_pause)
{
    struct pause decided = held_up(young(1), CAUSE_CPU_CONTENTION, PART_CPU_WAIT, 90);
    struct open_pause open = {held_up(young(900), CAUSE_GC_WORK, PART_CPU_WAIT, 40), 900 * MS,
                              900 * MS, PHASE_OPERATION, ENDED_BY_TRACE};

    begin("G1", "17", 512);
    repeat(1, decided, 60000);
    holdup(HOLDUP_CPU, 50, no_culprit);
    repeat(50, held_up(young(200), CAUSE_GC_WORK, PART_CPU_WAIT, 40), 100);
    assert_findings("survivors");
    assert_int_equal(FIRST.lost_ns, 10 * SECOND);
    begin("G1", "17", 512);
    repeat(1, decided, 3600000);
    tell(&(struct record){RECORD_OPEN_PAUSE, .open_pause = open}, 900 * MS);
    assert_findings("");
}

TEST(page_faults_are_charged_until_a_collection_has_none_however_far_apart_they_come)
{
    struct pause pause;

    begin("G1", "17", 16384);
    pause = faulting(young(2000), 200000, 800);
    repeat(1, held_up(pause, CAUSE_KERNEL_WORK, PART_WORK, 100), 15000);
    repeat(20, pause, 15000);
    repeat(1, young(10), 15000);
    once(pause);
    findings();
    assert_int_equal(finding_lost_ns(&story.totals->findings, FINDING_KERNEL_WORK), 42 * SECOND);
}

TEST(system_time_is_charged_to_page_faults_only_if_they_explain_it)
{
    /* Too few faults for the time; then too little time for the one worker that is awake. */
    const int64_t table[][2] = {{1000, 800}, {100000, 280}};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct pause pause;

        begin("G1", "17", 2048);
        pause = faulting(busy_with(young(2000), ACTIVITY_IDLE, 60), table[i][0], table[i][1]);
        repeat(1, held_up(young(100), CAUSE_KERNEL_WORK, PART_WORK, 100), 10);
        repeat(3, pause, 10);
        assert_findings("survivors");
        assert_int_equal(FIRST.lost_ns, 6 * SECOND);
    }
}

TEST(a_long_cleanup_is_reported_beside_page_faults)
{
    struct pause pause;

    begin("G1", "11", 2048);
    pause = faulting(young(100), 10000, 45);
    pause.safepoint.cleanup_ns = 45 * MS;
    repeat(1, held_up(young(100), CAUSE_KERNEL_WORK, PART_WORK, 100), 10);
    repeat(10, pause, 10);
    assert_findings("kernel_work cleanup");
    assert_int_equal(FIRST.lost_ns, 650 * MS);
}

TEST(a_little_steal_or_a_small_loss_beside_the_fault_is_not_reported)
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
          CASE(a_storm_shows_however_long_the_calm_around_it),
          CASE(a_storm_with_no_gaps_is_not_a_share_of_itself),
          CASE(a_collection_counts_for_its_cause), CASE(an_operation_counts_for_its_purpose),
          CASE(each_cause_of_waiting_is_a_finding_under_its_own_name),
          CASE(time_in_and_outside_pauses_is_one_finding),
          CASE(a_needless_pause_that_is_held_up_is_shared_between_two),
          CASE(a_rival_gets_its_part_of_the_pauses_that_it_did_not_decide),
          CASE(the_rival_that_cost_most_is_blamed_and_not_the_longest_pauses),
          CASE(a_rival_seen_in_pauses_is_a_lead_for_the_wait_outside_them),
          CASE(a_late_thread_that_has_had_enough_cpu_is_blamed_even_on_a_busy_host),
          CASE(page_faults_are_not_charged_to_the_work_that_met_them),
          CASE(a_rival_of_long_ago_is_not_blamed_for_a_later_wait),
          CASE(an_open_pause_outlives_the_lists_that_it_came_with),
          CASE(a_rival_of_long_ago_is_not_revived_by_a_holdup_or_an_open_pause),
          CASE(page_faults_are_charged_until_a_collection_has_none_however_far_apart_they_come),
          CASE(system_time_is_charged_to_page_faults_only_if_they_explain_it),
          CASE(a_long_cleanup_is_reported_beside_page_faults),
          CASE(a_little_steal_or_a_small_loss_beside_the_fault_is_not_reported),
          CASE(stalls_count_for_what_they_waited_for),
          CASE(a_pause_that_has_not_ended_is_frozen_once_it_is_old),
          CASE(a_findings_time_never_falls_and_all_stay_within_the_time_lost))
