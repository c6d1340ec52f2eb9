#include "format/json/diff.h"

#include "diff/match.h"
#include "format/json/json.h"

static void put_number(FILE *out, const char *key, int64_t number)
{
    fprintf(out, ",\"%s\":", key);
    json_number(out, number);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ",\"%s\":", key);
    json_text(out, text);
}

/* Leaves the object open. */
static void start_time(FILE *out, const struct program *program, int64_t ns)
{
    fputs("{\"ns\":", out);
    json_number(out, ns);
    put_number(out, "ns_per_second", per_second(program, ns));
    put_number(out, "ns_per_gb", per_gb(program, ns));
}

static void put_amounts(FILE *out, const char *key, const struct program *program,
                        const amounts *list)
{
    bool is_sampled = list == &program->activities;

    fprintf(out, ",\"%s\":", key);
    if (is_sampled && !has_activities(program)) {
        fputs("null", out);
        return;
    }
    fputc('{', out);
    LIST_EACH (amount, *list) {
        fputs(amount == list->items ? "" : ",", out);
        json_text(out, amount->name);
        fputc(':', out);
        start_time(out, program, is_sampled ? activity_ns(program, amount->ns) : amount->ns);
        if (amount->told) {
            put_text(out, "text", amount->told->text);
            put_text(out, "advice", amount->told->advice);
        }
        fputc('}', out);
    }
    fputc('}', out);
}

static void put_pause_rate(FILE *out, const char *key, int64_t millionths)
{
    if (millionths == UNKNOWN)
        put_number(out, key, UNKNOWN);
    else
        fprintf(out, ",\"%s\":%.6f", key, (double)millionths / 1e6);
}

static void put_program(FILE *out, const char *key, const struct program *program)
{
    int64_t millionths = least(program->pauses, GB) * 1000000; /* capped against overflow */

    fprintf(out, ",\"%s\":%s", key, program->about ? "{\"name\":" : "null");
    if (!program->about)
        return;
    json_text(out, program->about->jvm.name);
    put_text(out, "place", program->place);
    put_number(out, "jvms", program->jvms);
    put_number(out, "traced_ns", program->traced_ns);
    put_number(out, "allocated_bytes", program->allocated_bytes);
    put_number(out, "allocated_bytes_per_second", allocation_rate(program));
    put_number(out, "pauses", program->pauses);
    put_pause_rate(out, "pauses_per_second", per_second(program, millionths));
    put_pause_rate(out, "pauses_per_gb", per_gb(program, millionths));
    put_number(out, "p50_ns", program->p50_ns);
    put_number(out, "p99_ns", program->p99_ns);
    put_number(out, "max_ns", program->max_ns);
    put_number(out, "samples", program->samples);
    fputs(",\"time_lost\":", out);
    start_time(out, program, program->lost_ns);
    fputc('}', out);
    put_amounts(out, "findings", program, &program->findings);
    put_amounts(out, "causes", program, &program->causes);
    put_amounts(out, "activities", program, &program->activities);
    fputc('}', out);
}

static void put_comparison(FILE *out, const struct comparison *comparison)
{
    const struct program *of = comparison->of;

    fputs("{\"type\":\"comparison\"", out);
    put_text(out, "name", latest_of(comparison)->about->jvm.name);
    put_text(out, "verdict", name_by_index(outcome_names, comparison->outcome));
    put_text(out, "text", comparison->text);
    fputs(",\"caveats\":[", out);
    LIST_EACH (caveat, comparison->caveats) {
        fprintf(out, "%s{\"code\":\"%s\"", caveat == comparison->caveats.items ? "" : ",",
                caveat->code);
        put_text(out, "text", caveat->text);
        fputc('}', out);
    }
    fputs("],\"changes\":[", out);
    LIST_EACH (change, comparison->changes) {
        fprintf(out, "%s{\"setting\":\"%s\"", change == comparison->changes.items ? "" : ",",
                change->name);
        put_text(out, "before", change->values[BEFORE]);
        put_text(out, "after", change->values[AFTER]);
        fputc('}', out);
    }
    fputc(']', out);
    put_program(out, "before", &of[BEFORE]);
    put_program(out, "after", &of[AFTER]);
    fputs("}\n", out);
}

void json_comparisons(FILE *out, const comparisons *list)
{
    LIST_EACH (comparison, *list)
        put_comparison(out, comparison);
}
