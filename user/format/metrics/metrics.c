#include "format/metrics/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "model/place.h"

#define MAX_OPERATIONS 32 /* per JVM; further ones count as "other" */

/* What one JVM's metrics are made from. */
struct series {
    const char *labels;
    const struct jvm_info *jvm;
    const struct totals *totals;
    int64_t open_pause_ns, open_stall_ns;
};

typedef LIST(struct series) series_list;

/* ,name="value" or, for an unknown value, nothing. */
static const char *whole_label(struct arena *arena, const char *name, const char *value)
{
    if (!value)
        return "";
    char *text = arena_alloc(arena, strlen(name) + 2 * strlen(value) + sizeof(",=\"\""));
    char *end = stpcpy(stpcpy(stpcpy(text, ","), name), "=\"");

    for (const char *at = value; *at; at++) {
        if (strchr("\\\"\n", *at))
            *end++ = '\\';
        *end++ = (char)(*at == '\n' ? 'n' : *at);
    }
    *end = '"';
    return text;
}

static const char *label(struct arena *arena, const char *name, const char *value)
{
    return whole_label(arena, name, arena_text(arena, value, METRIC_LABEL_BYTES));
}

/* Not truncated, since a report is requested by these names. */
static const char *pod_labels(struct arena *arena, const struct names *names)
{
    return arena_printf(arena, "%s%s", whole_label(arena, "k8s_namespace", names->k8s_namespace),
                        whole_label(arena, "k8s_pod", names->k8s_pod));
}

static series_list list_series(const struct ledger *ledger, struct arena *arena)
{
    series_list all = {arena_alloc(arena, HASH_COUNT(ledger->accounts) * sizeof(struct series)), 0};

    EACH_ACCOUNT (account, ledger) {
        const struct jvm_info *jvm = &account->about->jvm;
        const struct place *place = &jvm->place;
        const char *labels = arena_printf(
            arena, "pid=\"%" PRId64 "\"%s%s%s%s%s%s", account->about->pid,
            label(arena, "name", jvm->name), label(arena, "container_id", place->container_id),
            label(arena, "pod_uid", place->pod_uid), label(arena, "unit", place->unit),
            pod_labels(arena, &place->names),
            whole_label(arena, "container_name", place->names.container_name));

        all.items[all.count++] = (struct series){labels, jvm, account->totals,
                                                 account->open_pause_ns, account->open_stall_ns};
    }
    return all;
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

static void put_operations(struct family family, const struct series *series, struct arena *arena)
{
    int64_t others = 0;

    for (size_t i = 0; i < series->totals->operations.count; i++) {
        const struct total *operation = &series->totals->operations.items[i];

        if (i >= MAX_OPERATIONS || same_text(operation->name, "other"))
            others += operation->pauses;
        else
            put_count(family, "", series, LABELS(whole_label(arena, "operation", operation->name)),
                      operation->pauses);
    }
    if (others)
        put_count(family, "", series, LABELS(",operation=\"other\""), others);
}

static void put_pause_metrics(series_list all, struct arena *arena, FILE *out)
{
    struct family family = start_family(out, "gcbpf_pause_duration_seconds", "histogram",
                                        "Stop-the-world pauses, by their heaviest collection.");
    char kinds[GC_KINDS][24];

    for (int kind = 0; kind < GC_KINDS; kind++)
        snprintf(kinds[kind], sizeof(*kinds), ",kind=\"%s\"", gc_kind_names[kind]);
    LIST_EACH (series, all)
        for (int kind = 0; kind < GC_KINDS; kind++)
            put_histogram(family, series, kinds[kind], &series->totals->pauses[kind]);
    family = start_family(out, "gcbpf_time_to_safepoint_seconds", "histogram",
                          "The first part of each pause, until the last Java thread had stopped.");
    LIST_EACH (series, all)
        put_histogram(family, series, "", &series->totals->reaching);
    family = start_family(out, "gcbpf_pauses_total", "counter", "Pauses, by VM operation.");
    LIST_EACH (series, all)
        put_operations(family, series, arena);
    /* Every cause from the start, or increase() would miss its first pause. */
    family = start_family(out, "gcbpf_pause_seconds_total", "counter",
                          "Time paused; each pause is charged whole to its verdict's cause.");
    LIST_EACH (series, all)
        for (int cause = 0; cause < CAUSES; cause++)
            put_seconds(family, "", series, LABELS(",cause=\"", cause_names[cause], "\""),
                        series->totals->causes[cause].total_ns);
    family = start_family(out, "gcbpf_pause_cpu_seconds_total", "counter",
                          "Time on the CPU during pauses, by the role of the thread.");
    LIST_EACH (series, all)
        for (int role = 0; role < ROLES; role++)
            put_seconds(family, "", series, LABELS(",role=\"", role_names[role], "\""),
                        series->totals->cpu_ns[role]);
    family = start_family(out, "gcbpf_pause_work_seconds_total", "counter",
                          "The JVM's own work in the pauses that were sampled, by activity.");
    LIST_EACH (series, all)
        for (int activity = 0; activity < ACTIVITIES; activity++)
            if (series->totals->activities[activity].pauses)
                put_seconds(family, "", series,
                            LABELS(",activity=\"", activity_names[activity], "\""),
                            series->totals->activities[activity].total_ns);
}

static void put_other_losses(series_list all, FILE *out)
{
    struct family family = start_family(out, "gcbpf_open_pause_seconds", "gauge",
                                        "The age of the pause that the JVM is in, or 0.");

    LIST_EACH (series, all)
        put_seconds(family, "", series, LABELS(""), series->open_pause_ns);
    family = start_family(out, "gcbpf_holdup_seconds_total", "counter",
                          "Wall time for which the whole process was held up outside pauses.");
    LIST_EACH (series, all)
        for (int kind = 0; kind < HOLDUP_KINDS; kind++)
            put_seconds(family, "", series, LABELS(",kind=\"", holdup_kind_names[kind], "\""),
                        series->totals->outside.holdups[kind].total_ns);
    family = start_family(out, "gcbpf_open_stall_seconds", "gauge",
                          "The age of a wait of over a second that holds up collections, or 0.");
    LIST_EACH (series, all)
        put_seconds(family, "", series, LABELS(""), series->open_stall_ns);
    family = start_family(out, "gcbpf_stall_seconds_total", "counter",
                          "Time that Java threads stalled outside pauses, summed over threads.");
    LIST_EACH (series, all)
        for (int kind = 0; kind < STALL_KINDS; kind++)
            put_seconds(family, "", series, LABELS(",kind=\"", stall_kind_names[kind], "\""),
                        series->totals->outside.stalls[kind].total_ns);
    family = start_family(out, "gcbpf_allocation_stall_seconds_total", "counter",
                          "Time that Java threads waited for memory, summed over threads.");
    LIST_EACH (series, all)
        put_seconds(family, "", series, LABELS(""), series->totals->outside.memory_waits_ns);
}

/* A size that is unknown has no series. */
static void put_size(struct family family, const struct series *series, int64_t bytes)
{
    if (bytes != UNKNOWN)
        put_count(family, "", series, LABELS(""), bytes);
}

static void put_heap_and_findings(series_list all, FILE *out)
{
    struct family family =
        start_family(out, "gcbpf_finding_seconds_total", "counter",
                     "Time lost to each finding: something that is wrong with the JVM.");

    LIST_EACH (series, all)
        for (int finding = 0; finding < FINDINGS; finding++)
            if (finding_lost_ns(&series->totals->findings, (enum finding)finding))
                put_seconds(family, "", series, LABELS(",finding=\"", finding_names[finding], "\""),
                            finding_lost_ns(&series->totals->findings, (enum finding)finding));
    family = start_family(out, "gcbpf_heap_after_gc_bytes", "gauge",
                          "The heap in use after the latest collection.");
    LIST_EACH (series, all)
        put_size(family, series, series->totals->findings.heap.after_bytes);
    family =
        start_family(out, "gcbpf_heap_max_bytes", "gauge", "The most that the heap may grow to.");
    LIST_EACH (series, all)
        put_size(family, series, series->jvm->sizes.heap_max_bytes);
    family = start_family(out, "gcbpf_allocated_bytes_total", "counter",
                          "Allocated in the heap, up to the latest collection.");
    LIST_EACH (series, all)
        put_size(family, series, series->totals->findings.heap.sums.allocated_bytes);
}

static void put_single(struct family family, int64_t value)
{
    fprintf(family.out, "%s %" PRId64 "\n", family.name, value);
}

static void put_tracer(const struct tracer_facts *tracer, struct arena *arena, FILE *out)
{
    struct family family =
        start_family(out, "gcbpf_untraceable_jvms", "gauge", "Running JVMs that cannot be traced.");

    for (int reason = 0; reason < REFUSALS; reason++)
        fprintf(out, "%s{reason=\"%s\"} %" PRId64 "\n", family.name, refusal_names[reason],
                tracer->untraceable[reason]);
    family = start_family(out, "gcbpf_info", "gauge", "This gcbpf, and where to reach it.");
    fprintf(out, "%s{version=\"" VERSION "\"%s,port=\"%d\"%s} 1\n", family.name,
            whole_label(arena, "host", tracer->host), tracer->port,
            pod_labels(arena, &tracer->names));
    put_single(start_family(out, "gcbpf_output_lost_records_total", "counter",
                            "Records that the log or the recording has missed."),
               tracer->missed_records);
    if (tracer->history_bytes == UNKNOWN)
        return;
    put_single(start_family(out, "gcbpf_history_bytes", "gauge",
                            "What the history holds, of --history-size."),
               tracer->history_bytes);
    put_single(start_family(out, "gcbpf_history_dropped_records_total", "counter",
                            "Records dropped from the history for lack of room."),
               tracer->history_dropped_records);
}

void metrics_write(const struct ledger *ledger, const struct tracer_facts *tracer, FILE *out)
{
    struct arena arena = {0};
    series_list all = list_series(ledger, &arena);

    put_pause_metrics(all, &arena, out);
    struct family family = start_family(out, "gcbpf_concurrent_gc_cpu_seconds_total", "counter",
                                        "CPU time of GC threads outside pauses.");

    LIST_EACH (series, all)
        put_seconds(family, "", series, LABELS(""), series->totals->concurrent_cpu_ns);
    put_other_losses(all, out);
    put_heap_and_findings(all, out);
    family = start_family(out, "gcbpf_lost_pauses_total", "counter",
                          "Pauses that happened but are missing from the other metrics.");
    LIST_EACH (series, all)
        put_count(family, "", series, LABELS(""), series->totals->lost_pauses);
    family = start_family(out, "gcbpf_jvm_info", "gauge", "A JVM that is, or just was, traced.");
    LIST_EACH (series, all)
        put_count(family, "", series,
                  LABELS(label(&arena, "java_version", series->jvm->java_version),
                         label(&arena, "collector", series->jvm->collector),
                         label(&arena, "hooks", series->jvm->hooks)),
                  1);
    put_tracer(tracer, &arena, out);
    arena_free(&arena);
}
