#include "model/work.h"

#include "base/units.h"

#define TICK_WEIGHT 720720 /* divides evenly among up to 16 threads */
#define ENOUGH_SAMPLES 10
#define FEW_SAMPLES 5 /* will do if nearly all agree */
#define NEARLY_ALL_PERCENT 75
#define SEVERAL_TICKS_NS (10 * MS) /* many workers give many samples of a single moment */
#define MOST_PERCENT 50
#define TELLING_PERCENT 35

/* As in the breakdown, the pause follows the VM thread, and then the threads it waits for. */
enum precedence {
    BUSY_VM_THREAD,
    WORKER,
    CONCURRENT_THREAD,
    IDLE_VM_THREAD,
};

static enum precedence precedence_of(const struct work_sample *sample)
{
    if (sample->thread->role == ROLE_VM)
        return sample->activity == ACTIVITY_IDLE ? IDLE_VM_THREAD : BUSY_VM_THREAD;
    return sample->thread->is_worker ? WORKER : CONCURRENT_THREAD;
}

struct weighing {
    int64_t weights[ACTIVITIES], workers, counted;
    unsigned starving; /* a bit for each activity that last had too little work for all */
};

/* Workers that have run out of work take turns to spin, and sleep in between. */
static int64_t count_sleepers(struct weighing *weighing, unsigned busy_with, bool spins,
                              int64_t awake)
{
    if (spins)
        weighing->starving = busy_with;
    else if (awake >= weighing->workers || !(busy_with & weighing->starving))
        weighing->starving = 0;
    return spins || weighing->starving ? most(weighing->workers - awake, 0) : 0;
}

/* Every tick stands for the same wall time, however many threads share it. */
static void weigh_tick(struct weighing *weighing, work_samples tick)
{
    enum precedence first = IDLE_VM_THREAD;
    int64_t counts[ACTIVITIES] = {0}, awake = 0;
    unsigned busy_with = 0;
    bool spins = false;

    LIST_EACH (sample, tick)
        first = precedence_of(sample) < first ? precedence_of(sample) : first;
    LIST_EACH (sample, tick) {
        if (precedence_of(sample) != first)
            continue;
        counts[sample->activity]++;
        awake++;
        spins |= sample->spins;
        busy_with |= sample->activity == ACTIVITY_IDLE ? 0 : 1U << sample->activity;
    }
    int64_t asleep = first == WORKER ? count_sleepers(weighing, busy_with, spins, awake) : 0;

    counts[ACTIVITY_IDLE] += asleep;
    weighing->counted += awake;
    for (int activity = 0; activity < ACTIVITIES; activity++)
        weighing->weights[activity] +=
            scaled((int64_t)tick.items->ticks * TICK_WEIGHT, counts[activity], awake + asleep);
}

void share_work(struct pause *pause, work_samples samples, const struct breakdown *breakdown,
                int64_t workers)
{
    struct weighing weighing = {.workers = workers};
    int64_t *weights = weighing.weights, total = 0, weighed = 0, given = 0;

    for (size_t from = 0, to = 0; from < samples.count; from = to) {
        while (to < samples.count && samples.items[to].tick == samples.items[from].tick)
            to++;
        weigh_tick(&weighing, (work_samples){&samples.items[from], to - from});
    }
    /* What idle workers spent waiting for one that was held up is not part of the work. */
    weights[ACTIVITY_IDLE] -=
        scaled(weights[ACTIVITY_IDLE], breakdown->waiting_idle_ns, breakdown->idle_ns);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        total += weights[activity];
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        weighed += weights[activity];
        /* Rounding the running total keeps the sum exact. */
        int64_t ns = scaled(breakdown->ns[PART_WORK], weighed, total) - given;

        given += ns;
        pause->work[activity] = ns ? ns : UNKNOWN;
    }
    pause->samples = given ? weighing.counted : 0;
}

bool has_enough_samples(const struct pause *pause)
{
    return pause->samples >= FEW_SAMPLES && pause->breakdown[PART_WORK] >= SEVERAL_TICKS_NS;
}

/* The share of the work that an activity must exceed to stand out. */
static int outstanding_percent(const struct pause *pause, bool is_ordinary)
{
    if (pause->samples < ENOUGH_SAMPLES)
        return NEARLY_ALL_PERCENT;
    return is_ordinary ? MOST_PERCENT : TELLING_PERCENT;
}

int outstanding_activity(const struct pause *pause)
{
    int64_t work_ns = pause->breakdown[PART_WORK];
    int best = UNKNOWN;

    if (!has_enough_samples(pause))
        return UNKNOWN;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        bool ordinary = activity_is_ordinary[activity];
        int percent = outstanding_percent(pause, ordinary);

        if (activity == ACTIVITY_OTHER || pause->work[activity] <= scaled(work_ns, percent, 100))
            continue;
        if (best == UNKNOWN || (!ordinary && activity_is_ordinary[best]) ||
            (!ordinary && pause->work[activity] > pause->work[best]))
            best = activity;
    }
    return best;
}

int chief_activity(const struct pause *pause)
{
    int best = outstanding_activity(pause);

    if (best != UNKNOWN || pause->samples < ENOUGH_SAMPLES)
        return best;
    for (int activity = 0; activity < ACTIVITIES; activity++)
        if (pause->work[activity] > (best == UNKNOWN ? 0 : pause->work[best]))
            best = activity;
    return best == ACTIVITY_OTHER ? UNKNOWN : best;
}
