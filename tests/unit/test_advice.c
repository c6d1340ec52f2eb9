/* That advice fits the JDK, the collector and the flags. `make incidents` shows that it helps. */
#include "story.h"

static const char *advice(void)
{
    assert_string_not_equal(findings(), "");
    return FIRST.advice;
}

TEST(a_full_heap_is_doubled_or_searched_for_a_leak)
{
    begin("G1", "17", 128);
    SIZES.heap_initial_bytes = 128 * MB;
    once(young(5));
    repeat(5, full(100, 127, 124), 10);
    assert_contains(advice(), "set -Xms256m -Xmx256m (now 128 MB)");
    assert_contains(FIRST.advice, "look for a leak: `jcmd 42 GC.class_histogram`");
    assert_contains(FIRST.text, "grown from 10 MB");
}

TEST(a_heap_full_of_soft_references_is_not_enlarged)
{
    for (int64_t cleared = 50; cleared <= 50000; cleared *= 1000) {
        struct pause clearing;

        begin("Parallel", "17", 128);
        clearing = full(100, 127, 10);
        clearing.gc.items->soft_references = cleared;
        repeat(5, full(100, 127, 124), 10);
        once(clearing);
        assert_contains(advice(), cleared == 50 ? "-Xmx256m" : "-XX:SoftRefLRUPolicyMSPerMB=0");
    }
}

TEST(running_out_of_metaspace_is_reported_however_short_and_with_its_peak)
{
    const char *const causes[] = {"Metadata GC Threshold", "Metadata GC Clear Soft References",
                                  "Metadata GC Threshold"};

    begin("G1", "17", 512);
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        struct pause pause = collection(GC_FULL, causes[i], 10, 60, 10);

        pause.gc.items->metaspace_bytes = (i < 2 ? 30 : 4) * MB;
        repeat(1, pause, 1);
    }
    assert_findings("metaspace");
    assert_contains(FIRST.text, "has reached its limit");
    assert_contains(FIRST.text, "Up to 30 MB");
}

static const char *on_survivors(const char *collector, int64_t young_mb, int64_t goal_ms)
{
    begin(collector, "21", 16384);
    SIZES.young_min_bytes = MB;
    SIZES.young_max_bytes = young_mb * MB;
    SIZES.pause_goal_ns = goal_ms * MS;
    repeat(50, young(100), 300);
    return advice();
}

TEST(a_young_generation_is_enlarged_within_reason_and_never_fixed_for_g1)
{
    assert_contains(on_survivors("Parallel", 1024, 0), "-Xmn4g -Xms19g -Xmx19g");
    assert_contains(on_survivors("Parallel", 8192, 0), "-Xmn23g -Xms31g -Xmx31g");
    assert_contains(on_survivors("G1", 9830, 50), "-XX:MaxGCPauseMillis=400 (now 50)");
    assert_contains(on_survivors("G1", 9830, 500), "Set -Xmx31g");
}

TEST(a_larger_heap_keeps_its_references_small)
{
    begin("G1", "17", 20480);
    repeat(5, full(100, 20400, 20300), 10);
    assert_contains(advice(), "-Xmx31g");
}

static const char *on_humongous(int64_t heap_mb, int64_t object_kb)
{
    struct pause pause;

    begin("G1", "21", heap_mb);
    SIZES.region_bytes = MB;
    pause = collection(GC_MINOR, "G1 Humongous Allocation", 20, 60, 10);
    pause.gc.items->humongous_object_bytes = object_kb << 10;
    repeat(50, pause, 20);
    return advice();
}

TEST(regions_are_enlarged_only_as_far_as_g1_allows)
{
    assert_contains(on_humongous(1024, 600), "-XX:G1HeapRegionSize=4m");
    assert_contains(on_humongous(4096, 10000), "-XX:G1HeapRegionSize=32m");
    assert_lacks(on_humongous(4096, 20000), "G1HeapRegionSize");
    assert_contains(on_humongous(65536, 20000), "-XX:G1HeapRegionSize=128m");
    assert_lacks(on_humongous(128, 10000), "G1HeapRegionSize");
}

TEST(a_metaspace_limit_is_raised_with_the_threshold)
{
    begin("Parallel", "17", 512);
    SIZES.metaspace_max_bytes = 64 * MB;
    repeat(5, collection(GC_FULL, "Metadata GC Threshold", 100, 60, 10), 100);
    assert_contains(advice(), "-XX:MetaspaceSize=256m -XX:MaxMetaspaceSize=256m");
}

static const char *on_system_gc(const char *collector, const char *flag, const char *caller)
{
    begin(collector, "17", 512);
    story.about.jvm.flags = TEXTS(flag);
    repeat(6,
           asked_by(collection(GC_FULL, "System.gc()", 400, 60, 10), "cleaner",
                    TEXTS("java.lang.Runtime.gc", "java.lang.System.gc", caller)),
           1000);
    return advice();
}

TEST(advice_on_system_gc_goes_by_its_caller)
{
    assert_contains(on_system_gc("G1", "", "Cache.purge"),
                    "Cache.purge. Until then, -XX:+ExplicitGCInvokesConcurrent");
    assert_string_equal(story.summary.by_requester.items->name, "cleaner");
    assert_contains(on_system_gc("Parallel", "", "Cache.purge"), "-XX:+DisableExplicitGC");
    assert_lacks(on_system_gc("G1", "ExplicitGCInvokesConcurrent", "Cache.purge"), "Concurrent");
    assert_contains(on_system_gc("G1", "", "sun.rmi.transport.GC$Daemon.run"), "gcInterval");
    assert_contains(on_system_gc("G1", "", "java.nio.Bits.reserveMemory"),
                    "-XX:MaxDirectMemorySize=2g");
    assert_lacks(FIRST.advice, "DisableExplicitGC");
}

TEST(only_who_asks_again_and_again_is_told_to_ask_less_often)
{
    const char *const operations[] = {"HeapDumper", "GC_HeapInspection", "ThreadDump",
                                      "RedefineClasses", "RevokeBias"};

    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        for (int count = 1; count <= 4; count += 3) {
            begin("G1", "11", 512);
            repeat(count, asked_by(operation(operations[i], 500), "monitor", (text_list){0}), 500);
            assert_int_equal(strstr(advice(), "less often") != NULL,
                             count > 1 && !same_text(operations[i], "RevokeBias"));
        }
    }
}

static const char *on_wait(enum cause cause, struct culprit culprit, const char *version,
                           const char *flag)
{
    struct pause pause;

    begin("G1", version, 512);
    story.about.jvm.flags = TEXTS(flag);
    pause =
        held_up(young(1000), cause, cause == CAUSE_CPU_THROTTLED ? PART_THROTTLED : PART_OTHER, 80);
    pause.cpu.on_cpu_ns = 750 * MS;
    pause.verdict.culprit = culprit;
    once(pause);
    return advice();
}

TEST(a_quota_is_raised_to_what_the_jvm_would_have_used)
{
    struct culprit quota = {.cgroup = "/pod", .quota_us = 50000, .period_us = 100000};

    assert_string_equal(on_wait(CAUSE_CPU_THROTTLED, quota, "17", ""),
                        "Raise the CPU quota of /pod from 0.5 to 4 CPUs, or remove it.");
    assert_string_equal(story.summary.advice.items->text, FIRST.advice);
}

TEST(a_cause_has_the_advice_of_its_finding)
{
    struct pause pause = held_up(young(400), CAUSE_CPU_THROTTLED, PART_THROTTLED, 80);

    begin("G1", "17", 512);
    pause.verdict.culprit = (struct culprit){.cgroup = "/a", .quota_us = 5, .period_us = 10};
    once(pause);
    /* It is longer, but less of it is the quota's. */
    pause = collection(GC_FULL, "System.gc()", 500, 60, 10);
    pause = held_up(pause, CAUSE_CPU_THROTTLED, PART_THROTTLED, 60);
    pause.verdict.culprit = (struct culprit){.cgroup = "/b", .quota_us = 5, .period_us = 10};
    once(pause);
    assert_findings("cpu_throttled explicit_gc");
    assert_contains(FIRST.advice, "quota of /a");
    assert_string_equal(story.summary.advice.items->text, FIRST.advice);
}

TEST(a_flag_is_advised_only_where_it_exists_and_is_not_set)
{
    struct culprit log = {.syscall = "write", .file = "/gc.log"};

    assert_contains(on_wait(CAUSE_BLOCKED_IO, log, "17.0.15", ""), "add -Xlog:async");
    assert_lacks(on_wait(CAUSE_BLOCKED_IO, log, "17.0.15", "Xlog:async"), "-Xlog");
    assert_lacks(on_wait(CAUSE_BLOCKED_IO, log, "11.0.2", ""), "-Xlog");
    assert_contains(on_wait(CAUSE_SLOW_SAFEPOINT, no_culprit, "11", ""), "LoopStripMiningIter");
    assert_lacks(on_wait(CAUSE_SLOW_SAFEPOINT, no_culprit, "1.8.0_472", ""), "LoopStripMiningIter");
    assert_lacks(on_wait(CAUSE_SLOW_SAFEPOINT, no_culprit, "11", "UseCountedLoopSafepoints"),
                 "-XX");
    assert_contains(on_wait(CAUSE_KERNEL_WORK, no_culprit, "17", ""),
                    "AlwaysPreTouch and -Xms512m");
    assert_lacks(on_wait(CAUSE_KERNEL_WORK, no_culprit, "17", "AlwaysPreTouch"), "AlwaysPreTouch");
}

TEST(a_rival_is_named)
{
    struct culprit other = {.pid = 7, .comm = "java", .name = "batch.jar"};
    struct culprit own = {.pid = 42, .comm = "java", .rival_thread = "encoder-1"};

    assert_contains(on_wait(CAUSE_CPU_CONTENTION, other, "17", ""), "Move batch.jar (PID 7)");
    assert_contains(on_wait(CAUSE_CPU_CONTENTION, own, "17", ""), "like \"encoder-1\"");
    assert_contains(FIRST.text, "encoder-1");
}

TEST(a_tool_that_is_slow_to_read_is_not_taken_for_a_log)
{
    begin("G1", "17", 512);
    struct pause dump = held_up(operation("PrintThreads", 500), CAUSE_BLOCKED_IO, PART_BLOCKED, 99);

    dump.requester.client = (struct client){7, "jstack"};
    dump.verdict.culprit.syscall = "write";
    dump.verdict.culprit.file = "socket:[717931]";
    once(dump);
    assert_contains(advice(), "until jstack has read its answer");
}

RUN_TESTS(CASE(a_full_heap_is_doubled_or_searched_for_a_leak),
          CASE(a_heap_full_of_soft_references_is_not_enlarged),
          CASE(running_out_of_metaspace_is_reported_however_short_and_with_its_peak),
          CASE(a_young_generation_is_enlarged_within_reason_and_never_fixed_for_g1),
          CASE(a_larger_heap_keeps_its_references_small),
          CASE(regions_are_enlarged_only_as_far_as_g1_allows),
          CASE(a_metaspace_limit_is_raised_with_the_threshold),
          CASE(advice_on_system_gc_goes_by_its_caller),
          CASE(only_who_asks_again_and_again_is_told_to_ask_less_often),
          CASE(a_quota_is_raised_to_what_the_jvm_would_have_used),
          CASE(a_cause_has_the_advice_of_its_finding),
          CASE(a_flag_is_advised_only_where_it_exists_and_is_not_set), CASE(a_rival_is_named),
          CASE(a_tool_that_is_slow_to_read_is_not_taken_for_a_log))
