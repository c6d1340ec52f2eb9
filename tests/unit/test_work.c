/* How a pause's work is divided among activities, by its samples and their functions' names. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "jvm/activities.h"
#include "jvm/demangle.h"
#include "model/work.h"
#include "unit.h"

static const struct thread_facts vm = {.role = ROLE_VM},
                                 worker = {.role = ROLE_GC, .is_worker = true},
                                 concurrent = {.role = ROLE_GC};
static struct arena arena;

#define AT(tick, thread, activity)                                                                 \
    {                                                                                              \
        tick, 1, &(thread), ACTIVITY_##activity, ACTIVITY_##activity == ACTIVITY_IDLE              \
    }
#define SHARED(workers, ...)                                                                       \
    shared(workers, (work_samples){(struct work_sample[]){__VA_ARGS__},                            \
                                   COUNT_OF(((struct work_sample[]){__VA_ARGS__}))})

static struct pause shared(int64_t workers, work_samples samples)
{
    struct pause pause = {0};

    share_work(&pause, samples, &(struct breakdown){.ns[PART_WORK] = 120}, workers);
    return pause;
}

TEST(a_sample_weighs_the_wall_time_that_it_stands_for)
{
    struct pause pause =
        SHARED(3, AT(1, worker, COPY), AT(1, worker, COPY), AT(1, worker, CODE_ROOTS),
               AT(2, vm, REFERENCES), AT(2, concurrent, MARK));

    assert_int_equal(pause.work[ACTIVITY_COPY], 40);
    assert_int_equal(pause.work[ACTIVITY_CODE_ROOTS], 20);
    assert_int_equal(pause.work[ACTIVITY_REFERENCES], 60);
    assert_int_equal(pause.work[ACTIVITY_MARK], UNKNOWN);
    assert_int_equal(pause.samples, 4);
    assert_int_equal(shared(2, (work_samples){0}).work[ACTIVITY_OTHER], UNKNOWN);
}

TEST(workers_that_sleep_for_want_of_work_are_idle)
{
    struct pause pause = SHARED(4, AT(1, worker, COPY), AT(1, worker, IDLE), AT(2, worker, COPY),
                                AT(3, worker, REFERENCES));

    assert_int_equal(pause.work[ACTIVITY_IDLE], 60);
    assert_int_equal(pause.work[ACTIVITY_COPY], 20);
    assert_int_equal(pause.work[ACTIVITY_REFERENCES], 40);
}

TEST(an_activity_stands_out_only_on_enough_samples)
{
    struct pause pause = {.breakdown[PART_WORK] = 100 * MS,
                          .work = {[ACTIVITY_COPY] = 55 * MS, [ACTIVITY_IDLE] = 45 * MS},
                          .samples = 10};

    assert_int_equal(outstanding_activity(&pause), ACTIVITY_IDLE);
    pause.work[ACTIVITY_IDLE] = 20 * MS;
    assert_int_equal(outstanding_activity(&pause), ACTIVITY_COPY);
    pause.samples = 9;
    assert_int_equal(outstanding_activity(&pause), UNKNOWN);
    pause.work[ACTIVITY_COPY] = 80 * MS;
    assert_int_equal(outstanding_activity(&pause), ACTIVITY_COPY);
    pause.samples = 4;
    assert_int_equal(outstanding_activity(&pause), UNKNOWN);
    pause = (struct pause){
        .breakdown[PART_WORK] = 3 * MS, .work[ACTIVITY_COPY] = 3 * MS, .samples = 32};
    assert_int_equal(outstanding_activity(&pause), UNKNOWN);
}

TEST(a_function_is_known_by_its_name_and_not_its_parameters)
{
    assert_int_equal(clue_of_function("_ZN7Threads7oops_doEP10OopClosure.cold").activity,
                     ACTIVITY_THREAD_STACKS);
    assert_int_equal(clue_of_function("SpinPause").activity, ACTIVITY_IDLE);
    assert_int_equal(clue_of_function("_ZN3Foo3barEP11StringTable").strength, NO_CLUE);
    assert_int_equal(clue_of_function("_ZN99StringTable").strength, NO_CLUE);
}

static const struct rule {
    const char *scope, *member;
    struct clue clue;
} rules[] = {
#define RULE(activity, strength, scope, member) {scope, member, {ACTIVITY_##activity, strength}},
#include "jvm/activities.def"
};

TEST(the_first_rule_that_fits_counts)
{
    /* A pattern serves as a name that fits it. */
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        const struct rule *first = rules;
        char name[256];

        while (fnmatch(first->scope, rule->scope, 0) || fnmatch(first->member, rule->member, 0))
            first++;
        snprintf(name, sizeof(name), "_ZN%zu%s%zu%sEv", strlen(rule->scope), rule->scope,
                 strlen(rule->member), rule->member);
        assert_int_equal(clue_of_function(name).activity, first->clue.activity);
        assert_int_equal(clue_of_function(name).strength, first->clue.strength);
    }
    assert_int_equal(clue_of_function("").strength, NO_CLUE);
    assert_int_equal(clue_of_function("_ZN1\3771\377Ev").strength, NO_CLUE);
}

TEST(making_a_handle_is_not_scanning_roots)
{
    assert_int_equal(clue_of_function("_ZN10OopStorage8allocateEv").strength, NO_CLUE);
    assert_int_equal(clue_of_function("_ZN10JNIHandles7oops_doEP10OopClosure").activity,
                     ACTIVITY_OTHER_ROOTS);
}

/* JDK 27 drains under this name while it scans cards. */
TEST(copying_what_a_card_leads_to_is_copying)
{
    struct clue clue = clue_of_function("_ZN18PSPromotionManager24trim_stacks_to_thresholdEj");

    assert_int_equal(clue.activity, ACTIVITY_COPY);
    assert_int_equal(clue.strength, TELLS);
}

TEST(an_operation_stands_in_for_its_frame)
{
    assert_int_equal(activity_of_operation("ThreadDump"), ACTIVITY_THREAD_STACKS);
    assert_int_equal(activity_of_operation("GC_HeapInspection"), ACTIVITY_HEAP_WALK);
    assert_int_equal(activity_of_operation("G1CollectForAllocation"), ACTIVITY_OTHER);
    assert_int_equal(activity_of_operation(NULL), ACTIVITY_OTHER);
}

TEST(a_name_is_demangled_within_bounds)
{
    const char *bomb = "_Z1fI1aI1bS1_E";

    assert_string_equal(demangled("_ZN7Threads7oops_doEP10OopClosure", &arena), "Threads::oops_do");
    assert_string_equal(demangled("SpinPause", &arena), "SpinPause");
    /* Each argument is twice the one before. */
    for (const char *digit = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        bomb = arena_printf(&arena, "%sS0_IS%c_S%c_E", bomb, *digit, *digit);
    assert_in_range(strlen(demangled(arena_printf(&arena, "%sEvv", bomb), &arena)), 1, 512);
}

RUN_TESTS(CASE(a_sample_weighs_the_wall_time_that_it_stands_for),
          CASE(workers_that_sleep_for_want_of_work_are_idle),
          CASE(an_activity_stands_out_only_on_enough_samples),
          CASE(a_function_is_known_by_its_name_and_not_its_parameters),
          CASE(the_first_rule_that_fits_counts), CASE(making_a_handle_is_not_scanning_roots),
          CASE(an_operation_stands_in_for_its_frame), CASE(copying_what_a_card_leads_to_is_copying),
          CASE(a_name_is_demangled_within_bounds))
