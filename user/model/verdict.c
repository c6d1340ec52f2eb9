#include "model/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "base/utf8.h"
#include "model/kernel_tasks.h"

#define MAX_NOTES 8
/* Below these, one unlucky sample or tick could make a majority. */
#define ENOUGH_KERNEL_SAMPLES 5
#define ENOUGH_SYSTEM_TICKS_NS (20 * MS)
#define ENOUGH_STEAL_NS MS
#define AMPLE_SAMPLES 10
#define ENOUGH_FAULTS_NS (2 * MS)
#define WORTH_A_NOTE_NS (5 * MS)
#define UNEVEN_PERCENT 85
#define REPEATED_REQUESTS 3
#define COSTLY_REQUESTS_NS (20 * MS)

static struct thread_facts sum_collector_threads(facts_list threads)
{
    struct thread_facts all = {0};

    LIST_EACH (thread, threads) {
        if (thread->role != ROLE_VM && thread->role != ROLE_GC)
            continue;
        all.whole[SCHED_ON_CPU] += thread->whole[SCHED_ON_CPU];
        all.samples += thread->samples;
        all.kernel_samples += thread->kernel_samples;
        all.idle_samples += thread->idle_samples;
        all.user_ticks_ns += thread->user_ticks_ns;
        all.system_ticks_ns += thread->system_ticks_ns;
        all.steal_ns += thread->steal_ns;
        all.minor_faults += thread->minor_faults;
        all.major_faults += thread->major_faults;
        all.numa_faults += thread->numa_faults;
    }
    return all;
}

struct cpu_use sum_cpu_use(facts_list threads, bool has_steal)
{
    struct thread_facts all = sum_collector_threads(threads);
    int64_t user = all.user_ticks_ns, system = all.system_ticks_ns;
    struct cpu_use use = {.on_cpu_ns = all.whole[SCHED_ON_CPU],
                          .user_ns = UNKNOWN,
                          .system_ns = UNKNOWN,
                          .steal_ns =
                              has_steal ? least(all.steal_ns, all.whole[SCHED_ON_CPU]) : UNKNOWN,
                          .minor_faults = all.minor_faults,
                          .major_faults = all.major_faults,
                          .numa_faults = all.numa_faults};

    if (user + system > 0) {
        int64_t executed_ns = use.on_cpu_ns - most(use.steal_ns, 0);

        use.system_ns = scaled(executed_ns, system, user + system);
        use.user_ns = executed_ns - use.system_ns;
        use.split = all.samples ? "sampled" : "ticks";
    }
    return use;
}

bool mostly_in_kernel(facts_list threads, int64_t fault_ns)
{
    struct thread_facts all = sum_collector_threads(threads);
    int64_t faults_ns = scaled(all.minor_faults, fault_ns, 1), on_cpu_ns = all.whole[SCHED_ON_CPU];
    /* A worker that spins waits for those at work, in the kernel or not. */
    bool has_majority = 2 * all.kernel_samples > all.samples - all.idle_samples;

    /* A short pause has few ticks, but its faults are counted exactly. */
    if (all.samples < AMPLE_SAMPLES && faults_ns >= ENOUGH_FAULTS_NS &&
        (faults_ns > on_cpu_ns / 2 || (faults_ns > on_cpu_ns / 4 && has_majority)))
        return true;
    if (all.samples)
        return all.kernel_samples >= ENOUGH_KERNEL_SAMPLES && has_majority;
    return all.system_ticks_ns >= ENOUGH_SYSTEM_TICKS_NS && all.system_ticks_ns > all.user_ticks_ns;
}

static bool reclaims(enum kernel_task task)
{
    return task == KERNEL_RECLAIMS_GROUP || task == KERNEL_RECLAIMS_HOST;
}

static void add_note(struct pause *pause, const char *code, const char *text)
{
    if (pause->verdict.notes.count < MAX_NOTES)
        pause->verdict.notes.items[pause->verdict.notes.count++] = (struct note){code, text};
}

static enum cause judge_work(const struct pause *pause, const struct evidence *evidence)
{
    if (pause->cpu.steal_ns >= ENOUGH_STEAL_NS && pause->cpu.steal_ns > pause->cpu.on_cpu_ns / 2)
        return CAUSE_CPU_STEAL;
    /* Writing a dump is kernel work, but the tool that asked for it is to blame. */
    if (evidence->serves_a_tool)
        return CAUSE_VM_WORK;
    if (evidence->in_kernel)
        return reclaims(kernel_task_of(evidence->culprit.kernel_stack)) ? CAUSE_MEMORY_PRESSURE
                                                                        : CAUSE_KERNEL_WORK;
    return (pause->gc.count || evidence->collects) && !pause_is_mostly_cleanup(pause)
               ? CAUSE_GC_WORK
               : CAUSE_VM_WORK;
}

static enum cause judge_block(struct pause *pause, const struct evidence *evidence,
                              struct arena *arena)
{
    const struct culprit *culprit = &evidence->culprit;
    enum kernel_task task = kernel_task_of(culprit->kernel_stack);
    bool is_anonymous_major_fault =
        evidence->in_fault && !culprit->file && pause->cpu.major_faults > 0;
    const char *call = or_else(culprit->syscall, evidence->in_fault ? "a page fault" : "a syscall");

    if (reclaims(task))
        return CAUSE_MEMORY_PRESSURE;
    if (task == KERNEL_COMPACTS || task == KERNEL_BALANCES_NUMA || task == KERNEL_AWAITS_MOVE)
        return CAUSE_KERNEL_WORK;
    if (task == KERNEL_SWAPS_IN || (!culprit->kernel_stack.count && is_anonymous_major_fault))
        return CAUSE_SWAPPING;
    if (culprit->file || evidence->awaits_io || task == KERNEL_AWAITS_DISK)
        return CAUSE_BLOCKED_IO;
    /* A kernel lock, say. No cause names that, so say what is known and no more. */
    if (evidence->seen)
        add_note(pause, "kernel_wait",
                 arena_printf(arena, "\"%s\" waited in the kernel, in %s (%s), and not for I/O",
                              or_else(culprit->thread, "?"),
                              culprit->kernel_stack.count ? culprit->kernel_stack.items[0] : "?",
                              call));
    return CAUSE_UNKNOWN;
}

/* An idle CPU wakes in microseconds, unless it must wait for a hypervisor to run it. */
static enum cause judge_rest(struct pause *pause, const struct breakdown *breakdown,
                             const struct evidence *evidence, struct arena *arena)
{
    if (breakdown->waking_ns < most(ENOUGH_STEAL_NS, breakdown->ns[PART_OTHER] / 2))
        return CAUSE_UNKNOWN;
    add_note(pause, "slow_wakeup",
             arena_printf(arena, "idle CPUs took %s to wake up for its threads",
                          brief_ns(breakdown->waking_ns).text));
    return evidence->is_virtual ? CAUSE_CPU_STEAL : CAUSE_UNKNOWN;
}

static enum cause find_cause(struct pause *pause, const struct breakdown *breakdown,
                             const struct evidence *evidence, struct arena *arena)
{
    switch (breakdown->largest) {
    case PART_WORK:
        return judge_work(pause, evidence);
    case PART_STRAGGLER:
        return CAUSE_SLOW_SAFEPOINT;
    case PART_CPU_WAIT:
        return CAUSE_CPU_CONTENTION;
    case PART_THROTTLED:
        return CAUSE_CPU_THROTTLED;
    case PART_BLOCKED:
        return judge_block(pause, evidence, arena);
    case PART_STOPPED:
        return CAUSE_STOPPED;
    case PART_OTHER:
        return judge_rest(pause, breakdown, evidence, arena);
    case PARTS:
        break;
    }
    return CAUSE_UNKNOWN;
}

static void note_workers(struct pause *pause, facts_list threads, const struct evidence *evidence,
                         struct arena *arena)
{
    int64_t workers = 0, total_ns = 0, busiest_ns = 0;
    const char *busiest = NULL;
    int64_t cpus = workforce_of(threads).cpus;

    for (size_t i = 0; i < threads.count; i++) {
        int64_t ns = threads.items[i].awaited[SCHED_ON_CPU];

        if (threads.items[i].role != ROLE_GC || !ns)
            continue;
        workers++;
        total_ns += ns;
        if (ns > busiest_ns) {
            busiest_ns = ns;
            busiest = pause->threads.items[i].name;
        }
    }
    /* A concurrent thread may run in a pause too, but is not one of its workers. */
    workers = evidence->gc_workers ? least(workers, evidence->gc_workers) : workers;
    if (workers < 2 || total_ns < MS)
        return;
    if (evidence->quota_us > 0 && (workers - 1) * evidence->period_us >= evidence->quota_us)
        add_note(pause, "workers_exceed_quota",
                 arena_printf(arena, "%" PRId64 " GC workers share a quota of %.2g CPUs", workers,
                              (double)evidence->quota_us / (double)evidence->period_us));
    else if (cpus > 0 && workers > cpus)
        add_note(pause, "workers_exceed_cpus",
                 arena_printf(arena, "%" PRId64 " GC workers share %" PRId64 " CPU%s", workers,
                              cpus, cpus == 1 ? "" : "s"));
    else if (busiest_ns >= WORTH_A_NOTE_NS && busiest_ns > scaled(total_ns, UNEVEN_PERCENT, 100) &&
             pause->verdict.cause == CAUSE_GC_WORK)
        add_note(pause, "uneven_work",
                 arena_printf(arena, "one worker, \"%s\", did %s of the work",
                              busiest ? busiest : "?", brief_share(busiest_ns, total_ns).text));
}

static void note_late_thread(struct pause *pause, facts_list threads,
                             const struct breakdown *breakdown, struct arena *arena)
{
    size_t suspect = breakdown->suspect[breakdown->largest];
    const struct thread *thread = &pause->threads.items[suspect];

    if (threads.items[suspect].role != ROLE_JAVA ||
        (breakdown->largest != PART_THROTTLED && breakdown->largest != PART_CPU_WAIT))
        return;
    pause->verdict.culprit.tid = thread->tid;
    pause->verdict.culprit.thread = thread->name;
    add_note(pause, "late_thread",
             arena_printf(arena, "this kept \"%s\" from reaching the safepoint",
                          thread->name ? thread->name : "?"));
}

static void note_circumstances(struct pause *pause, const struct evidence *evidence,
                               struct arena *arena)
{
    const struct cleanup_task *task = pause_chief_task(pause);

    if (pause_is_mostly_cleanup(pause))
        add_note(pause, "slow_cleanup",
                 arena_printf(arena,
                              "%s went to the safepoint's own clean-up%s%s, whatever the operation",
                              brief_ns(pause->safepoint.cleanup_ns).text, task ? ", mostly " : "",
                              task ? task->name : ""));
    else if (evidence->requests.count >= REPEATED_REQUESTS &&
             evidence->requests.total_ns >= COSTLY_REQUESTS_NS && pause->requester.thread &&
             !pause->requester.client.comm)
        add_note(pause, "repeated_requests",
                 arena_printf(arena, "\"%s\" has asked for %s %" PRId64 " times, which took %s",
                              pause->requester.thread,
                              pause_is_explicit_gc(pause) ? "System.gc()" : pause->operation,
                              evidence->requests.count,
                              brief_ns(evidence->requests.total_ns).text));
    if (evidence->release_file && pause->release_ns >= MS)
        add_note(pause, "slow_release",
                 arena_printf(arena, "the requester waited %s more, for the VM thread to write %s",
                              brief_ns(pause->release_ns).text, evidence->release_file));
    else if (pause->release_ns >= most(4 * WORTH_A_NOTE_NS, pause->duration_ns))
        add_note(pause, "slow_release",
                 arena_printf(arena, "the requester waited %s more, after the others resumed",
                              brief_ns(pause->release_ns).text));
    if (same_text(pause->operation, "ShenandoahDegeneratedGC"))
        add_note(pause, "degenerated_gc", "out of memory mid-cycle: the cycle ended in this pause");
    if (same_text(pause->operation, "ShenandoahFullGC"))
        add_note(pause, "full_gc", "Shenandoah ran a full, stop-the-world collection");
}

/* The file is only what it happened to touch. */
static void blame_limit(struct culprit *culprit, const struct culprit *limit)
{
    culprit->file = NULL;
    if (kernel_task_of(culprit->kernel_stack) != KERNEL_RECLAIMS_GROUP || !limit->cgroup)
        return;
    culprit->cgroup = limit->cgroup;
    culprit->limit = limit->limit;
    culprit->limit_bytes = limit->limit_bytes;
}

void judge(struct pause *pause, facts_list threads, const struct breakdown *breakdown,
           const struct evidence *evidence, struct arena *arena)
{
    struct verdict *verdict = &pause->verdict;

    memcpy(pause->breakdown, breakdown->ns, sizeof(pause->breakdown));
    *verdict = (struct verdict){.notes.items = arena_alloc(arena, MAX_NOTES * sizeof(struct note))};
    verdict->cause = (int)find_cause(pause, breakdown, evidence, arena);
    verdict->finding = UNKNOWN; /* findings.c sets it, as it depends on earlier pauses */
    verdict->share = (double)scaled(10000, pause_cause_ns(pause), pause->duration_ns) / 10000;
    verdict->culprit =
        cause_traits(verdict->cause)->blame == BLAMES_CULPRIT ? evidence->culprit : no_culprit;
    if (verdict->cause == CAUSE_SWAPPING)
        verdict->culprit.file = NULL; /* the page came from swap, whatever it once was a copy of */
    if (verdict->cause == CAUSE_MEMORY_PRESSURE)
        blame_limit(&verdict->culprit, &evidence->memory_limit);
    if (verdict->cause == CAUSE_VM_WORK && !pause_is_mostly_cleanup(pause) &&
        !evidence->fills_heap) {
        verdict->culprit.tid = pause->requester.tid;
        verdict->culprit.thread = pause->requester.thread;
        verdict->culprit.pid = pause->requester.client.pid;
        verdict->culprit.comm = pause->requester.client.comm;
    }
    note_late_thread(pause, threads, breakdown, arena);
    note_workers(pause, threads, evidence, arena);
    note_circumstances(pause, evidence, arena);
}
