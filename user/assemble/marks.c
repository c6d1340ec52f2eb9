#include "assemble/marks.h"

#include "assemble/collections.h"
#include "assemble/critical.h"
#include "assemble/pacing.h"
#include "assemble/stall.h"
#include "base/utf8.h"

#define MAX_ALLOC_FAILURES 4096

static void emit_stall(struct assembly *assembly, const struct mark_event *mark, int64_t start_ns,
                       int64_t duration_ns)
{
    const struct thread_identity *identity = thread_of_mark(assembly, mark);
    struct stall stall =
        stall_of(assembly, mark->head.tid, identity,
                 mark->kind == MARK_RELOCATION_STALL ? STALL_RELOCATION : STALL_ALLOCATION);

    stall.start_ns = start_ns;
    stall.duration_ns = duration_ns;
    stall.is_for_memory = mark->kind == MARK_ALLOCATION_STALL || mark->kind == MARK_ALLOC_FAILURE;
    /* A GC worker can wait for a page too, and that stops no application. */
    if (identity && identity->role == ROLE_GC) {
        if (mark->kind == MARK_CRITICAL_STALL)
            end_collectors_wait(assembly, start_ns, start_ns + duration_ns);
        return;
    }
    /* Without a holder, a thread that wants a critical section has only waited for the pause. */
    if (blame_critical_section(assembly, &stall) || mark->kind != MARK_CRITICAL_STALL)
        finish_stall(assembly, &stall);
}

static void emit_handshake(struct assembly *assembly, const struct mark_event *mark,
                           int64_t duration_ns)
{
    struct record record = {.type = RECORD_HANDSHAKE,
                            .time_ns = (int64_t)mark->head.pause_ns - most(duration_ns, 0)};
    struct thread_clues slowest = {.ns_tid = mark->slowest_ns_tid, .address = mark->slowest};
    struct handshake *handshake = &record.handshake;

    handshake->name = *mark->label ? arena_text(&assembly->arena, mark->label, LABEL_BYTES) : NULL;
    handshake->start_ns = record.time_ns;
    handshake->duration_ns = duration_ns;
    handshake->requester = named(assembly, thread_of_mark(assembly, mark));
    handshake->slowest = named(assembly, assembly->resolver->thread(assembly->resolver, slowest));
    emit(assembly, record, duration_ns >= assembly->traits.min_ns);
}

void end_alloc_failures(struct assembly *assembly, int64_t end_ns)
{
    LIST_EACH (mark, assembly->alloc_failures)
        emit_stall(assembly, mark, (int64_t)mark->head.pause_ns,
                   end_ns == UNKNOWN ? UNKNOWN : most(end_ns - (int64_t)mark->head.pause_ns, 0));
    assembly->alloc_failures.count = 0;
}

void forget_cycles(struct assembly *assembly)
{
    cycles_forget(assembly->cycles);
    assembly->lost.gc_events += (int64_t)assembly->alloc_failures.count;
    assembly->alloc_failures.count = 0;
}

static void start_cycle(struct assembly *assembly, const struct mark_event *mark,
                        const struct tracer_kind *tracer, struct cycle_point point)
{
    /* PerfData has one label, which CMS does not set and ZGC's overlapping cycles share. */
    bool labelled =
        !cycles_any_open(assembly->cycles) && !same_text(tracer->class_name, "CMSTracer");

    cycles_start(assembly->cycles, tracer->collection, if_plausible(mark->gc_id),
                 gc_cause_of(assembly, mark->cause, labelled ? mark->label : ""), point);
}

static void end_cycle(struct assembly *assembly, const char *name, struct cycle_point point)
{
    struct collection collection;
    bool shown;

    if (!cycles_end(assembly->cycles, name, point, &collection, &shown))
        return;
    emit_collection(assembly, &collection, shown || !assembly->traits.min_ns);
    /* Shenandoah wakes the threads that failed to allocate once it has collected in a pause. */
    if (collection.outcome)
        end_alloc_failures(assembly, point.at_ns);
}

static struct moved moved_of(struct moved_bytes bytes)
{
    if (if_plausible(bytes.done) == UNKNOWN || if_plausible(bytes.tried) < bytes.done)
        return unknown_evacuation.moved.workers;
    return (struct moved){bytes.done, bytes.tried - bytes.done};
}

static struct cycle_point point_of(const struct mark_event *mark)
{
    bool has_cpu = mark->gc_threads;

    return (struct cycle_point){
        .at_ns = (int64_t)mark->head.pause_ns,
        .gc_cpu_ns = has_cpu ? (int64_t)mark->cpu_ns[CPU_GC] : UNKNOWN,
        .old_gc_cpu_ns = has_cpu ? (int64_t)mark->cpu_ns[CPU_GC_OLD] : UNKNOWN,
        .other_cpu_ns = has_cpu ? (int64_t)mark->cpu_ns[CPU_OTHER] : UNKNOWN,
        .heap_bytes = if_plausible(mark->heap_bytes),
        .allocated_bytes = if_plausible(mark->allocated_bytes),
        .evacuation = {if_plausible(mark->collection_set_bytes),
                       {moved_of(mark->moved[BY_WORKERS]), moved_of(mark->moved[BY_MUTATORS])}}};
}

void assemble_mark(struct assembly *assembly, const struct mark_event *mark)
{
    const struct tracer_kind *tracer = tracer_of(assembly, mark->tracer_vtable);
    struct cycle_point point = point_of(mark);
    /* No stall began before the host did. */
    int64_t stall_ns =
        mark->duration_ns > mark->head.pause_ns ? UNKNOWN : (int64_t)mark->duration_ns;

    switch ((enum mark_kind)mark->kind) {
    case MARK_CYCLE_START:
        if (tracer)
            start_cycle(assembly, mark, tracer, point);
        break;
    case MARK_CYCLE_END:
        if (tracer)
            end_cycle(assembly, tracer->collection, point);
        break;
    case MARK_PHASE_START:
        cycles_start_phase(assembly->cycles, arena_text(&assembly->arena, mark->label, LABEL_BYTES),
                           point);
        break;
    case MARK_PHASE_END:
        cycles_end_phase(assembly->cycles, point);
        break;
    case MARK_ALLOC_FAILURE:
        if (assembly->alloc_failures.count < MAX_ALLOC_FAILURES)
            *APPEND(assembly->alloc_failures) = *mark;
        else
            assembly->lost.gc_events++;
        break;
    case MARK_ALLOCATION_STALL:
    case MARK_RELOCATION_STALL:
    case MARK_CRITICAL_STALL:
        emit_stall(assembly, mark, point.at_ns - most(stall_ns, 0), stall_ns);
        break;
    case MARK_CRITICAL_WAIT:
        note_critical_wait(assembly, mark);
        break;
    case MARK_CRITICAL_BLOCK:
        note_collectors_wait(assembly, point.at_ns, false);
        break;
    case MARK_CRITICAL_HOLDER:
        note_holder(assembly, thread_of_mark(assembly, mark), mark->holders);
        break;
    case MARK_PACING:
        note_pacing(assembly, mark);
        break;
    case MARK_HANDSHAKE:
        emit_handshake(assembly, mark, stall_ns);
        break;
    }
}
