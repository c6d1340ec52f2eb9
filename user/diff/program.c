#include "diff/program.h"

#include <stdlib.h>

#include "base/utf8.h"

#define LEAST_COLLECTIONS 5 /* allocation is known only between the first and the last */
#define LEAST_SAMPLES 20
#define MAX_AMOUNTS 256 /* a real JVM has fewer */

struct program no_program(void)
{
    return (struct program){.cpus = UNKNOWN,
                            .allocated_bytes = UNKNOWN,
                            .p50_ns = UNKNOWN,
                            .p99_ns = UNKNOWN,
                            .max_ns = UNKNOWN};
}

const char *program_name(const struct program *program)
{
    return or_else(program->about->jvm.name, "JVM");
}

static size_t index_of(const amounts *list, const char *name)
{
    size_t at = 0;

    while (at < list->count && !same_text(list->items[at].name, name))
        at++;
    return at;
}

const struct amount *amounts_find(const amounts *list, const char *name)
{
    size_t at = index_of(list, name);

    return at < list->count ? &list->items[at] : NULL;
}

void amounts_add(amounts *list, struct amount more)
{
    size_t at = index_of(list, more.name);

    if (at == MAX_AMOUNTS)
        return;
    if (at == list->count)
        *APPEND(*list) = (struct amount){more.name, 0, more.told};
    struct amount *sum = &list->items[at];

    add_known(&sum->ns, more.ns);
    if (more.told && sum->told && more.told->lost_ns > sum->told->lost_ns)
        sum->told = more.told;
}

static void add_all(amounts *list, const amounts *more)
{
    LIST_EACH (amount, *more)
        amounts_add(list, *amount);
}

/* Percentiles cannot be added up, so those of several JVMs need every pause. */
static void add_lengths(struct program *program, struct program *more)
{
    bool is_first = !program->pauses;

    if (more->pauses <= 0)
        return;
    add_known(&program->pauses, more->pauses);
    program->max_ns = most(program->max_ns, more->max_ns);
    percentiles_merge(&program->recorded, &more->recorded);
    if (is_first) {
        program->p50_ns = more->p50_ns;
        program->p99_ns = more->p99_ns;
    } else if (program->recorded.count == program->pauses) {
        program->p50_ns = percentile(&program->recorded, 50);
        program->p99_ns = percentile(&program->recorded, 99);
    } else {
        program->p50_ns = program->p99_ns = UNKNOWN;
    }
}

static bool are_alike(const struct jvm_info *one, const struct jvm_info *other)
{
    return same_text(one->collector, other->collector) &&
           same_text(one->java_version, other->java_version) &&
           one->sizes.heap_max_bytes == other->sizes.heap_max_bytes;
}

void program_add(struct program *program, struct program *more)
{
    if (!program->about) {
        *program = *more;
        *more = no_program();
        return;
    }
    if (!same_text(program->place, more->place))
        program->place = NULL;
    if (program->traced_ns == UNKNOWN || more->traced_ns == UNKNOWN)
        program->traced_ns = UNKNOWN;
    else
        add_known(&program->traced_ns, more->traced_ns);
    program->is_mixed |= more->is_mixed || !are_alike(&program->about->jvm, &more->about->jvm);
    program->jvms += more->jvms;
    program->longest_traced_ns = most(program->longest_traced_ns, more->longest_traced_ns);
    add_known(&program->lost_ns, more->lost_ns);
    add_known(&program->paused_ns, more->paused_ns);
    add_known(&program->lost_pauses, more->lost_pauses);
    add_known(&program->allocated_bytes, more->allocated_bytes);
    add_known(&program->collections, more->collections);
    add_known(&program->work_ns, more->work_ns);
    add_known(&program->sampled_ns, more->sampled_ns);
    add_known(&program->samples, more->samples);
    add_lengths(program, more);
    program->variance += more->variance;
    add_all(&program->causes, &more->causes);
    add_all(&program->activities, &more->activities);
    add_all(&program->findings, &more->findings);
    program->lacks_short_pauses |= more->lacks_short_pauses;
    program->has_only_pauses |= more->has_only_pauses;
    program_free(more);
}

void program_free(struct program *program)
{
    free(program->about);
    percentiles_free(&program->recorded);
    free(program->causes.items);
    free(program->activities.items);
    free(program->findings.items);
    *program = no_program();
}

static int64_t rate(int64_t amount, int64_t unit, int64_t whole)
{
    double exact = (double)amount * (double)unit / (double)whole;

    if (amount == UNKNOWN || whole <= 0)
        return UNKNOWN;
    return exact < (double)(INT64_MAX / 2) ? (int64_t)(exact + 0.5) : INT64_MAX / 2;
}

int64_t per_second(const struct program *program, int64_t amount)
{
    return rate(amount, SECOND, program->traced_ns);
}

static int64_t known_allocation(const struct program *program)
{
    return program->collections >= LEAST_COLLECTIONS * program->jvms ? program->allocated_bytes
                                                                     : UNKNOWN;
}

int64_t per_gb(const struct program *program, int64_t amount)
{
    return rate(amount, GB, known_allocation(program));
}

int64_t loss_rate(const struct program *program)
{
    return per_second(program, program->lost_ns);
}

int64_t allocation_rate(const struct program *program)
{
    return per_second(program, known_allocation(program));
}

bool has_activities(const struct program *program)
{
    return program->samples >= LEAST_SAMPLES && program->sampled_ns > 0;
}

int64_t activity_ns(const struct program *program, int64_t sampled_ns)
{
    return has_activities(program) ? rate(sampled_ns, program->work_ns, program->sampled_ns)
                                   : UNKNOWN;
}
