#include "model/loss_words.h"

#include "base/utf8.h"
#include "model/culprit_line.h"
#include "model/place.h"
#include "model/work.h"

static const char *stop_line(const struct holdup_blame *blame, struct arena *arena)
{
    const char *who = blame->culprit.comm ? arena_printf(arena, "%s (PID %s)", blame->culprit.comm,
                                                         brief_count(blame->culprit.pid).text)
                                          : NULL;

    if (blame->stopped_by == BY_FREEZER)
        return "its cgroup was frozen, for example by `docker pause` or a checkpoint";
    if (blame->stopped_by == BY_DEBUGGER)
        return arena_printf(arena, "held by %s, through ptrace", or_else(who, "a debugger"));
    return who ? arena_printf(arena, "SIGSTOP from %s", who) : "by a signal, such as Ctrl-Z's";
}

const char *holdup_line(int kind, const struct holdup_blame *blame, struct arena *arena)
{
    const char *line = NULL;

    if (kind == HOLDUP_STOPPED)
        return stop_line(blame, arena);
    if (kind == HOLDUP_THROTTLED)
        line = quota_line(&blame->culprit, arena);
    else if (kind == HOLDUP_MEMORY)
        line = arena_printf(arena, "%s waited for reclaim, swap or its memory limit",
                            cgroup_in_words(&blame->culprit, "its cgroup", arena));
    else if (kind == HOLDUP_CPU)
        line = "others had the CPUs that its cgroup waited for";
    return line && blame->is_shared
               ? arena_printf(arena, "%s; the JVM shares that cgroup with other processes", line)
               : line;
}

bool stall_has_holder(const char *kind)
{
    int index = name_index(stall_kind_names, kind);

    return index == STALL_JNI_CRITICAL || index == STALL_HANDSHAKE || index == STALL_LOG ||
           index == STALL_RELEASE;
}

const char *awaited_in(const char *kind, const struct named_thread *holder, const char *file,
                       struct arena *arena)
{
    if (same_text(kind, stall_kind_names[STALL_LOG]))
        return arena_printf(arena, "\"%s\" to write %s, which holds up every collection",
                            or_else(holder->thread, "?"), or_else(file, "its log"));
    if (same_text(kind, stall_kind_names[STALL_HANDSHAKE]))
        return arena_printf(arena, "%s to take a handshake, which holds up every collection",
                            holder->thread ? arena_printf(arena, "\"%s\"", holder->thread)
                                           : "a thread");
    if (same_text(kind, stall_kind_names[STALL_RELEASE]))
        return "the VM thread to finish after a pause";
    if (!holder->thread)
        return "a critical section to end";
    return arena_printf(arena, "\"%s\" to leave a critical section", holder->thread);
}

const char *still_going_on(int ended_by)
{
    if (ended_by == ENDED_BY_EXIT)
        return "; the JVM DIED in it";
    return ended_by == ENDED_BY_TRACE ? "; it has NOT ENDED" : "";
}

const char *age_in_words(const struct open_pause *open, struct arena *arena)
{
    if (open->age_ns == UNKNOWN)
        return arena_printf(arena, "over %s", brief_ns(open->traced_ns).text);
    return arena_copy(arena, brief_ns(open->age_ns).text);
}

const char *why_so_far(const struct open_pause *open, struct arena *arena)
{
    const struct pause *pause = &open->so_far;
    const char *label = cause_traits(pause->verdict.cause)->label;
    int activity = cause_is_healthy(pause->verdict.cause) ? chief_activity(pause) : UNKNOWN;

    if (pause_cause(pause) == CAUSE_UNKNOWN)
        return pause->duration_ns == UNKNOWN ? "cause unknown, as the JVM's memory cannot be read"
                                             : "cause unknown";
    if (activity == UNKNOWN)
        return label;
    return arena_printf(arena, "%s, %s %s", label, activity_labels[activity],
                        brief_share(pause->work[activity], pause->breakdown[PART_WORK]).text);
}

const char *open_pause_in_words(const struct open_pause *open)
{
    static const char *const endings[] = {[ENDED_BY_EXIT] = "a pause that the JVM died in",
                                          [ENDED_BY_TRACE] = "a pause that has not ended",
                                          [ENDED_BY_RELEASE] = "a pause that began earlier"};

    return endings[open->ended_by == UNKNOWN ? ENDED_BY_TRACE : open->ended_by];
}

const char *holdups_in_words(const struct holdup_total *total, struct arena *arena)
{
    int kind = name_index(holdup_kind_names, total->name);

    return arena_printf(arena, "%s, outside pauses%s",
                        kind == UNKNOWN ? or_else(total->name, "?") : holdup_labels[kind],
                        still_going_on(total->blame.ended_by));
}

const char *stalls_in_words(const struct stall_total *total, struct arena *arena)
{
    int kind = name_index(stall_kind_names, total->name);
    const char *sum = arena_printf(arena, "%s over all threads", brief_ns(total->total_ns).text);
    bool has_holder = stall_has_holder(total->name);

    if (kind == STALL_PACING)
        return arena_printf(arena, "Shenandoah's pacing: %s", sum);
    return arena_printf(
        arena, "%s %s stall%s: %s, the longest %s%s%s%s", brief_count(total->stalls).text,
        kind == STALL_JNI_CRITICAL ? "JNI critical" : or_else(total->name, "?"),
        total->stalls == 1 ? "" : "s", sum, brief_ns(total->max_ns).text,
        has_holder ? ", for " : "",
        has_holder ? awaited_in(total->name, &total->holder, total->file, arena) : "",
        still_going_on(total->ended_by));
}
