#include "model/culprit_line.h"

#include <stdio.h>

#include "base/utf8.h"
#include "model/java_frames.h"
#include "model/kernel_tasks.h"
#include "model/place.h"
#include "model/purpose.h"

static const char *contention_line(const struct culprit *culprit, int64_t pid, struct arena *arena)
{
    bool in_group = culprit->cgroup && !same_text(culprit->cgroup, "/");

    if (culprit->pid != UNKNOWN && culprit->pid == pid)
        return culprit->rival_thread
                   ? arena_printf(arena, "the JVM's own thread \"%s\" held the CPU",
                                  culprit->rival_thread)
                   : "the JVM's own threads held the CPU";
    if (!culprit->comm)
        return NULL;
    return arena_printf(arena, "%s (PID %s%s%s) held the CPU",
                        or_else(culprit->name, culprit->comm), brief_count(culprit->pid).text,
                        in_group ? " in " : "",
                        in_group ? cgroup_in_words(culprit, NULL, arena) : "");
}

static struct brief brief_us(int64_t us)
{
    struct brief brief;

    snprintf(brief.text, sizeof(brief.text), "%gms", (double)us / 1000);
    return brief;
}

static const char *thread_label(const char *name, const struct java_place *java,
                                struct arena *arena)
{
    return arena_printf(arena, "%s\"%s\"",
                        java->thread_kind == CARRIER_THREAD ? "a virtual thread on carrier " : "",
                        or_else(name, "?"));
}

const char *requester_in_words(const struct pause *pause, const char *did, struct arena *arena)
{
    const struct requester *requester = &pause->requester;
    const char *frame = telling_frame(requester->java.stack);

    if (requester->client.comm || requester->client.pid != UNKNOWN)
        return arena_printf(arena, "%s (PID %s) %s", or_else(requester->client.comm, "a tool"),
                            brief_count(requester->client.pid).text, did);
    if (!frame && !pause_requester_name(pause))
        return NULL;
    return arena_printf(arena, "%s %s%s%s",
                        thread_label(requester->thread, &requester->java, arena), did,
                        frame ? " from " : "", or_else(frame, ""));
}

static const char *what_it_did(const struct pause *pause)
{
    if (pause_is_explicit_gc(pause))
        return "called System.gc()";
    if (pause_purpose(pause) == FINDING_HUMONGOUS)
        return "allocated a humongous object";
    return pause_purpose(pause) == FINDING_METASPACE ? "loaded a class" : "asked for it";
}

const char *requester_line(const struct pause *pause, struct arena *arena)
{
    const struct requester *requester = &pause->requester;

    if (requester->client.comm || requester->client.pid != UNKNOWN)
        return arena_printf(arena, "asked for by %s (PID %s)",
                            or_else(requester->client.comm, "a tool"),
                            brief_count(requester->client.pid).text);
    /* An operation that was too short for its stack to be copied stays one line. */
    if (!requester->java.stack.count && !pause->gc.count)
        return NULL;
    return requester_in_words(pause, what_it_did(pause), arena);
}

const char *quota_line(const struct culprit *culprit, struct arena *arena)
{
    if (culprit->quota_us == UNKNOWN || culprit->period_us == UNKNOWN)
        return culprit->cgroup
                   ? arena_printf(arena, "quota on %s", cgroup_in_words(culprit, NULL, arena))
                   : NULL;
    return arena_printf(arena, "quota of %s per %s on %s", brief_us(culprit->quota_us).text,
                        brief_us(culprit->period_us).text, cgroup_in_words(culprit, "?", arena));
}

static const char *io_line(const struct culprit *culprit, const char *thread, struct arena *arena)
{
    return arena_printf(arena, "%s waited in %s%s %s%s", thread,
                        or_else(culprit->syscall, "a page fault"), culprit->syscall ? "()" : "",
                        culprit->file ? "on " : "for a disk", or_else(culprit->file, ""));
}

static const char *kernel_line(const struct pause *pause, struct arena *arena)
{
    static const char *const tasks[KERNEL_TASKS] = {
        [KERNEL_COMPACTS] = "getting huge pages by compaction: ",
        [KERNEL_BALANCES_NUMA] = "NUMA balancing: ",
        [KERNEL_AWAITS_MOVE] = "waiting for pages that were being moved: "};
    const char *task = or_else(tasks[kernel_task_in(pause)], "");

    if (pause->cpu.system_ns <= 0) /* no tick fell there */
        return arena_printf(arena, "%s%s page faults", task,
                            brief_count(pause->cpu.minor_faults).text);
    return arena_printf(arena, "%s%s of system time, %s page faults", task,
                        brief_ns(pause->cpu.system_ns).text,
                        brief_count(pause->cpu.minor_faults).text);
}

static const char *memory_line(const struct culprit *culprit, struct arena *arena)
{
    if (culprit->cgroup)
        return arena_printf(arena, "%s has reached its %s of %s",
                            cgroup_in_words(culprit, NULL, arena), or_else(culprit->limit, "limit"),
                            brief_bytes(culprit->limit_bytes).text);
    return kernel_task_of(culprit->kernel_stack) == KERNEL_RECLAIMS_GROUP
               ? "its cgroup, or one above it, has reached its memory limit"
               : "the host is short of memory";
}

const char *culprit_line(const struct pause *pause, int64_t pid, struct arena *arena)
{
    const struct culprit *culprit = &pause->verdict.culprit;
    const char *thread = thread_label(culprit->thread, &culprit->java, arena);
    const char *method = late_method(culprit, arena);

    switch (pause_cause(pause)) {
    case CAUSE_CPU_THROTTLED:
        return quota_line(culprit, arena);
    case CAUSE_CPU_CONTENTION:
        return contention_line(culprit, pid, arena);
    case CAUSE_BLOCKED_IO:
        return io_line(culprit, thread, arena);
    case CAUSE_SLOW_SAFEPOINT:
        return method ? arena_printf(arena, "%s was running %s", thread, method)
                      : arena_printf(arena, "%s was the last to stop", thread);
    case CAUSE_KERNEL_WORK:
        return kernel_line(pause, arena);
    case CAUSE_MEMORY_PRESSURE:
        return memory_line(culprit, arena);
    case CAUSE_SWAPPING:
        return arena_printf(arena, "%s major faults", brief_count(pause->cpu.major_faults).text);
    case CAUSE_CPU_STEAL:
        if (largest_part(pause) != PART_WORK) /* the slow_wakeup note explains it */
            return NULL;
        return arena_printf(arena, "the hypervisor took %s", brief_ns(pause->cpu.steal_ns).text);
    case CAUSE_GC_WORK:
    case CAUSE_VM_WORK:
    case CAUSE_STOPPED:
    case CAUSE_UNKNOWN:
        break;
    }
    return NULL;
}
