#include "format/metrics/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "format/json/json.h"
#include "model/distribution.h"

#define MAX_OPERATIONS 32 /* per JVM; further ones count as "other" */
#define LABEL_BYTES 128

struct operation {
    const char *name, *label;
    int64_t pauses;
};

struct series {
    const char *id, *labels, *info;
    int64_t exited_ns; /* 0 while it runs */
    struct histogram pauses[GC_KINDS], reaching;
    GROWING(struct operation) operations;
    int64_t cause_ns[CAUSES], cpu_ns[ROLES];
    int64_t concurrent_ns, stall_ns, lost_pauses;
    struct arena arena;
    UT_hash_handle hh;
};

struct metrics {
    struct sink sink;
    struct series *jvms;
    int64_t grace_ns;
    size_t max_exited, exited;
};

#define EACH_JVM(series, metrics)                                                                  \
    for (const struct series *series = (metrics)->jvms; series; series = series->hh.next)

/* ,name="value" or, for an unknown value, nothing. */
static const char *label(struct arena *arena, const char *name, const char *value)
{
    char escaped[2 * UTF8_REPLACEMENT_BYTES * LABEL_BYTES], *end = escaped;

    if (!value)
        return "";
    for (const char *at = arena_text(arena, value, LABEL_BYTES); *at; at++) {
        if (strchr("\\\"\n", *at))
            *end++ = '\\';
        *end++ = (char)(*at == '\n' ? 'n' : *at);
    }
    *end = '\0';
    return arena_printf(arena, ",%s=\"%s\"", name, escaped);
}

static void forget(struct metrics *metrics, struct series *series)
{
    metrics->exited -= series->exited_ns != 0;
    HASH_DEL(metrics->jvms, series);
    free(series->operations.items);
    arena_free(&series->arena);
    free(series);
}

/* Also drops the series that `successor` would repeat, as after a reused PID. */
static void prune(struct metrics *metrics, const struct series *successor)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct series *series, *next, *oldest = NULL;

    HASH_ITER (hh, metrics->jvms, series, next) {
        if ((series->exited_ns && now_ns - series->exited_ns >= metrics->grace_ns) ||
            (successor && (same_text(series->labels, successor->labels) ||
                           same_text(series->id, successor->id))))
            forget(metrics, series);
        else if (series->exited_ns && (!oldest || series->exited_ns < oldest->exited_ns))
            oldest = series;
    }
    if (oldest && metrics->exited > metrics->max_exited)
        forget(metrics, oldest);
}

static void add_jvm(struct metrics *metrics, const struct record *record)
{
    const struct jvm_info *jvm = &record->jvm;
    struct series *series = must_alloc(sizeof(*series));
    struct arena *arena = &series->arena;

    series->id = arena_copy(arena, record->jvm_id);
    series->labels = arena_printf(
        arena, "pid=\"%" PRId64 "\"%s%s%s%s", record->pid, label(arena, "name", jvm->name),
        label(arena, "container_id", jvm->container_id), label(arena, "pod_uid", jvm->pod_uid),
        label(arena, "unit", jvm->unit));
    series->info =
        arena_printf(arena, "%s%s%s", label(arena, "java_version", jvm->java_version),
                     label(arena, "collector", jvm->collector), label(arena, "hooks", jvm->hooks));
    prune(metrics, series);
    HASH_ADD_KEYPTR(hh, metrics->jvms, series->id, strlen(series->id), series);
}

static struct operation *operation_of(struct series *series, const char *name)
{
    LIST_EACH (operation, series->operations)
        if (!strncmp(operation->name, name, LABEL_BYTES / 2))
            return operation;
    if (series->operations.count >= MAX_OPERATIONS && !same_text(name, "other"))
        return operation_of(series, "other");
    struct operation *operation = APPEND(series->operations);

    operation->name = arena_copy(&series->arena, name);
    operation->label = label(&series->arena, "operation", name);
    return operation;
}

static void add_pause(struct series *series, const struct pause *pause)
{
    histogram_add(&series->pauses[pause_kind(pause)], pause->duration_ns);
    if (pause->ttsp_ns != UNKNOWN)
        histogram_add(&series->reaching, pause->ttsp_ns);
    operation_of(series, pause->operation && *pause->operation ? pause->operation : "unknown")
        ->pauses++;
    add_known(&series->cause_ns[pause_cause(pause)], pause->duration_ns);
    LIST_EACH (thread, pause->threads)
        add_known(&series->cpu_ns[thread->role], thread->ns[ON_CPU]);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct metrics *metrics = (struct metrics *)sink;
    struct series *series;

    if (record->type == RECORD_JVM)
        add_jvm(metrics, record);
    HASH_FIND_STR(metrics->jvms, or_else(record->jvm_id, ""), series);
    if (!series || series->exited_ns)
        return;
    if (record->type == RECORD_PAUSE) {
        add_pause(series, &record->pause);
    } else if (record->type == RECORD_COLLECTION) {
        add_known(&series->concurrent_ns, record->collection.concurrent_cpu_ns);
    } else if (record->type == RECORD_STALL && same_text(record->stall.kind, "allocation")) {
        add_known(&series->stall_ns, record->stall.duration_ns);
    } else if (record->type == RECORD_LOST) {
        add_known(&series->lost_pauses, record->lost.pauses);
    } else if (record->type == RECORD_UNTRACEABLE) {
        forget(metrics, series); /* its zeros would be untrue */
    } else if (record->type == RECORD_SUMMARY) {
        series->exited_ns = clock_ns(CLOCK_MONOTONIC);
        metrics->exited++;
        prune(metrics, NULL);
    }
}

static struct brief seconds(int64_t ns)
{
    struct brief brief;
    int length = snprintf(brief.text, sizeof(brief.text), "%" PRId64 ".%09" PRId64, ns / SECOND,
                          ns % SECOND);

    while (brief.text[length - 1] == '0')
        length--;
    brief.text[length - (brief.text[length - 1] == '.')] = '\0';
    return brief;
}

/* One metric being written. */
struct family {
    FILE *out;
    const char *name;
};

static struct family start_family(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (struct family){out, name};
}

/* Everything up to the value. `labels` ends in NULL, and its pieces are joined as they are. */
static void start_sample(struct family family, const char *suffix, const struct series *series,
                         const char *const *labels)
{
    fputs_unlocked(family.name, family.out);
    fputs_unlocked(suffix, family.out);
    putc_unlocked('{', family.out);
    fputs_unlocked(series->labels, family.out);
    while (*labels)
        fputs_unlocked(*labels++, family.out);
    fputs_unlocked("} ", family.out);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_count(struct family family, const char *suffix, const struct series *series,
                      const char *const *labels, int64_t count)
{
    start_sample(family, suffix, series, labels);
    json_number(family.out, count);
    putc_unlocked('\n', family.out);
}

static void put_seconds(struct family family, const char *suffix, const struct series *series,
                        const char *const *labels, int64_t ns)
{
    start_sample(family, suffix, series, labels);
    fputs_unlocked(ns ? seconds(ns).text : "0", family.out);
    putc_unlocked('\n', family.out);
}

static void put_histogram(struct family family, const struct series *series, const char *kind,
                          const struct histogram *histogram)
{
    static struct brief bounds[BUCKETS];
    int64_t count = 0;

    for (size_t i = 0; i < BUCKETS; i++) {
        if (!*bounds[i].text)
            bounds[i] = i + 1 < BUCKETS ? seconds(bucket_bounds_ns[i]) : (struct brief){"+Inf"};
        count += histogram->counts[i];
        put_count(family, "_bucket", series, LABELS(kind, ",le=\"", bounds[i].text, "\""), count);
    }
    put_seconds(family, "_sum", series, LABELS(kind), histogram->sum_ns);
    put_count(family, "_count", series, LABELS(kind), count);
}

static void put_pause_metrics(const struct metrics *metrics, FILE *out)
{
    struct family family = start_family(out, "gcbpf_pause_duration_seconds", "histogram",
                                        "Stop-the-world pauses, by their heaviest collection.");
    char kinds[GC_KINDS][24];

    for (int kind = 0; kind < GC_KINDS; kind++)
        snprintf(kinds[kind], sizeof(*kinds), ",kind=\"%s\"", gc_kind_names[kind]);
    EACH_JVM (series, metrics)
        for (int kind = 0; kind < GC_KINDS; kind++)
            put_histogram(family, series, kinds[kind], &series->pauses[kind]);
    family = start_family(out, "gcbpf_time_to_safepoint_seconds", "histogram",
                          "The first part of each pause, until the last Java thread had stopped.");
    EACH_JVM (series, metrics)
        put_histogram(family, series, "", &series->reaching);
    family = start_family(out, "gcbpf_pauses_total", "counter", "Pauses, by VM operation.");
    EACH_JVM (series, metrics)
        LIST_EACH (operation, series->operations)
            put_count(family, "", series, LABELS(operation->label), operation->pauses);
    /* Every cause from the start, or increase() would miss its first pause. */
    family = start_family(out, "gcbpf_pause_seconds_total", "counter",
                          "Time paused; each pause is charged whole to its verdict's cause.");
    EACH_JVM (series, metrics)
        for (int cause = 0; cause < CAUSES; cause++)
            put_seconds(family, "", series, LABELS(",cause=\"", cause_names[cause], "\""),
                        series->cause_ns[cause]);
    family = start_family(out, "gcbpf_pause_cpu_seconds_total", "counter",
                          "Time on the CPU during pauses, by the role of the thread.");
    EACH_JVM (series, metrics)
        for (int role = 0; role < ROLES; role++)
            put_seconds(family, "", series, LABELS(",role=\"", role_names[role], "\""),
                        series->cpu_ns[role]);
}

void metrics_write(struct metrics *metrics, const int64_t untraceable[REFUSALS], FILE *out)
{
    prune(metrics, NULL);
    put_pause_metrics(metrics, out);
    struct family family = start_family(out, "gcbpf_concurrent_gc_cpu_seconds_total", "counter",
                                        "CPU time of GC threads outside pauses.");

    EACH_JVM (series, metrics)
        put_seconds(family, "", series, LABELS(""), series->concurrent_ns);
    family = start_family(out, "gcbpf_allocation_stall_seconds_total", "counter",
                          "Time that Java threads waited for memory, summed over threads.");
    EACH_JVM (series, metrics)
        put_seconds(family, "", series, LABELS(""), series->stall_ns);
    family = start_family(out, "gcbpf_lost_pauses_total", "counter",
                          "Pauses that happened but are missing from the other metrics.");
    EACH_JVM (series, metrics)
        put_count(family, "", series, LABELS(""), series->lost_pauses);
    family = start_family(out, "gcbpf_jvm_info", "gauge", "A JVM that is, or just was, traced.");
    EACH_JVM (series, metrics)
        put_count(family, "", series, LABELS(series->info), 1);
    family =
        start_family(out, "gcbpf_untraceable_jvms", "gauge", "Running JVMs that cannot be traced.");
    for (int reason = 0; reason < REFUSALS; reason++)
        fprintf(out, "%s{reason=\"%s\"} %" PRId64 "\n", family.name, refusal_names[reason],
                untraceable[reason]);
}

static bool close_metrics(struct sink *sink)
{
    struct metrics *metrics = (struct metrics *)sink;

    while (metrics->jvms)
        forget(metrics, metrics->jvms); /* NOLINT(*.Malloc): uthash moves the head on */
    free(metrics);
    return true;
}

struct metrics *metrics_new(int64_t grace_ns, size_t max_exited)
{
    struct metrics *metrics = must_alloc(sizeof(*metrics));

    *metrics = (struct metrics){.sink = {put_record, sink_has_no_buffer, close_metrics},
                                .grace_ns = grace_ns,
                                .max_exited = max_exited};
    return metrics;
}

struct sink *metrics_sink(struct metrics *metrics)
{
    return &metrics->sink;
}
