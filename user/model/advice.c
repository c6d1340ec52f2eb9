#include "model/advice.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "base/utf8.h"
#include "model/java_frames.h"
#include "model/kernel_tasks.h"
#include "model/place.h"

#define ROUNDING_MILLICPUS 900 /* rounds up from a tenth of a CPU */
#define FIRST_WITH_STRIP_MINING 10
#define FIRST_WITH_ASYNC_LOGS 17
#define LOOK_CLOSER "Trace it with --threads, to see where each thread's time went."
#define ADVICE_ON_SWAP                                                                             \
    "Keep the heap in RAM: lower -Xmx, add memory, or deny the JVM's cgroup swap."

const char *flag_with_size(const char *flag, int64_t bytes, struct arena *arena)
{
    int64_t megabytes = (bytes - 1) / (1 << 20) + 1;
    bool is_round = megabytes % 1024 == 0;

    return arena_printf(arena, "%s%" PRId64 "%c", flag, is_round ? megabytes / 1024 : megabytes,
                        is_round ? 'g' : 'm');
}

/* It used `used_ns` of CPU time in the `running_ns` for which it was not throttled. */
static const char *advise_on_quota(const struct culprit *culprit, int64_t used_ns,
                                   int64_t running_ns, struct arena *arena)
{
    if (culprit->quota_us <= 0 || culprit->period_us <= 0)
        return "Raise or remove the CPU quota of the JVM's cgroup, or of one above it.";
    int64_t now_millicpus = scaled(1000, culprit->quota_us, culprit->period_us);
    int64_t wanted_millicpus = most(2 * now_millicpus, scaled(1000, most(used_ns, 0), running_ns));
    int64_t cpus = most((wanted_millicpus + ROUNDING_MILLICPUS) / 1000, 1);

    return arena_printf(arena, "Raise the CPU %s of %s from %g to %" PRId64 " CPU%s, or remove it.",
                        culprit->names.k8s_pod ? "limit (resources.limits.cpu)" : "quota",
                        cgroup_in_words(culprit, "its cgroup", arena), (double)now_millicpus / 1000,
                        cpus, cpus == 1 ? "" : "s");
}

/* The JVM also opens, renames and removes its logs, as it rotates them. */
static bool makes_output(const struct culprit *culprit)
{
    static const char *const calls[] = {"write", "open", "rename", "unlink", "close"};

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (starts_with(culprit->syscall, calls[i]))
            return true;
    return false;
}

static const char *advise_on_io(const struct culprit *culprit, const struct jvm_info *jvm,
                                struct arena *arena)
{
    const char *file = or_else(culprit->file, "the file");

    if (strstr(file, "/hsperfdata_"))
        return arena_printf(arena,
                            "Set -XX:+PerfDisableSharedMem (jps and jstat will no longer see this "
                            "JVM), or put %s on tmpfs.",
                            file);
    if (!makes_output(culprit))
        return arena_printf(arena, "Keep %s in memory, or move it to faster storage.", file);
    if (jvm_has_flag(jvm, "Xlog:async"))
        return arena_printf(
            arena,
            "The JVM's log is asynchronous already, so this is other output, such "
            "as a thread dump. Speed up whatever reads or stores %s, or move it to tmpfs.",
            file);
    if (jvm_release(jvm) >= FIRST_WITH_ASYNC_LOGS)
        return arena_printf(arena, "If %s is the JVM's log, add -Xlog:async or move it to tmpfs.",
                            file);
    return arena_printf(
        arena, "If %s is the JVM's log, move it to tmpfs: this JDK writes logs inside the pause.",
        file);
}

static const char *advise_on_straggler(const struct culprit *culprit, const struct jvm_info *jvm,
                                       struct arena *arena)
{
    const char *flags = "";

    if (!jvm_has_flag(jvm, "UseCountedLoopSafepoints"))
        flags = jvm_release(jvm) >= FIRST_WITH_STRIP_MINING
                    ? " For a loop, -XX:+UseCountedLoopSafepoints -XX:LoopStripMiningIter=1000 "
                      "adds polls."
                    : " For a loop, -XX:+UseCountedLoopSafepoints adds polls.";
    return arena_printf(
        arena, "Split the long loop, array copy or allocation in %s.%s",
        or_else(late_method(culprit, arena), or_else(culprit->thread, "the late thread")), flags);
}

static const char *advise_on_memory(const struct culprit *culprit, struct arena *arena)
{
    if (culprit->limit)
        return arena_printf(arena, "Raise %s of %s above %s, or lower -Xmx.", culprit->limit,
                            cgroup_in_words(culprit, "its cgroup", arena),
                            brief_bytes(culprit->limit_bytes).text);
    if (kernel_task_of(culprit->kernel_stack) == KERNEL_RECLAIMS_HOST)
        return "Free or add memory on the host, or lower -Xmx.";
    return arena_printf(arena, "Raise the memory limit of %s, or lower -Xmx.",
                        cgroup_in_words(culprit, "its cgroup", arena));
}

static const char *advise_on_kernel(const struct pause *pause, const struct jvm_info *jvm,
                                    struct arena *arena)
{
    const char *whole_heap = jvm->sizes.heap_max_bytes == UNKNOWN
                                 ? "-Xms equal to -Xmx"
                                 : flag_with_size("-Xms", jvm->sizes.heap_max_bytes, arena);
    enum kernel_task task = kernel_task_in(pause);
    bool is_all_pretouched = jvm_has_flag(jvm, "AlwaysPreTouch") &&
                             jvm->sizes.heap_max_bytes != UNKNOWN &&
                             jvm->sizes.heap_initial_bytes >= jvm->sizes.heap_max_bytes;

    if (task == KERNEL_BALANCES_NUMA)
        return "Turn off automatic NUMA balancing, which makes the heap's pages fault again and "
               "again: `sysctl kernel.numa_balancing=0`. Or bind the JVM to one node, with "
               "`numactl --cpunodebind=0 --membind=0`.";
    if (task == KERNEL_SWAPS_IN)
        return ADVICE_ON_SWAP;
    if (task == KERNEL_RECLAIMS_GROUP || task == KERNEL_RECLAIMS_HOST) /* in older recordings */
        return advise_on_memory(&pause->verdict.culprit, arena);
    if ((task != KERNEL_FAULTS && task != KERNEL_COMPACTS) || is_all_pretouched)
        return "See the kernel stack of these pauses (--json) for what the kernel was doing.";
    if (jvm_has_flag(jvm, "AlwaysPreTouch"))
        return arena_printf(arena, "Set %s, so that the heap does not grow during pauses.",
                            whole_heap);
    return arena_printf(
        arena, "Set -XX:+AlwaysPreTouch and %s, so that %s at start-up.", whole_heap,
        task == KERNEL_COMPACTS ? "its huge pages are found" : "the heap is faulted in");
}

static const char *advise_on_rival(const struct culprit *culprit, int64_t pid, struct arena *arena)
{
    if (culprit->pid != UNKNOWN && culprit->pid == pid)
        return arena_printf(arena, "Give the JVM more CPUs, or run fewer busy threads%s.",
                            culprit->rival_thread
                                ? arena_printf(arena, " like \"%s\"", culprit->rival_thread)
                                : "");
    if (!culprit->comm)
        return "Move the competing processes to other CPUs, or raise the JVM's CPU weight.";
    const char *place = names_in_words(&culprit->names, arena);

    return arena_printf(arena, "Move %s (PID %s%s%s) to other CPUs, or raise the JVM's CPU weight.",
                        or_else(culprit->name, culprit->comm), brief_count(culprit->pid).text,
                        place ? " in " : "", or_else(place, ""));
}

static const char *advise_on_stop(const struct culprit *culprit, struct arena *arena)
{
    if (culprit->comm)
        return arena_printf(arena, "Keep %s (PID %s) from stopping the process.", culprit->comm,
                            brief_count(culprit->pid).text);
    return "Find what stops or freezes the process: a debugger, a checkpoint, a paused container.";
}

const char *advise_on_pause(const struct pause *pause, const struct record *about,
                            struct arena *arena)
{
    const struct culprit *culprit = &pause->verdict.culprit;
    const struct jvm_info *jvm = &about->jvm;

    switch (pause_cause(pause)) {
    case CAUSE_CPU_THROTTLED:
        return advise_on_quota(culprit, pause->cpu.on_cpu_ns,
                               pause->duration_ns - pause->breakdown[PART_THROTTLED], arena);
    case CAUSE_BLOCKED_IO:
        if (same_text(pause->operation, "HeapDumper") && makes_output(culprit))
            return arena_printf(
                arena,
                "The JVM stays paused until the heap dump is written to %s. Write dumps "
                "to a fast local disk.",
                or_else(culprit->file, "the file"));
        if (pause->requester.client.comm && starts_with(culprit->file, "socket:"))
            return arena_printf(arena,
                                "The JVM stays paused until %s has read its answer. Send that to a "
                                "file, and not to a pager or a slow pipe.",
                                pause->requester.client.comm);
        return advise_on_io(culprit, jvm, arena);
    case CAUSE_SLOW_SAFEPOINT:
        return advise_on_straggler(culprit, jvm, arena);
    case CAUSE_KERNEL_WORK:
        return advise_on_kernel(pause, jvm, arena);
    case CAUSE_CPU_CONTENTION:
        return advise_on_rival(culprit, about->pid, arena);
    case CAUSE_CPU_STEAL:
        return "Nothing in the JVM helps. Move to dedicated vCPUs or a less crowded host.";
    case CAUSE_SWAPPING:
        return ADVICE_ON_SWAP;
    case CAUSE_MEMORY_PRESSURE:
        return advise_on_memory(culprit, arena);
    case CAUSE_STOPPED:
        return advise_on_stop(culprit, arena);
    case CAUSE_UNKNOWN:
        return LOOK_CLOSER;
    case CAUSE_GC_WORK:
    case CAUSE_VM_WORK:
        break;
    }
    return NULL;
}

const char *advise_on_holdup(const struct holdup *holdup, const struct record *about,
                             struct arena *arena)
{
    const struct holdup_blame *blame = &holdup->blame;
    const struct culprit *culprit = &blame->culprit;

    switch ((enum holdup_kind)holdup->kind) {
    case HOLDUP_THROTTLED:
        return advise_on_quota(culprit,
                               scaled(holdup->span_ns, culprit->quota_us, culprit->period_us),
                               holdup->span_ns - holdup->duration_ns, arena);
    case HOLDUP_STOPPED:
        if (blame->ended_by == ENDED_BY_TRACE && blame->stopped_by == BY_SIGNAL)
            return arena_printf(arena, "It is still stopped: `kill -CONT %s` resumes it.",
                                brief_count(about->pid).text);
        return advise_on_stop(culprit, arena);
    case HOLDUP_CPU:
        return advise_on_rival(culprit, about->pid, arena);
    case HOLDUP_MEMORY:
        return advise_on_memory(culprit, arena);
    case HOLDUP_KINDS:
        break;
    }
    return NULL;
}

const char *advise_on_stall(const struct stall *stall, const struct record *about,
                            struct arena *arena)
{
    struct culprit culprit = no_culprit;

    culprit.thread = stall->holder.thread;
    culprit.file = stall->file;
    culprit.syscall = "write";
    if (same_text(stall->kind, stall_kind_names[STALL_LOG]))
        return advise_on_io(&culprit, &about->jvm, arena);
    if (same_text(stall->kind, stall_kind_names[STALL_HANDSHAKE]))
        return advise_on_straggler(&culprit, &about->jvm, arena);
    return LOOK_CLOSER;
}
