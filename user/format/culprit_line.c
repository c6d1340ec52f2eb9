#include "format/culprit_line.h"

#include <stdio.h>

#include "base/utf8.h"

static const char *contention_line(const struct record *record, struct arena *arena)
{
    const struct culprit *culprit = &record->pause.verdict.culprit;
    bool in_group = culprit->cgroup && !same_text(culprit->cgroup, "/");

    if (culprit->pid != UNKNOWN && culprit->pid == record->pid)
        return "the JVM's own threads held the CPU";
    if (!culprit->comm)
        return NULL;
    return arena_printf(arena, "%s (PID %s%s%s) held the CPU", culprit->comm,
                        brief_count(culprit->pid).text, in_group ? " in " : "",
                        in_group ? culprit->cgroup : "");
}

static struct brief brief_us(int64_t us)
{
    struct brief brief;

    snprintf(brief.text, sizeof(brief.text), "%gms", (double)us / 1000);
    return brief;
}

const char *culprit_line(const struct record *record, struct arena *arena)
{
    const struct pause *pause = &record->pause;
    const struct culprit *culprit = &pause->verdict.culprit;
    const char *thread = or_else(culprit->thread, "?");

    switch (pause_cause(pause)) {
    case CAUSE_CPU_THROTTLED:
        if (culprit->quota_us == UNKNOWN)
            return culprit->cgroup ? arena_printf(arena, "quota on %s", culprit->cgroup) : NULL;
        return arena_printf(arena, "quota of %s per %s on %s", brief_us(culprit->quota_us).text,
                            brief_us(culprit->period_us).text, or_else(culprit->cgroup, "?"));
    case CAUSE_CPU_CONTENTION:
        return contention_line(record, arena);
    case CAUSE_BLOCKED_IO:
        return arena_printf(arena, "\"%s\" waited in %s%s on %s", thread,
                            or_else(culprit->syscall, "a page fault"), culprit->syscall ? "()" : "",
                            or_else(culprit->file, "an unknown file"));
    case CAUSE_SLOW_SAFEPOINT:
        return culprit->method
                   ? arena_printf(arena, "\"%s\" was running %s", thread, culprit->method)
                   : arena_printf(arena, "\"%s\" was the last to stop", thread);
    case CAUSE_KERNEL_WORK:
        return arena_printf(arena, "%s of system time, %s page faults",
                            brief_ns(pause->cpu.system_ns).text,
                            brief_count(pause->cpu.minor_faults).text);
    case CAUSE_SWAPPING:
        return arena_printf(arena, "%s major faults", brief_count(pause->cpu.major_faults).text);
    case CAUSE_CPU_STEAL:
        return arena_printf(arena, "the hypervisor took %s", brief_ns(pause->cpu.steal_ns).text);
    case CAUSE_GC_WORK:
    case CAUSE_VM_WORK:
    case CAUSE_STOPPED:
    case CAUSE_UNKNOWN:
        break;
    }
    return NULL;
}
