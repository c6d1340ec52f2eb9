#include "assemble/pause.h"

#include "assemble/collections.h"
#include "assemble/critical.h"
#include "assemble/culprit.h"
#include "assemble/holdups.h"
#include "assemble/requester.h"
#include "assemble/samples.h"
#include "assemble/stacks.h"
#include "assemble/stall.h"
#include "assemble/threads.h"
#include "base/utf8.h"
#include "jvm/operations.h"

static const char *operation_name(struct assembly *assembly, const struct pause_event *event,
                                  const struct operation_entry *operation)
{
    if (assembly->traits.stores_operation)
        return resolve(assembly, OPERATION_OF_TYPE, (uint32_t)event->operation_type);
    return operation_as_logged(resolve(assembly,
                                       assembly->traits.exact ? CLASS_OF_VTABLE : STRING_IN_LIBJVM,
                                       operation->identity));
}

/* Returns the longest, or NULL. */
static const struct operation_entry *add_operations(struct assembly *assembly, struct pause *pause,
                                                    const struct pause_event *event)
{
    size_t count = (size_t)least(event->operation_count, MAX_OPERATIONS);
    const struct operation_entry *longest = count ? event->operations : NULL;

    pause->other_operations.items = arena_alloc(&assembly->arena, count * sizeof(char *));
    for (size_t i = 1; i < count; i++)
        if (event->operations[i].duration_ns > longest->duration_ns)
            longest = &event->operations[i];
    for (size_t i = 0; i < count; i++)
        if (&event->operations[i] != longest)
            pause->other_operations.items[pause->other_operations.count++] =
                or_else(operation_name(assembly, event, &event->operations[i]), "unknown");
    pause->operation = longest ? operation_name(assembly, event, longest) : "none";
    return longest;
}

static void add_statistics(const struct assembly *assembly, struct pause_parts *parts)
{
    const struct pause_event *event = parts->raw->event;
    struct pause *pause = parts->pause;
    struct safepoint_stats *stats = &pause->safepoint;
    bool reached = event->clock.reached_ns != NOT_YET || parts->is_open; /* as far as it has got */
    bool evaluates = assembly->traits.exact && !assembly->traits.stores_operation;
    int64_t first_operation_ns =
        event->operation_count ? (int64_t)event->operations[0].start_ns : pause->duration_ns;

    *stats =
        (struct safepoint_stats){.threads_total = if_plausible(event->threads_total),
                                 .threads_running = if_plausible(event->threads_running),
                                 .threads_waited_for = if_plausible(event->threads_waited_for),
                                 .threads_page_trap = if_plausible(event->threads_page_trap),
                                 .threads_jni_critical = if_plausible(event->threads_jni_critical),
                                 .spin_ns = UNKNOWN,
                                 .block_ns = UNKNOWN,
                                 .cleanup_ns = UNKNOWN,
                                 .operation_ns = UNKNOWN};
    pause->ttsp_ns =
        reached ? (int64_t)min_ns(event->clock.reached_ns, event->clock.released_ns) : UNKNOWN;
    if (!reached)
        return;
    int64_t stopped_ns = pause->duration_ns - pause->ttsp_ns;

    stats->spin_ns = parts->facts.items[0].reaching[SCHED_ON_CPU];
    stats->block_ns = pause->ttsp_ns - stats->spin_ns;
    if (evaluates || event->cleanup_ns >= 0)
        stats->cleanup_ns =
            least(evaluates ? most(first_operation_ns - pause->ttsp_ns, 0) : event->cleanup_ns,
                  stopped_ns);
    stats->operation_ns = stopped_ns - most(stats->cleanup_ns, 0);
}

static void add_cleanup_tasks(struct assembly *assembly, struct pause_parts *parts)
{
    struct safepoint_stats *stats = &parts->pause->safepoint;

    stats->cleanup_tasks.items =
        arena_alloc(&assembly->arena, parts->raw->tasks.count * sizeof(struct cleanup_task));
    LIST_EACH (task, parts->raw->tasks) {
        const char *name = arena_text(&assembly->arena, task->name, LABEL_BYTES);

        if (!same_text(name, "safepoint cleanup tasks")) /* that is all of them */
            stats->cleanup_tasks.items[stats->cleanup_tasks.count++] = (struct cleanup_task){
                *name ? name : NULL, if_plausible((int64_t)task->duration_ns)};
    }
}

void count_losses(struct lost *lost, const struct pause_losses *of_pause)
{
    lost->threads += of_pause->threads;
    lost->timeline_events += of_pause->segments;
    lost->evidence += of_pause->evidence;
    lost->samples += of_pause->samples;
}

const struct operation_entry *measure_pause(struct assembly *assembly, struct pause_parts *parts)
{
    const struct pause_event *event = parts->raw->event;

    *parts->pause =
        (struct pause){.seq = (int64_t)event->seq,
                       .start_ns = (int64_t)event->vm.head.pause_ns,
                       .duration_ns = (int64_t)event->clock.released_ns,
                       .release_ns = (int64_t)(event->end_ns - event->clock.released_ns)};
    parts->is_hidden = !parts->is_open && !pause_passes(parts->pause, assembly->studied_ns);
    add_threads(assembly, parts);
    add_statistics(assembly, parts);
    add_cleanup_tasks(assembly, parts);
    add_samples(assembly, parts);
    return add_operations(assembly, parts->pause, event);
}

void explain_pause(struct assembly *assembly, const struct pause_parts *parts,
                   struct repetition requests)
{
    struct pause *pause = parts->pause;
    struct breakdown breakdown = break_down(parts->facts, pause->safepoint.threads_total);
    struct evidence evidence = gather_evidence(assembly, parts, &breakdown);

    evidence.requests = requests;
    add_work(assembly, parts, &breakdown);
    pause->cpu = sum_cpu_use(parts->facts, assembly->traits.has_steal);
    judge(pause, parts->facts, &breakdown, &evidence, &assembly->arena);
}

/* Java threads run again, but its requester waits, as does any thread that needs a collection. */
static void emit_slow_release(struct assembly *assembly, const struct pause_parts *parts)
{
    const struct pause *pause = parts->pause;
    const char *file = log_after_release(assembly, parts);
    bool is_felt = pause->requester.thread && !parts->is_for_collector;
    struct stall stall =
        stall_of(assembly, pause->requester.tid, NULL, file ? STALL_LOG : STALL_RELEASE);

    stall.thread = pause->requester.thread;
    stall.holder = (struct named_thread){pause->threads.items[0].tid, pause->threads.items[0].name};
    stall.file = file;
    stall.start_ns = pause->start_ns + pause->duration_ns;
    stall.duration_ns = pause->release_ns;
    /* After a second it was reported as an open pause. Less may be just a wait for a CPU. */
    if (stall.duration_ns >= SECOND || (file && is_felt))
        finish_stall(assembly, &stall);
}

void assemble_pause(struct assembly *assembly, const struct raw_pause *raw)
{
    struct record record = {.type = RECORD_PAUSE, .time_ns = (int64_t)raw->event->vm.head.pause_ns};
    struct pause *pause = &record.pause;
    struct pause_parts parts = {.pause = pause, .raw = raw};
    const struct operation_entry *operation = measure_pause(assembly, &parts);
    struct pause_gcs gcs = add_gcs(assembly, pause, raw->event, operation);

    count_losses(&assembly->lost, &raw->lost);
    explain_pause(assembly, &parts, add_requester(assembly, &parts, operation));
    bool shown = pause_passes(pause, assembly->traits.min_ns);

    if (!parts.is_hidden && assembly->traits.profile)
        add_profile(assembly, &parts);
    end_critical_waits(assembly, pause);
    note_pause(assembly->holdups, pause);
    emit(assembly, record, shown);
    record_collections(assembly, &parts, &gcs, shown);
    if (pause->release_ns >= NOTABLE_OPEN_NS)
        emit_slow_release(assembly, &parts);
}
