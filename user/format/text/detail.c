#include "format/text/detail.h"

#include "base/utf8.h"
#include "model/java_frames.h"

#define FRAMES_SHOWN 4
#define JAVA_FRAMES_SHOWN 8
/* A disturbance shorter than this is named, but gets no colour and no culprit line. */
#define NOTABLE_NS MS
#define MIXED_PERCENT 25

enum style pause_style(const struct pause *pause)
{
    if (cause_is_healthy(pause->verdict.cause) || pause->duration_ns < NOTABLE_NS)
        return PLAIN;
    return pause->duration_ns < ALARMING_NS || pause_cause(pause) == CAUSE_UNKNOWN ? WARNING
                                                                                   : ALARM;
}

struct screen *indented(struct screen *screen)
{
    screen_cell(screen, PLAIN, "", INDENT);
    return screen;
}

static const char *stack_line(const struct culprit *culprit, struct arena *arena)
{
    const char *line = NULL;

    for (size_t i = 0; i < culprit->kernel_stack.count && i < FRAMES_SHOWN; i++)
        line = arena_printf(arena, "%s%s", line ? arena_printf(arena, "%s < ", line) : "in ",
                            or_else(culprit->kernel_stack.items[i], "?"));
    return line;
}

static void put_parts(struct screen *screen, const struct pause *pause, int64_t least_ns)
{
    static const char *const labels[PARTS] = {"work",    "late thread", "CPU wait",   "throttled",
                                              "blocked", "stopped",     "unexplained"};
    const char *separator = "parts: ";

    indented(screen);
    for (int part = 0; part < PARTS; part++) {
        if (pause->breakdown[part] > 0 && pause->breakdown[part] >= least_ns) {
            screen_print(screen, DIM, "%s%s %s", separator, labels[part],
                         brief_ns(pause->breakdown[part]).text);
            separator = ", ";
        }
    }
    screen_newline(screen);
}

static bool is_mixed(const struct pause *pause)
{
    for (enum part part = PART_STRAGGLER; part < PARTS; part++)
        if (part != largest_part(pause) && pause->breakdown[part] >= ALARMING_NS / 2 &&
            pause->breakdown[part] >= scaled(pause->duration_ns, MIXED_PERCENT, 100))
            return true;
    return false;
}

static void put_notes(struct screen *screen, const struct pause *pause, unsigned *notes_given)
{
    static const char *const once_per_jvm[] = {"workers_exceed_cpus", "workers_exceed_quota",
                                               "uneven_work", "repeated_requests", NULL};

    LIST_EACH (note, pause->verdict.notes) {
        int which = name_index(once_per_jvm, note->code);

        if (which == UNKNOWN) {
            screen_wrap(indented(screen), PLAIN, "%s", or_else(note->text, "?"));
        } else if (!(*notes_given >> which & 1)) {
            *notes_given |= 1U << which;
            screen_wrap(indented(screen), DIM, "note: %s", or_else(note->text, "?"));
        }
    }
}

void put_explanation(struct screen *screen, const struct record *record, unsigned *notes_given)
{
    const struct pause *pause = &record->pause;
    struct arena arena = {0};

    if (pause_style(pause) != PLAIN) {
        const char *lines[] = {culprit_line(&record->pause, record->pid, &arena),
                               stack_line(&pause->verdict.culprit, &arena)};

        for (size_t i = 0; i < COUNT_OF(lines); i++)
            if (lines[i])
                screen_wrap(indented(screen), i ? DIM : PLAIN, "%s", lines[i]);
    }
    const char *asked =
        pause_has_note(pause, "slow_cleanup") ? NULL : requester_line(pause, &arena);

    if (asked)
        screen_wrap(indented(screen), PLAIN, "%s", asked);
    if (is_mixed(pause))
        put_parts(screen, pause, pause->duration_ns / 20);
    put_notes(screen, pause, notes_given);
    arena_free(&arena);
}

void put_times_heading(struct screen *screen)
{
    screen_print(screen, DIM, " %7s %7s %7s %7s %7s %7s", "ON CPU", "QUEUED", "THROTTL", "BLOCKED",
                 "STOPPED", "ASLEEP");
    screen_newline(screen);
}

void put_times(struct screen *screen, const int64_t *ns)
{
    for (int state = 0; state < THREAD_STATES; state++)
        screen_print(screen, ns[state] ? PLAIN : DIM, " %7s", brief_ns(ns[state]).text);
    screen_newline(screen);
}

static void put_statistics(struct screen *screen, const struct pause *pause)
{
    const struct safepoint_stats *stats = &pause->safepoint;

    LIST_EACH (gc, pause->gc)
        screen_wrap(indented(screen), DIM, "GC #%s: %s, %s, %s, %s->%s", brief_count(gc->id).text,
                    gc->kind == UNKNOWN ? "?" : gc_kind_names[gc->kind],
                    or_else(gc->cause, "cause unknown"), brief_ns(gc->duration_ns).text,
                    brief_bytes(gc->heap_before_bytes).text,
                    brief_bytes(gc->heap_after_bytes).text);
    LIST_EACH (operation, pause->other_operations)
        screen_wrap(indented(screen), DIM, "also ran %s", or_else(*operation, "?"));
    screen_wrap(indented(screen), DIM, "asked for by \"%s\"; user %s, system %s",
                or_else(pause->requester.thread, "?"), brief_ns(pause->cpu.user_ns).text,
                brief_ns(pause->cpu.system_ns).text);
    screen_wrap(
        indented(screen), DIM,
        "%s Java threads: %s running, %s waited for, %s hit the polling page, %s in JNI critical",
        brief_count(stats->threads_total).text, brief_count(stats->threads_running).text,
        brief_count(stats->threads_waited_for).text, brief_count(stats->threads_page_trap).text,
        brief_count(stats->threads_jni_critical).text);
    screen_wrap(indented(screen), DIM, "spin %s, block %s, clean-up %s, operation %s, release %s",
                brief_ns(stats->spin_ns).text, brief_ns(stats->block_ns).text,
                brief_ns(stats->cleanup_ns).text, brief_ns(stats->operation_ns).text,
                brief_ns(pause->release_ns).text);
    LIST_EACH (task, stats->cleanup_tasks)
        screen_wrap(indented(screen), DIM, "clean-up: %s %s", or_else(task->name, "?"),
                    brief_ns(task->duration_ns).text);
}

static void put_work(struct screen *screen, const struct pause *pause)
{
    struct arena arena = {0};
    const char *line = NULL;

    for (int activity = 0; activity < ACTIVITIES; activity++)
        if (pause->work[activity] > 0)
            line = arena_printf(&arena, "%s%s %s %s", or_else(line, ""), line ? "," : "",
                                activity_labels[activity], brief_ns(pause->work[activity]).text);
    if (line)
        screen_wrap(indented(screen), DIM, "work, by %s sample%s:%s",
                    brief_count(pause->samples).text, pause->samples == 1 ? "" : "s", line);
    arena_free(&arena);
}

static void put_java_stack(struct screen *screen, const char *thread, const struct java_place *java,
                           const char *did)
{
    if (!java->stack.count)
        return;
    screen_wrap(indented(screen), DIM, "\"%s\"%s %s", or_else(thread, "?"),
                java->thread_kind == CARRIER_THREAD ? ", the carrier of a virtual thread," : "",
                did);
    LIST_EACH (frame, java->stack) {
        screen_print(indented(screen), DIM, "  at %s", or_else(*frame, "?"));
        screen_newline(screen);
    }
    if (java->stack.count >= MAX_JAVA_FRAMES)
        screen_wrap(indented(screen), DIM, "  ... (no more frames are kept)");
}

void put_pause_details(struct screen *screen, const struct pause *pause)
{
    const struct culprit *culprit = &pause->verdict.culprit;

    put_statistics(screen, pause);
    put_work(screen, pause);
    put_java_stack(screen, culprit->thread, &culprit->java, "was late");
    put_java_stack(screen, pause->requester.thread, &pause->requester.java, "asked");
    put_thread_times(screen, pause);
}

void put_thread_times(struct screen *screen, const struct pause *pause)
{
    screen_print(indented(screen), DIM, "%-20s %7s %-8s", "THREAD", "TID", "ROLE");
    put_times_heading(screen);
    LIST_EACH (thread, pause->threads) {
        screen_cell(indented(screen), PLAIN, or_else(thread->name, "?"), 20);
        screen_print(screen, PLAIN, " %7s %-8s", brief_count(thread->tid).text,
                     thread->role == UNKNOWN ? "?" : role_names[thread->role]);
        put_times(screen, thread->ns);
    }
}

static void put_line_at(struct screen *screen, int indent, enum style style, const char *line)
{
    if (!line)
        return;
    screen_cell(screen, PLAIN, "", indent);
    screen_wrap(screen, style, "%s", line);
}

void put_open_pause_evidence(struct screen *screen, const struct open_pause *open, int64_t pid,
                             int indent)
{
    const struct pause *pause = &open->so_far;
    text_list frames = pause->verdict.culprit.java.stack;
    struct arena arena = {0};
    const char *asked = requester_line(pause, &arena);

    put_line_at(screen, indent, PLAIN, culprit_line(pause, pid, &arena));
    put_line_at(screen, indent, DIM, stack_line(&pause->verdict.culprit, &arena));
    LIST_EACH (note, pause->verdict.notes)
        put_line_at(screen, indent, PLAIN, note->text);
    for (size_t i = 0; i < frames.count && i < JAVA_FRAMES_SHOWN; i++)
        put_line_at(screen, indent + 2, DIM,
                    arena_printf(&arena, "at %s", or_else(frames.items[i], "?")));
    if (frames.count > JAVA_FRAMES_SHOWN)
        put_line_at(screen, indent + 2, DIM, "... (--json has the rest)");
    if (!asked && pause->requester.thread)
        asked = arena_printf(&arena, "asked for by \"%s\"", pause->requester.thread);
    put_line_at(screen, indent, PLAIN, asked);
    if (open->phase == PHASE_RELEASE)
        put_line_at(screen, indent, PLAIN,
                    "other threads have resumed, but the next collection cannot start");
    arena_free(&arena);
}

void put_phase(struct screen *screen, const struct phase *phase)
{
    screen_wrap(indented(screen), DIM, "%s %s: CPU of workers %s, of mutators %s",
                or_else(phase->name, "?"), brief_ns(phase->duration_ns).text,
                brief_ns(phase->worker_cpu_ns).text, brief_ns(phase->mutator_cpu_ns).text);
}

const char *evacuation_line(const struct evacuation *evacuation, struct arena *arena)
{
    const struct by_whom *moved = &evacuation->moved;
    const char *set = arena_printf(arena, "collection set %s",
                                   brief_fine_bytes(evacuation->collection_set_bytes).text);

    if (moved->workers.evacuated_bytes <= 0 && moved->mutators.evacuated_bytes <= 0)
        return evacuation->collection_set_bytes > 0 ? set : NULL;
    return arena_printf(arena,
                        "%s: workers evacuated %s (%s abandoned), mutators %s (%s abandoned)", set,
                        brief_fine_bytes(moved->workers.evacuated_bytes).text,
                        brief_fine_bytes(moved->workers.abandoned_bytes).text,
                        brief_fine_bytes(moved->mutators.evacuated_bytes).text,
                        brief_fine_bytes(moved->mutators.abandoned_bytes).text);
}

void put_release(struct screen *screen, const struct pause *pause)
{
    screen_wrap(indented(screen), DIM, "the requester waited %s more, which --min counts",
                brief_ns(pause->release_ns).text);
}
