#include "diff/census.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/utf8.h"
#include "model/copy.h"
#include "model/place.h"

#define LONGEST_WAIT_NS (500 * MS)

/* A JVM whose summary has yet to come. */
struct running {
    struct program program;
    int64_t recorded_ns, stall_ns; /* of pauses and holdups, and of stalls over all threads */
    double stall_variance;
    UT_hash_handle hh;
};

/* A random wait adds its square. A long hang is not chance, so it counts as many short waits. */
static double variance_of(int64_t ns)
{
    return (double)most(ns, 0) * (double)least(most(ns, 0), LONGEST_WAIT_NS);
}

/* A pod's name and a container's id change with each run. */
static const char *lasting_place(const struct place *place, struct arena *arena)
{
    const struct names *names = &place->names;

    if (names->k8s_namespace && names->container_name)
        return arena_printf(arena, "%s/%s", names->k8s_namespace, names->container_name);
    return arena_copy(arena, or_else(names->container_name, place->unit));
}

static void end_running(struct census *census, struct running *running)
{
    HASH_DEL(census->running, running);
    program_free(&running->program);
    free(running);
}

static struct running *running_of(struct census *census, const struct record *record)
{
    const char *id = or_else(record->jvm_id, "");
    struct running *running;

    HASH_FIND_STR(census->running, id, running);
    if (!running) {
        running = must_alloc(sizeof(*running));
        running->program = no_program();
        id = arena_copy(&census->arena, id);
        HASH_ADD_KEYPTR(hh, census->running, id, strlen(id), running);
    }
    if (record->type == RECORD_JVM || !running->program.about) {
        struct record about = jvm_as_told_by(record);

        free(running->program.about);
        running->program.about = record_copy(&about, NULL);
    }
    return running;
}

static void add_amount(struct census *census, amounts *list, const char *name, int64_t ns)
{
    if (ns > 0)
        amounts_add(
            list, (struct amount){arena_copy(&census->arena, or_else(name, "unknown")), ns, NULL});
}

/* A cause counts with its time in and outside pauses together. */
static void add_causes(struct census *census, struct program *program,
                       const struct summary *summary)
{
    LIST_EACH (total, summary->by_cause)
        add_amount(census, &program->causes, total->name, total->total_ns);
    LIST_EACH (open, summary->open_pauses)
        add_amount(census, &program->causes, cause_names[pause_cause(&open->so_far)],
                   open->traced_ns);
    LIST_EACH (total, summary->by_holdup)
        add_amount(census, &program->causes, total->name, total->total_ns);
    add_amount(census, &program->causes, STALLS, summary->stalled_ns);
}

static void add_findings(struct census *census, struct program *program,
                         const struct summary *summary)
{
    LIST_EACH (found, summary->findings) {
        struct told_finding *told = arena_alloc(&census->arena, sizeof(*told));

        *told = (struct told_finding){
            .code = arena_copy(&census->arena, or_else(found->code, "unknown")),
            .text = arena_copy(&census->arena, found->text),
            .advice = arena_copy(&census->arena, found->advice),
            .lost_ns = found->lost_ns};
        amounts_add(&program->findings, (struct amount){told->code, told->lost_ns, told});
    }
}

/* Threads stall together, so only a part of their time is wall time. */
static double variance_of_the_rest(const struct census *census, const struct running *running,
                                   const struct summary *summary)
{
    int64_t rest_ns = running->program.lost_ns - running->recorded_ns;
    int64_t stalled_ns = least(most(summary->stalled_ns, 0), running->stall_ns);
    double variance =
        stalled_ns ? running->stall_variance * (double)stalled_ns / (double)running->stall_ns : 0;

    rest_ns = most(rest_ns, 0) - stalled_ns;
    LIST_EACH (open, summary->open_pauses) {
        variance += variance_of(open->traced_ns);
        rest_ns = most(rest_ns, 0) - most(open->traced_ns, 0);
    }
    /* What has no record was shorter than --min, and than the longest pause. */
    int64_t longest_ns = least(census->min_ns ? census->min_ns : SECOND, most(summary->max_ns, MS));

    return variance + (double)most(rest_ns, 0) * (double)least(longest_ns, LONGEST_WAIT_NS);
}

static void add_summary(struct census *census, struct running *running,
                        const struct summary *summary)
{
    struct program *program = &running->program;

    program->place = lasting_place(&program->about->jvm.place, &census->arena);
    program->jvms = 1;
    program->cpus = census->cpus;
    program->longest_traced_ns = program->traced_ns = summary->traced_ns;
    program->paused_ns = most(summary->total_ns, 0);
    program->lost_ns = most(summary->time_lost_ns, program->paused_ns);
    program->pauses = most(summary->pauses, 0);
    program->lost_pauses = most(summary->lost_pauses, 0);
    program->allocated_bytes = summary->heap.allocated_bytes;
    program->work_ns = most(summary->work_ns, 0);
    program->samples = most(summary->samples, 0);
    program->p50_ns = summary->p50_ns;
    program->p99_ns = summary->p99_ns;
    program->max_ns = summary->max_ns;
    program->lacks_short_pauses = summary->recomputed && census->min_ns > 0;
    program->has_only_pauses = summary->time_lost_ns == UNKNOWN;
    LIST_EACH (total, summary->by_collection)
        add_known(&program->collections, total->collections);
    LIST_EACH (total, summary->by_work) {
        add_amount(census, &program->activities, total->name, total->total_ns);
        add_known(&program->sampled_ns, total->total_ns);
    }
    add_causes(census, program, summary);
    add_findings(census, program, summary);
    program->variance += variance_of_the_rest(census, running, summary);
}

static void add_loss(struct running *running, int64_t ns)
{
    add_known(&running->recorded_ns, ns);
    running->program.variance += variance_of(ns);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct census *census = (struct census *)sink;

    if (record->type == RECORD_HEADER) {
        census->cpus = record->header.cpus;
        census->min_ns = most(census->min_ns, record->header.min_ns);
        return;
    }
    struct running *running = running_of(census, record);

    if (record->type == RECORD_PAUSE) {
        percentiles_add(&running->program.recorded, record->pause.duration_ns);
        add_loss(running, record->pause.duration_ns);
    } else if (record->type == RECORD_HOLDUP) {
        add_loss(running, record->holdup.duration_ns);
    } else if (record->type == RECORD_STALL) {
        add_known(&running->stall_ns, record->stall.duration_ns);
        running->stall_variance += variance_of(record->stall.duration_ns);
    } else if (record->type == RECORD_SUMMARY) {
        add_summary(census, running, &record->summary);
        program_add(APPEND(census->programs), &running->program);
    }
    if (record->type == RECORD_SUMMARY || record->type == RECORD_UNTRACEABLE)
        end_running(census, running);
}

struct sink *census_sink(struct census *census)
{
    census->sink = (struct sink){put_record, sink_has_no_buffer, sink_has_no_buffer};
    census->cpus = UNKNOWN;
    return &census->sink;
}

void census_free(struct census *census)
{
    while (census->running)
        end_running(census, census->running); /* NOLINT(*.Malloc): uthash moves the head on */
    LIST_EACH (program, census->programs)
        program_free(program);
    free(census->programs.items);
    arena_free(&census->arena);
}
