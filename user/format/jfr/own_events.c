#include "format/jfr/own_events.h"

#include "base/utf8.h"
#include "model/culprit_line.h"
#include "model/loss_words.h"

#define MAX_JOINED 64

static const char *joined(struct arena *arena, const char *before, const char *separator,
                          const char *next)
{
    return before ? arena_printf(arena, "%.8000s%s%s", before, separator, or_else(next, "?"))
                  : next;
}

/* As text, since JFR's own frames need signatures, which a record lacks. */
static const char *stack_text(text_list frames, struct arena *arena)
{
    const char *text = NULL;

    for (size_t i = 0; i < frames.count && i < MAX_JOINED; i++)
        text = joined(arena, text, " < ", frames.items[i]);
    return text;
}

static const char *notes_text(const struct verdict *verdict, struct arena *arena)
{
    const char *text = NULL;

    for (size_t i = 0; i < verdict->notes.count && i < MAX_JOINED; i++)
        text = joined(arena, text, "; ", verdict->notes.items[i].text);
    return text;
}

static const char *client_text(const struct client *client, struct arena *arena)
{
    if (client->pid == UNKNOWN)
        return client->comm;
    return arena_printf(arena, "%s (PID %s)", or_else(client->comm, "a tool"),
                        brief_count(client->pid).text);
}

/* The values of the fields that events.c gives the same names. */
#define JUDGEMENT(source, pause)                                                                   \
    NUMBER((pause)->seq), TEXT((pause)->operation), TEXT(cause_names[pause_cause(pause)]),         \
        {.share = (pause)->verdict.share},                                                         \
        TEXT(name_by_index(finding_names, (pause)->verdict.finding)),                              \
        TEXT(culprit_line(pause, (source)->record->pid, (source)->arena)),                         \
        TEXT(stack_text((pause)->verdict.culprit.kernel_stack, (source)->arena)),                  \
        TEXT(stack_text((pause)->verdict.culprit.java.stack, (source)->arena)),                    \
        TEXT(notes_text(&(pause)->verdict, (source)->arena)), THREAD((pause)->requester),          \
        TEXT(stack_text((pause)->requester.java.stack, (source)->arena)),                          \
        TEXT(client_text(&(pause)->requester.client, (source)->arena)),                            \
        NUMBER((pause)->cpu.on_cpu_ns), NUMBER((pause)->breakdown[PART_WORK]),                     \
        NUMBER((pause)->breakdown[PART_STRAGGLER]), NUMBER((pause)->breakdown[PART_CPU_WAIT]),     \
        NUMBER((pause)->breakdown[PART_THROTTLED]), NUMBER((pause)->breakdown[PART_BLOCKED]),      \
        NUMBER((pause)->breakdown[PART_STOPPED]), NUMBER((pause)->breakdown[PART_OTHER])
#define WAIT(stall)                                                                                \
    THREAD(*(stall)), TEXT((stall)->kind), THREAD((stall)->holder), TEXT((stall)->file),           \
        NUMBER((stall)->threads)

static void put_heap(const struct jfr_source *source, const struct pause *pause,
                     const struct gc *gc)
{
    static const char *const evacuations[] = {[false] = "succeeded", [true] = "failed"};

    ADD(source, EVENT_HEAP, pause->duration_ns, 0, NUMBER(gc->id), NUMBER(pause->seq),
        NUMBER(gc->heap_after_bytes), NUMBER(gc->heap_committed_bytes), NUMBER(gc->old_after_bytes),
        NUMBER(gc->promoted_bytes), NUMBER(gc->humongous_bytes), NUMBER(gc->metaspace_bytes),
        NUMBER(gc->references), NUMBER(gc->interned_strings),
        TEXT(name_by_index(evacuations, gc->evacuation_failed)));
}

static void put_pause(const struct jfr_source *source, const struct pause *pause)
{
    ADD(source, EVENT_VERDICT, 0, pause->duration_ns, JUDGEMENT(source, pause),
        NUMBER(pause->ttsp_ns));
    for (int activity = 0; activity < ACTIVITIES; activity++)
        if (pause->work[activity] != UNKNOWN)
            ADD(source, EVENT_WORK, 0, 0, NUMBER(pause->seq), TEXT(activity_names[activity]),
                NUMBER(pause->work[activity]), NUMBER(pause->samples));
    LIST_EACH (gc, pause->gc)
        put_heap(source, pause, gc);
}

static void put_open_pause(const struct jfr_source *source, const struct open_pause *open)
{
    ADD(source, EVENT_OPEN_PAUSE, 0, 0, JUDGEMENT(source, &open->so_far), NUMBER(open->age_ns),
        NUMBER(open->traced_ns), TEXT(name_by_index(pause_phase_names, open->phase)),
        TEXT(name_by_index(pause_ending_names, open->ended_by)));
}

static void put_cycle(const struct jfr_source *source, const struct collection *cycle)
{
    const struct by_whom *moved = &cycle->evacuation.moved;

    ADD(source, EVENT_CYCLE, 0, cycle->duration_ns, NUMBER(cycle->gc_id), TEXT(cycle->name),
        TEXT(cycle->outcome), NUMBER(cycle->concurrent_cpu_ns), NUMBER(cycle->allocated_bytes),
        NUMBER(cycle->live_bytes), NUMBER(cycle->evacuation.collection_set_bytes),
        NUMBER(moved->workers.evacuated_bytes), NUMBER(moved->workers.abandoned_bytes),
        NUMBER(moved->mutators.evacuated_bytes), NUMBER(moved->mutators.abandoned_bytes));
}

static void put_stall(const struct jfr_source *source, const struct stall *stall)
{
    ADD(source, EVENT_STALL, 0, stall->duration_ns, WAIT(stall), NUMBER(stall->duration_ns),
        NUMBER(stall->span_ns), TEXT(name_by_index(pause_ending_names, stall->ended_by)));
}

static void put_holdup(const struct jfr_source *source, const struct holdup *holdup)
{
    ADD(source, EVENT_HOLDUP, 0, holdup->span_ns,
        TEXT(name_by_index(holdup_kind_names, holdup->kind)), NUMBER(holdup->duration_ns),
        TEXT(holdup_line(holdup->kind, &holdup->blame, source->arena)), NUMBER(holdup->periods),
        TEXT(name_by_index(pause_ending_names, holdup->blame.ended_by)));
}

static void put_lost(const struct jfr_source *source, const struct lost *lost)
{
    ADD(source, EVENT_LOST, 0, 0, NUMBER(lost->pauses), NUMBER(lost->threads),
        NUMBER(lost->gc_events), NUMBER(lost->evidence), NUMBER(lost->samples),
        NUMBER(lost->output_records), NUMBER(lost->history_records));
}

static void put_jvm(const struct jfr_source *source, const struct jvm_info *jvm)
{
    const struct place *place = &jvm->place;

    ADD(source, EVENT_JVM, 0, 0, TEXT(jvm->host), TEXT(jvm->name), TEXT(jvm->java_version),
        TEXT(jvm->collector), NUMBER(jvm->sizes.heap_initial_bytes),
        NUMBER(jvm->sizes.heap_max_bytes), NUMBER(jvm->sizes.pause_goal_ns),
        TEXT(place->names.k8s_namespace), TEXT(place->names.k8s_pod), TEXT(place->pod_uid),
        TEXT(place->names.container_name), TEXT(place->container_id), TEXT(place->unit),
        NUMBER(jvm->is_update));
}

static void put_finding(const struct jfr_source *source, const struct told_finding *finding)
{
    struct brief first = rfc3339(most(finding->first_ns, 0));
    struct brief last = rfc3339(most(finding->last_ns, 0));

    ADD(source, EVENT_FINDING, 0, 0, TEXT(finding->code), NUMBER(finding->lost_ns),
        TEXT(finding->text), TEXT(finding->advice), TEXT(finding->first_ns < 0 ? NULL : first.text),
        TEXT(finding->last_ns < 0 ? NULL : last.text));
}

void own_events_of(const struct jfr_source *source)
{
    const struct record *record = source->record;
    const struct handshake *handshake = &record->handshake;

    switch (record->type) {
    case RECORD_PAUSE:
        put_pause(source, &record->pause);
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(source, &record->open_pause);
        break;
    case RECORD_COLLECTION:
        if (collection_is_cycle(&record->collection))
            put_cycle(source, &record->collection);
        break;
    case RECORD_STALL:
        put_stall(source, &record->stall);
        break;
    case RECORD_OPEN_STALL:
        ADD(source, EVENT_OPEN_STALL, 0, 0, WAIT(&record->stall),
            NUMBER(record->stall.duration_ns));
        break;
    case RECORD_HOLDUP:
        put_holdup(source, &record->holdup);
        break;
    case RECORD_HANDSHAKE:
        ADD(source, EVENT_HANDSHAKE, 0, handshake->duration_ns, THREAD(handshake->requester),
            TEXT(handshake->name), THREAD(handshake->slowest));
        break;
    case RECORD_LOST:
        put_lost(source, &record->lost);
        break;
    case RECORD_JVM:
        put_jvm(source, &record->jvm);
        break;
    case RECORD_SUMMARY:
        LIST_EACH (finding, record->summary.findings)
            put_finding(source, finding);
        break;
    case RECORD_HEADER:
    case RECORD_UNTRACEABLE:
        break;
    }
}
