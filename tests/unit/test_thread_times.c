/* Drives the state machine with generated schedules, beside a count of every nanosecond. */
#include "model/breakdown.h"
#include "thread_times.h"
#include "unit.h"

#define THREADS 6
#define SEEDS 3000

struct simulated {
    uint32_t state;
    bool known; /* it has had an event */
    struct thread_times times;
    uint64_t truth[CLOCK_KINDS][SCHED_STATES];
};

struct world {
    uint64_t seed, now;
    struct pause_clock clock;
    struct simulated threads[THREADS];
};

static uint32_t any_state(struct world *world)
{
    static const uint32_t states[] = {SCHED_ON_CPU,  SCHED_QUEUED_OWN, SCHED_THROTTLED,
                                      SCHED_BLOCKED, SCHED_STOPPED,    SCHED_SLEEP};

    return states[random_below(&world->seed, 6)];
}

static void step(struct world *world, struct simulated *thread)
{
    uint32_t next = any_state(world);

    if (!thread->known)
        thread->times.state = thread->state;
    thread->known = true;
    if (thread->state == SCHED_ON_CPU) {
        thread->state = next == SCHED_ON_CPU ? SCHED_SLEEP : next;
        times_switch_out(&thread->times, &world->clock, world->now, thread->state);
    } else if (!is_runnable(thread->state)) {
        thread->state = next == SCHED_THROTTLED ? next : SCHED_QUEUED_OWN;
        times_wake(&thread->times, &world->clock, world->now, next == SCHED_THROTTLED);
    } else if (next == SCHED_SLEEP) {
        /* A wake-up for a thread that was preempted on its way to sleep. */
        times_wake(&thread->times, &world->clock, world->now, false);
    } else {
        struct queue_split split = {0};

        if (thread->state == SCHED_THROTTLED)
            split.throttled_until_ns = world->now;
        thread->state = SCHED_ON_CPU;
        times_switch_in(&thread->times, &world->clock, world->now, &split);
    }
    if (thread == world->threads)
        clock_follow_vm(&world->clock, world->now, thread->state);
}

static void count_a_nanosecond(struct world *world)
{
    uint32_t vm = world->threads[0].state;
    bool reaching = world->now < world->clock.reached_ns;

    for (struct simulated *thread = world->threads; thread < world->threads + THREADS; thread++) {
        thread->truth[CLOCK_PAUSE][thread->state]++;
        thread->truth[CLOCK_REACHING][thread->state] += reaching;
        thread->truth[CLOCK_AWAITED][thread->state] +=
            !reaching && (vm == SCHED_SLEEP || vm == SCHED_QUEUED_OWN);
    }
}

static void simulate(struct world *world, uint64_t seed)
{
    *world = (struct world){.seed = seed};
    uint64_t reach = random_below(&world->seed, 500), release = random_below(&world->seed, 1500);
    uint64_t calm = 2 + random_below(&world->seed, 300);

    clock_begin(&world->clock);
    for (size_t i = 1; i < THREADS; i++)
        world->threads[i].state = any_state(world);
    /* The VM thread passes both marks on the CPU, and events go on for a while after the release.
     */
    for (; elapsed_ns(world->clock.released_ns, world->now) < 50; world->now++) {
        bool running = world->threads[0].state == SCHED_ON_CPU;

        if (running && world->now >= reach && world->clock.reached_ns == NOT_YET)
            world->clock.reached_ns = world->now;
        if (running && world->now >= reach + release && !clock_released(&world->clock))
            world->clock.released_ns = world->now;
        for (size_t i = 0; i < THREADS; i++)
            if (!random_below(&world->seed, calm))
                step(world, &world->threads[i]);
        if (!clock_released(&world->clock))
            count_a_nanosecond(world);
    }
    for (struct simulated *thread = world->threads; thread < world->threads + THREADS; thread++) {
        if (!thread->known)
            thread->times.state = thread->state; /* as the scan of the run queues finds it */
        times_close(&thread->times, &world->clock);
    }
}

static uint64_t sum(const __u64 *ns)
{
    uint64_t total = 0;

    for (int i = 0; i < SCHED_STATES; i++)
        total += ns[i];
    return total;
}

TEST(every_nanosecond_lands_in_its_state_on_every_clock)
{
    struct world world;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        simulate(&world, seed);
        for (size_t i = 0; i < THREADS; i++) {
            assert_memory_equal(world.threads[i].times.ns, world.threads[i].truth,
                                sizeof(world.threads[i].truth));
            assert_int_equal(sum(world.threads[i].times.ns[CLOCK_PAUSE]), world.clock.released_ns);
            assert_int_equal(world.threads[i].times.made_up_ns, 0);
        }
    }
}

TEST(the_breakdown_sums_to_the_pause)
{
    struct thread_facts facts[THREADS];
    struct world world;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        simulate(&world, seed);
        int64_t scale = 1 + (int64_t)random_below(&world.seed, 100000000), total = 0;

        for (size_t i = 0; i < THREADS; i++) {
            facts[i] = (struct thread_facts){
                .role = i ? 1 + (enum role)random_below(&world.seed, 4) : ROLE_VM,
                .lateness = (enum lateness)random_below(&world.seed, 3),
                .arrived_ns = (int64_t)random_below(&world.seed, 600) * scale};
            for (int at = 0; at < SCHED_STATES; at++) {
                facts[i].whole[at] = (int64_t)world.threads[i].truth[CLOCK_PAUSE][at] * scale;
                facts[i].reaching[at] = (int64_t)world.threads[i].truth[CLOCK_REACHING][at] * scale;
                facts[i].awaited[at] = (int64_t)world.threads[i].truth[CLOCK_AWAITED][at] * scale;
            }
        }
        struct breakdown breakdown = break_down((facts_list){facts, THREADS}, 20);

        for (int part = 0; part < PARTS; part++) {
            assert_true(breakdown.ns[part] >= 0 &&
                        breakdown.ns[part] <= breakdown.ns[breakdown.largest]);
            total += breakdown.ns[part];
        }
        assert_int_equal(total, (int64_t)world.clock.released_ns * scale);
    }
}

TEST(a_torn_or_overshooting_entry_still_sums_to_the_pause)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        struct pause_clock clock = {random_below(&random, 1000), random_below(&random, 1000), 0};
        struct thread_times times = {.state = (uint32_t)random_below(&random, SCHED_STATES)};

        for (int i = 0; i < CLOCK_KINDS * SCHED_STATES; i++)
            times.ns[i / SCHED_STATES][i % SCHED_STATES] = random_below(&random, 250);
        times.charged_ns[CLOCK_PAUSE] = random_below(&random, 2000);
        times_close(&times, &clock);
        assert_int_equal(sum(times.ns[CLOCK_PAUSE]), clock.released_ns);
        for (int i = 0; i < SCHED_STATES; i++)
            assert_true(times.ns[CLOCK_REACHING][i] <= times.ns[CLOCK_PAUSE][i]);
    }
}

TEST(time_that_no_event_accounts_for_is_counted)
{
    struct thread_times times = {.state = SCHED_ON_CPU};
    struct pause_clock clock;

    clock_begin(&clock);
    times_switch_out(&times, &clock, 100, SCHED_SLEEP);
    times_switch_in(&times, &clock, 300, &(struct queue_split){0}); /* its wake-up was missed */
    times_switch_out(&times, &clock, 400, SCHED_SLEEP);
    times_switch_out(&times, &clock, 450, SCHED_SLEEP); /* and a whole turn */
    assert_int_equal(times.made_up_ns, 250);
    times.ns[CLOCK_PAUSE][SCHED_BLOCKED] += 7; /* torn */
    clock.released_ns = 1000;
    times_close(&times, &clock);
    assert_int_equal(times.made_up_ns, 257);
}

TEST(a_missed_switch_in_is_recovered_from_the_time_run)
{
    struct thread_times times = {.state = SCHED_QUEUED_OWN};
    struct pause_clock clock;

    clock_begin(&clock);
    times_recover_turn(&times, &clock, times_turn_start(&times, 1000, 700));
    times_switch_out(&times, &clock, 1000, SCHED_SLEEP);
    assert_int_equal(times.made_up_ns, 0);
    /* Here the wake-up was missed too. */
    times_recover_turn(&times, &clock, times_turn_start(&times, 1500, 100));
    times_switch_out(&times, &clock, 1500, SCHED_QUEUED_OWN);
    assert_int_equal(times.made_up_ns, 400);
    assert_int_equal(times.ns[CLOCK_PAUSE][SCHED_ON_CPU], 800);
    assert_int_equal(times.ns[CLOCK_PAUSE][SCHED_QUEUED_OWN], 300);
    assert_int_equal(times_turn_start(&times, 1600, 5000), 1500);
}

TEST(a_look_corrects_the_times_before_the_next_switch)
{
    static const struct {
        __u32 believed, seen;
        __u64 seen_ns, expected[SCHED_STATES];
    } cases[] = {
        {SCHED_QUEUED_OWN, SCHED_ON_CPU, 900, {[SCHED_ON_CPU] = 950, [SCHED_QUEUED_OWN] = 50}},
        {SCHED_SLEEP, SCHED_ON_CPU, 900, {[SCHED_ON_CPU] = 950, [SCHED_SLEEP] = 50}},
        {SCHED_QUEUED_OWN, SCHED_QUEUED_RIVAL, 900, {100, [SCHED_QUEUED_RIVAL] = 900}},
        {SCHED_QUEUED_OWN, SCHED_THROTTLED, 900, {100, [SCHED_THROTTLED] = 900}},
        /* The switch came after the look. */
        {SCHED_BLOCKED, SCHED_ON_CPU, 90, {100, [SCHED_BLOCKED] = 900}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct thread_times times = {.state = SCHED_ON_CPU};
        struct pause_clock clock;

        clock_begin(&clock);
        times_switch_out(&times, &clock, 100, cases[i].believed);
        clock.released_ns = 1000;
        times_seen(&times, &clock, cases[i].seen, cases[i].seen_ns, 750);
        times_close(&times, &clock);
        assert_memory_equal(times.ns[CLOCK_PAUSE], cases[i].expected, sizeof(times.ns[0]));
    }
}

TEST(a_queue_wait_is_divided_as_told)
{
    struct thread_times times = {.state = SCHED_THROTTLED};
    struct pause_clock clock;

    clock_begin(&clock);
    times_switch_in(&times, &clock, 1000,
                    &(struct queue_split){0, 600, .rival_ns = 250, .idle_ns = 50});
    assert_memory_equal(times.ns[CLOCK_PAUSE], ((__u64[SCHED_STATES]){0, 100, 250, 50, 600}),
                        sizeof(times.ns[0]));
}

RUN_TESTS(CASE(every_nanosecond_lands_in_its_state_on_every_clock),
          CASE(the_breakdown_sums_to_the_pause),
          CASE(a_torn_or_overshooting_entry_still_sums_to_the_pause),
          CASE(time_that_no_event_accounts_for_is_counted),
          CASE(a_missed_switch_in_is_recovered_from_the_time_run),
          CASE(a_look_corrects_the_times_before_the_next_switch),
          CASE(a_queue_wait_is_divided_as_told))
