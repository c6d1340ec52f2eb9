/* Which cause, culprit and notes a pause gets, given its threads' times and the evidence. */
#include "base/units.h"
#include "model/verdict.h"
#include "unit.h"

static struct arena arena;

#define JUDGE(evidence, ...)                                                                       \
    judged(evidence, (facts_list){(struct thread_facts[]){__VA_ARGS__},                            \
                                  COUNT_OF(((struct thread_facts[]){__VA_ARGS__}))})
#define NO_EVIDENCE ((struct evidence){.culprit = no_culprit})
#define VM_AWAITING_WORKERS                                                                        \
    {                                                                                              \
        .role = ROLE_VM, .whole = { [SCHED_ON_CPU] = MS, [SCHED_SLEEP] = 99 * MS }                 \
    }
#define VM_AWAITING_JAVA                                                                           \
    {                                                                                              \
        .role = ROLE_VM, .whole = {[SCHED_SLEEP] = 100 * MS}, .reaching = {                        \
            [SCHED_SLEEP] = 100 * MS                                                               \
        }                                                                                          \
    }
#define WORKER(...)                                                                                \
    {                                                                                              \
        .role = ROLE_GC, .is_worker = true, .cpus_allowed = cpus, .whole = {__VA_ARGS__},          \
        .awaited = {                                                                               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define JAVA(how, at, ...)                                                                         \
    {                                                                                              \
        .role = ROLE_JAVA, .lateness = (how), .arrived_ns = (at), .reaching = { __VA_ARGS__ }      \
    }

static size_t suspect;
static int64_t cpus = 64; /* that each worker may use */

static struct pause judged(struct evidence evidence, facts_list facts)
{
    static struct gc gc;
    struct breakdown breakdown = break_down(facts, 10);
    struct pause pause = {
        .duration_ns = active_ns(facts.items[0].whole) + facts.items[0].whole[SCHED_SLEEP],
        .gc = {&gc, 1},
        .cpu = sum_cpu_use(facts, true),
        .threads = {arena_alloc(&arena, facts.count * sizeof(struct thread)), facts.count}};

    suspect = breakdown.suspect[breakdown.largest];
    judge(&pause, facts, &breakdown, &evidence, &arena);
    return pause;
}

static struct evidence with_stack(const char *function, const char *file)
{
    static const char *frame;
    struct evidence evidence = NO_EVIDENCE;

    frame = function;
    evidence.seen = true;
    evidence.culprit.file = file;
    evidence.culprit.kernel_stack = (text_list){&frame, 1};
    return evidence;
}

TEST(workers_queued_behind_each_other_are_work_with_a_note)
{
    cpus = 1;
    struct pause pause = JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS,
                               WORKER([SCHED_ON_CPU] = 33 * MS, [SCHED_QUEUED_OWN] = 66 * MS),
                               WORKER([SCHED_ON_CPU] = 33 * MS, [SCHED_QUEUED_OWN] = 66 * MS),
                               WORKER([SCHED_ON_CPU] = 33 * MS, [SCHED_QUEUED_OWN] = 66 * MS));

    assert_int_equal(pause.verdict.cause, CAUSE_GC_WORK);
    assert_int_equal(pause.breakdown[PART_WORK], 100 * MS);
    assert_string_equal(pause.verdict.notes.items[0].text, "3 GC workers share 1 CPU");
    cpus = 64;
}

TEST(a_concurrent_thread_is_not_counted_as_a_worker)
{
    cpus = 2;
    struct pause pause = JUDGE(((struct evidence){.gc_workers = 2}), VM_AWAITING_WORKERS,
                               WORKER([SCHED_ON_CPU] = 99 * MS),
                               WORKER([SCHED_ON_CPU] = 98 * MS, [SCHED_QUEUED_OWN] = MS),
                               WORKER([SCHED_ON_CPU] = MS, [SCHED_SLEEP] = 98 * MS));

    assert_int_equal(pause.verdict.notes.count, 0);
    cpus = 64;
}

TEST(a_worker_queued_behind_native_code_waited_for_a_cpu)
{
    struct pause pause = JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS,
                               WORKER([SCHED_ON_CPU] = 19 * MS, [SCHED_QUEUED_OWN] = 80 * MS),
                               {.role = ROLE_JAVA, .awaited = {[SCHED_ON_CPU] = 80 * MS}});

    assert_int_equal(pause.verdict.cause, CAUSE_CPU_CONTENTION);
    assert_int_equal(pause.breakdown[PART_CPU_WAIT], 80 * MS);
}

TEST(uneven_work_is_noted)
{
    struct pause pause = JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS, WORKER([SCHED_ON_CPU] = 99 * MS),
                               WORKER([SCHED_ON_CPU] = MS));

    assert_string_equal(pause.verdict.notes.items[0].code, "uneven_work");
}

TEST(a_wait_that_nothing_explains_is_unknown)
{
    assert_int_equal(
        JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS, WORKER([SCHED_ON_CPU] = 5 * MS)).verdict.cause,
        CAUSE_UNKNOWN);
    assert_int_equal(
        JUDGE(NO_EVIDENCE, VM_AWAITING_JAVA, JAVA(NOT_LATE, 0, [SCHED_ON_CPU] = 100 * MS))
            .verdict.cause,
        CAUSE_UNKNOWN);
}

TEST(the_vm_thread_loses_nothing_in_the_queue_while_a_thread_has_yet_to_stop)
{
    struct thread_facts late = JAVA(SURELY_LATE, 100 * MS, [SCHED_ON_CPU] = 100 * MS);
    struct thread_facts polling = {
        .role = ROLE_VM,
        .whole = {[SCHED_QUEUED_RIVAL] = 80 * MS, [SCHED_SLEEP] = 20 * MS},
        .reaching = {[SCHED_QUEUED_RIVAL] = 80 * MS, [SCHED_SLEEP] = 20 * MS}};
    struct thread_facts starved = {.role = ROLE_VM,
                                   .whole = {[SCHED_QUEUED_RIVAL] = 100 * MS},
                                   .reaching = {[SCHED_QUEUED_RIVAL] = 100 * MS}};

    /* This one has not told it to stop yet. */
    assert_int_equal(JUDGE(NO_EVIDENCE, starved, late).breakdown[PART_CPU_WAIT], 100 * MS);
    late.is_still_awaited = true;
    assert_int_equal(JUDGE(NO_EVIDENCE, polling, late).breakdown[PART_STRAGGLER], 100 * MS);
    assert_int_equal(JUDGE(NO_EVIDENCE, starved, late).breakdown[PART_STRAGGLER], 100 * MS);
}

TEST(a_thread_back_from_native_code_is_not_taken_for_the_straggler)
{
    struct pause pause =
        JUDGE(NO_EVIDENCE, VM_AWAITING_JAVA, JAVA(MAYBE_LATE, 100 * MS, [SCHED_ON_CPU] = 100 * MS),
              JAVA(SURELY_LATE, 99 * MS, [SCHED_ON_CPU] = 99 * MS));

    assert_int_equal(pause.verdict.cause, CAUSE_SLOW_SAFEPOINT);
    assert_int_equal(suspect, 2);
}

TEST(a_throttled_straggler_gives_that_cause)
{
    assert_int_equal(
        JUDGE(NO_EVIDENCE, VM_AWAITING_JAVA,
              JAVA(SURELY_LATE, 99 * MS, [SCHED_ON_CPU] = MS, [SCHED_THROTTLED] = 98 * MS))
            .verdict.cause,
        CAUSE_CPU_THROTTLED);
}

TEST(a_prompt_thread_in_a_tiny_pause_is_no_straggler)
{
    assert_int_equal(JUDGE(NO_EVIDENCE,
                           {.role = ROLE_VM,
                            .whole = {[SCHED_ON_CPU] = 5 * US, [SCHED_SLEEP] = 70 * US},
                            .reaching = {[SCHED_SLEEP] = 70 * US}},
                           JAVA(SURELY_LATE, 60 * US, [SCHED_ON_CPU] = 60 * US))
                         .verdict.cause,
                     CAUSE_GC_WORK);
}

TEST(steal_takes_most_of_the_cpu_time_to_be_the_cause)
{
    struct pause pause = JUDGE(
        NO_EVIDENCE,
        {.whole = {[SCHED_ON_CPU] = 100 * MS}, .steal_ns = 70 * MS, .user_ticks_ns = 28 * MS});

    assert_int_equal(pause.verdict.cause, CAUSE_CPU_STEAL);
    assert_float_equal(pause.verdict.share, 0.7, 0.001);
    assert_int_equal(pause.cpu.user_ns, 30 * MS);
    assert_int_equal(JUDGE(NO_EVIDENCE, {.whole = {[SCHED_ON_CPU] = 100 * MS}, .steal_ns = 30 * MS})
                         .verdict.cause,
                     CAUSE_GC_WORK);
}

static bool in_kernel(int64_t samples, int64_t kernel_samples, int64_t faults)
{
    struct thread_facts vm = {.whole = {[SCHED_ON_CPU] = 20 * MS},
                              .samples = samples,
                              .kernel_samples = kernel_samples,
                              .minor_faults = faults};

    return mostly_in_kernel((facts_list){&vm, 1}, US);
}

TEST(idle_workers_do_not_outvote_the_kernel)
{
    struct thread_facts workers[] = {{.role = ROLE_GC, .samples = 10, .kernel_samples = 7},
                                     {.role = ROLE_GC, .samples = 10}};

    assert_false(mostly_in_kernel((facts_list){workers, 2}, 1000));
    workers[1].idle_samples = 10;
    assert_true(mostly_in_kernel((facts_list){workers, 2}, 1000));
}

TEST(kernel_work_takes_enough_samples_or_faults)
{
    assert_true(in_kernel(8, 5, 0));
    assert_false(in_kernel(4, 4, 0));
    assert_true(in_kernel(0, 0, 11000));
    assert_false(in_kernel(10, 0, 11000));
    assert_true(in_kernel(3, 2, 6000));
    assert_false(in_kernel(3, 1, 6000));
    assert_int_equal(JUDGE(NO_EVIDENCE, {.whole = {[SCHED_ON_CPU] = MS}}).cpu.user_ns, UNKNOWN);
}

#define SPINNER(idle)                                                                              \
    {                                                                                              \
        .role = ROLE_GC, .is_worker = true, .awaited = {[SCHED_ON_CPU] = 99 * MS},                 \
        .operation_samples = 10, .idle_samples = (idle), .waiting_samples = (idle)                 \
    }

TEST(a_spinning_worker_shares_the_cause_of_the_one_that_it_waits_for)
{
    struct pause pause = JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS, SPINNER(8),
                               WORKER([SCHED_ON_CPU] = 19 * MS, [SCHED_QUEUED_RIVAL] = 80 * MS));

    assert_int_equal(pause.verdict.cause, CAUSE_CPU_CONTENTION);
    assert_in_range(pause.breakdown[PART_CPU_WAIT], 79 * MS, 80 * MS);
    assert_int_equal(JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS, SPINNER(0),
                           WORKER([SCHED_ON_CPU] = 19 * MS, [SCHED_QUEUED_RIVAL] = 80 * MS))
                         .verdict.cause,
                     CAUSE_GC_WORK);
    assert_int_equal(
        JUDGE(NO_EVIDENCE, VM_AWAITING_WORKERS, SPINNER(10), SPINNER(0)).breakdown[PART_WORK],
        100 * MS);
}

TEST(a_block_is_io_only_on_evidence)
{
    struct thread_facts vm = {.whole = {[SCHED_ON_CPU] = MS, [SCHED_BLOCKED] = 99 * MS}};

    assert_int_equal(JUDGE(with_stack("pipe_write", "/gc.log"), vm).verdict.cause,
                     CAUSE_BLOCKED_IO);
    assert_int_equal(JUDGE(with_stack("do_swap_page", NULL), vm).verdict.cause, CAUSE_SWAPPING);
    assert_int_equal(JUDGE(with_stack("rwsem_down_write_slowpath", NULL), vm).verdict.cause,
                     CAUSE_UNKNOWN);
    assert_int_equal(JUDGE(NO_EVIDENCE, vm).verdict.cause, CAUSE_UNKNOWN);
}

TEST(the_kernels_mark_makes_a_wait_io_without_a_file)
{
    struct evidence evidence = with_stack("__wait_on_buffer", NULL);

    evidence.awaits_io = true;
    assert_int_equal(JUDGE(evidence, {.whole = {[SCHED_BLOCKED] = 99 * MS}}).verdict.cause,
                     CAUSE_BLOCKED_IO);
}

TEST(a_wait_for_a_page_that_is_being_moved_is_neither_io_nor_swap)
{
    struct evidence evidence = NO_EVIDENCE;

    evidence.awaits_io = true;
    evidence.culprit.kernel_stack =
        (text_list){(const char *[]){"migration_entry_wait", "do_swap_page"}, 2};
    assert_int_equal(JUDGE(evidence, {.whole = {[SCHED_BLOCKED] = 99 * MS}}).verdict.cause,
                     CAUSE_KERNEL_WORK);
}

static struct verdict under_limit(const char *function, enum sched_state state)
{
    struct evidence evidence = with_stack(function, "/lib/libjvm.so");
    struct thread_facts vm = {0};

    vm.whole[state] = 99 * MS;
    evidence.in_kernel = true;
    evidence.memory_limit =
        (struct culprit){.cgroup = "/pod", .limit = "memory.high", .limit_bytes = 4096};
    return JUDGE(evidence, vm).verdict;
}

TEST(a_memory_limit_is_blamed_only_for_its_own_reclaim)
{
    struct verdict asleep = under_limit("__mem_cgroup_handle_over_high", SCHED_BLOCKED);
    struct verdict of_host = under_limit("try_to_free_pages", SCHED_ON_CPU);

    assert_int_equal(asleep.cause, CAUSE_MEMORY_PRESSURE);
    assert_string_equal(asleep.culprit.cgroup, "/pod");
    assert_int_equal(asleep.culprit.limit_bytes, 4096);
    assert_null(asleep.culprit.file);
    assert_string_equal(under_limit("try_to_free_mem_cgroup_pages", SCHED_ON_CPU).culprit.cgroup,
                        "/pod");
    assert_int_equal(of_host.cause, CAUSE_MEMORY_PRESSURE);
    assert_null(of_host.culprit.cgroup);
    assert_int_equal(under_limit("handle_mm_fault", SCHED_ON_CPU).cause, CAUSE_KERNEL_WORK);
}

TEST(idle_cpus_that_are_slow_to_wake_are_the_hypervisors_doing_where_there_is_one)
{
    struct evidence evidence = NO_EVIDENCE;
    struct thread_facts worker = WORKER([SCHED_ON_CPU] = 9 * MS, [SCHED_QUEUED_IDLE] = 90 * MS);

    worker.waking_ns = 90 * MS;
    struct pause pause = JUDGE(evidence, VM_AWAITING_WORKERS, worker);

    assert_int_equal(pause.verdict.cause, CAUSE_UNKNOWN);
    assert_true(pause_has_note(&pause, "slow_wakeup"));
    evidence.is_virtual = true;
    pause = JUDGE(evidence, VM_AWAITING_WORKERS, worker);
    assert_int_equal(pause.verdict.cause, CAUSE_CPU_STEAL);
    assert_float_equal(pause.verdict.share, 0.9, 0.01);
    worker.waking_ns = 0; /* as beside a quota that another process has used up */
    assert_int_equal(JUDGE(evidence, VM_AWAITING_WORKERS, worker).verdict.cause, CAUSE_UNKNOWN);
}

static bool is_repetition(int64_t count, int64_t total_ms)
{
    struct thread_facts vm = {.role = ROLE_VM, .whole = {[SCHED_ON_CPU] = MS}};
    struct breakdown breakdown = break_down((facts_list){&vm, 1}, 10);
    struct pause pause = {.duration_ns = MS,
                          .operation = "ICBufferFull",
                          .requester.thread = "a",
                          .threads = {&(struct thread){0}, 1}};

    judge(&pause, (facts_list){&vm, 1}, &breakdown,
          &(struct evidence){.requests = {count, total_ms * MS}}, &arena);
    return pause_has_note(&pause, "repeated_requests");
}

TEST(requests_are_noted_once_they_are_several_and_costly)
{
    assert_true(is_repetition(6, 2400));
    assert_false(is_repetition(6, 2));
    assert_false(is_repetition(1, 2400));
}

RUN_TESTS(CASE(workers_queued_behind_each_other_are_work_with_a_note),
          CASE(a_concurrent_thread_is_not_counted_as_a_worker),
          CASE(a_worker_queued_behind_native_code_waited_for_a_cpu), CASE(uneven_work_is_noted),
          CASE(a_wait_that_nothing_explains_is_unknown),
          CASE(the_vm_thread_loses_nothing_in_the_queue_while_a_thread_has_yet_to_stop),
          CASE(a_thread_back_from_native_code_is_not_taken_for_the_straggler),
          CASE(a_throttled_straggler_gives_that_cause),
          CASE(a_prompt_thread_in_a_tiny_pause_is_no_straggler),
          CASE(steal_takes_most_of_the_cpu_time_to_be_the_cause),
          CASE(idle_workers_do_not_outvote_the_kernel),
          CASE(kernel_work_takes_enough_samples_or_faults),
          CASE(a_spinning_worker_shares_the_cause_of_the_one_that_it_waits_for),
          CASE(a_block_is_io_only_on_evidence),
          CASE(a_wait_for_a_page_that_is_being_moved_is_neither_io_nor_swap),
          CASE(the_kernels_mark_makes_a_wait_io_without_a_file),
          CASE(a_memory_limit_is_blamed_only_for_its_own_reclaim),
          CASE(idle_cpus_that_are_slow_to_wake_are_the_hypervisors_doing_where_there_is_one),
          CASE(requests_are_noted_once_they_are_several_and_costly))
