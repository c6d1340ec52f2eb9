#include "model/charges.h"

#include "base/utf8.h"

#define CLEANUP_PERCENT 40 /* of a pause */
#define LESSER_PERCENT 25
#define MANY_FAULTS 1000
#define SLOWEST_FAULT_NS 50000 /* generous, even where a hypervisor must find the page too */
#define NO_CHARGE ((struct charge){UNKNOWN, 0})

_Static_assert(FINDINGS <= 64, "a situation has a bit for each");

/* The part of a pause that it would not have taken on an undisturbed host. */
static int64_t disturbed_ns(const struct pause *pause)
{
    int64_t ns = least(pause_cause_ns(pause), pause->duration_ns);

    if (pause_cause(pause) != CAUSE_KERNEL_WORK || largest_part(pause) != PART_WORK)
        return ns;
    /* What an operation that collects nothing asks of the kernel is its own cost. */
    return pause->gc.count
               ? least(scaled(ns, most(pause->cpu.system_ns, 0), pause->cpu.on_cpu_ns), ns)
               : 0;
}

static int finding_of_cause(enum cause cause)
{
    return name_index(finding_names, cause_names[cause]);
}

static struct charges largest_first(struct charge one, struct charge two, struct charge three)
{
    const struct charge all[] = {one, two, three};
    struct charges charges = {{NO_CHARGE, NO_CHARGE, NO_CHARGE}};

    for (size_t i = 0, count = 0; i < COUNT_OF(all); i++) {
        if (all[i].finding == UNKNOWN)
            continue;
        size_t place = count++;

        for (; place && charges.of[place - 1].ns < all[i].ns; place--)
            charges.of[place] = charges.of[place - 1];
        charges.of[place] = all[i];
    }
    return charges;
}

static struct charges charge_disturbed(const struct pause *pause, const struct situation *situation)
{
    int finding = finding_of_cause(pause_cause(pause));
    int reason = pause_is_mostly_cleanup(pause) ? FINDING_CLEANUP : find_reason(pause, situation);

    /* A fresh page costs more than system time shows: caches, and a hypervisor's own fault. */
    bool takes_all =
        pause_cause_ns(pause) == UNKNOWN || (reason == UNKNOWN && finding == FINDING_KERNEL_WORK);
    int64_t ns = takes_all ? pause->duration_ns : disturbed_ns(pause);

    /* A wait must not hide that the JVM ran out of memory. */
    if (ns == pause->duration_ns && dumps_for_lack_of_memory(pause, situation))
        ns = 0;
    return largest_first(
        (struct charge){ns > 0 ? finding : UNKNOWN, ns},
        (struct charge){ns < pause->duration_ns ? reason : UNKNOWN, pause->duration_ns - ns},
        NO_CHARGE);
}

static int64_t faulting_ns(const struct pause *pause)
{
    const struct cpu_use *cpu = &pause->cpu;
    int64_t work_ns = most(pause->breakdown[PART_WORK], 0);
    int64_t busy_ns = work_ns - least(most(pause->work[ACTIVITY_IDLE], 0), work_ns / 2);

    if (!pause->gc.count || cpu->minor_faults < MANY_FAULTS)
        return 0;
    int64_t system_ns =
        least(most(cpu->system_ns, 0), scaled(cpu->minor_faults, SLOWEST_FAULT_NS, 1));
    /* Idle workers wait for those that fault. They may spin or sleep, but one is always busy. */
    int64_t busy_cpu_ns =
        most(scaled(cpu->on_cpu_ns, busy_ns, work_ns), least(cpu->on_cpu_ns, work_ns));

    return least(scaled(work_ns, system_ns, busy_cpu_ns), work_ns);
}

/* A wait that takes about half of each pause is the verdict of only some, but slows them all. */
static struct charge charge_lesser_wait(const struct pause *pause, uint64_t ongoing)
{
    const int64_t waits_ns[CAUSES] = {[CAUSE_CPU_THROTTLED] = pause->breakdown[PART_THROTTLED],
                                      [CAUSE_CPU_CONTENTION] = pause->breakdown[PART_CPU_WAIT],
                                      [CAUSE_KERNEL_WORK] = faulting_ns(pause)};
    struct charge best = NO_CHARGE;

    for (enum cause cause = 0; (int)cause < CAUSES; cause++) {
        int64_t ns = least(waits_ns[cause], pause->duration_ns);

        if (ns > most(best.ns, scaled(pause->duration_ns, LESSER_PERCENT, 100)) &&
            ongoing >> finding_of_cause(cause) & 1)
            best = (struct charge){finding_of_cause(cause), ns};
    }
    return best;
}

static bool has_cleanup_apart(const struct pause *pause, int finding)
{
    /* Older JVMs walk every stack in the clean-up too, so the threads are to blame for both. */
    if (finding == FINDING_CLEANUP ||
        (finding == FINDING_THREAD_STACKS && pause->safepoint.threads_total >= MANY_THREADS))
        return false;
    return pause->safepoint.cleanup_ns >=
           most(MS, scaled(pause->duration_ns, CLEANUP_PERCENT, 100));
}

struct charges charge_pause(const struct pause *pause, const struct situation *situation)
{
    if (!cause_is_healthy((int)pause_cause(pause)))
        return charge_disturbed(pause, situation);
    int finding = find_reason(pause, situation);
    struct charge wait = charge_lesser_wait(pause, situation->ongoing), cleanup = NO_CHARGE;

    /* Samples would blame whichever work met the fresh pages. */
    if (finding == UNKNOWN && wait.finding == FINDING_KERNEL_WORK) {
        finding = wait.finding;
        wait = NO_CHARGE;
    }
    if (finding == UNKNOWN)
        finding = finding_of_work(pause, situation);
    if (finding == UNKNOWN && pause_cause(pause) == CAUSE_GC_WORK && pause->gc.count)
        finding = FINDING_SURVIVORS;
    int64_t own_ns = pause->duration_ns - wait.ns;

    if (has_cleanup_apart(pause, finding))
        cleanup = (struct charge){FINDING_CLEANUP, least(pause->safepoint.cleanup_ns, own_ns)};
    return largest_first(cleanup, (struct charge){finding, own_ns - cleanup.ns}, wait);
}
