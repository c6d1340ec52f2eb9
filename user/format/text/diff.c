#include "format/text/diff.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "diff/match.h"
#include "format/text/summary.h"

#define NAME_COLUMNS 30
#define THOUSAND 1000

static struct brief brief_thousandths(int64_t thousandths)
{
    struct brief brief = {"-"};
    double number = (double)thousandths / THOUSAND;

    if (thousandths >= 0)
        snprintf(brief.text, sizeof(brief.text), "%.*f", number >= 100 ? 0 : 2, number);
    return brief;
}

static struct brief brief_change(int64_t was, int64_t is)
{
    struct brief brief = {"-"};
    double times = was > 0 ? (double)is / (double)was : 0;

    if (least(was, is) == UNKNOWN || (!was && !is))
        return brief;
    if (!was || !is)
        snprintf(brief.text, sizeof(brief.text), was ? "gone" : "new");
    else if (times >= 2)
        snprintf(brief.text, sizeof(brief.text), "%.*fx", times < 10, times);
    else
        snprintf(brief.text, sizeof(brief.text), "%+.*f%%", times < 0.01, 100 * (times - 1));
    return brief;
}

static void put_pair(struct screen *screen, int64_t was, int64_t is, struct brief (*words)(int64_t))
{
    screen_print(screen, PLAIN, "  %8s %8s %7s", was == UNKNOWN ? "-" : words(was).text,
                 is == UNKNOWN ? "-" : words(is).text, brief_change(was, is).text);
}

static void put_heading(struct screen *screen, const char *title, int pairs)
{
    screen_cell(screen, BOLD, title, NAME_COLUMNS + 2);
    while (pairs--)
        screen_print(screen, DIM, "  %8s %8s %7s", "BEFORE", "AFTER", "CHANGE");
    screen_newline(screen);
}

static void start_line(struct screen *screen, const char *name)
{
    screen_print(screen, PLAIN, "  ");
    screen_cell(screen, PLAIN, name, NAME_COLUMNS);
}

static void put_runs(struct screen *screen, const struct program *was, const struct program *is)
{
    /* In thousandths, for fractional rates, and capped against overflow. */
    int64_t pauses[] = {least(was->pauses, GB) * THOUSAND, least(is->pauses, GB) * THOUSAND};
    const struct {
        const char *name;
        int64_t was, is;
        struct brief (*words)(int64_t);
    } lines[] = {
        {"traced", was->traced_ns, is->traced_ns, brief_ns},
        {"allocated per second", allocation_rate(was), allocation_rate(is), brief_fine_bytes},
        {"pauses per second", per_second(was, pauses[BEFORE]), per_second(is, pauses[AFTER]),
         brief_thousandths},
        {"pauses per GB allocated", per_gb(was, pauses[BEFORE]), per_gb(is, pauses[AFTER]),
         brief_thousandths},
        {"pause p50", was->p50_ns, is->p50_ns, brief_ns},
        {"pause p99", was->p99_ns, is->p99_ns, brief_ns},
        {"longest pause", was->max_ns, is->max_ns, brief_ns}};

    screen_newline(screen);
    put_heading(screen, "", 1);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        start_line(screen, lines[i].name);
        put_pair(screen, lines[i].was, lines[i].is, lines[i].words);
        screen_newline(screen);
    }
}

struct line {
    const char *name;
    int64_t ns[SIDES], weight;
    bool is_sampled;
};

static void put_line(struct screen *screen, const struct program *of, struct line line)
{
    /* An activity with no samples may still have taken time. */
    for (int side = 0; side < SIDES; side++)
        if (line.is_sampled && !line.ns[side])
            line.ns[side] = UNKNOWN;
    start_line(screen, line.name);
    put_pair(screen, per_second(&of[BEFORE], line.ns[BEFORE]),
             per_second(&of[AFTER], line.ns[AFTER]), brief_ns);
    put_pair(screen, per_gb(&of[BEFORE], line.ns[BEFORE]), per_gb(&of[AFTER], line.ns[AFTER]),
             brief_ns);
    screen_newline(screen);
}

static int by_weight(const void *a, const void *b)
{
    const struct line *left = a, *right = b;

    return (left->weight < right->weight) - (left->weight > right->weight);
}

struct section {
    const char *title;
    const amounts *of[SIDES];
    const char *(*label)(const char *name);
    bool is_sampled;
};

static struct line line_of(const struct program *of, const struct section *section,
                           const char *name)
{
    struct line line = {.name = section->label ? section->label(name) : name,
                        .is_sampled = section->is_sampled};

    for (int side = 0; side < SIDES; side++) {
        const struct amount *amount = amounts_find(section->of[side], name);

        line.ns[side] = amount ? amount->ns : 0;
        if (section->is_sampled)
            line.ns[side] = activity_ns(&of[side], line.ns[side]);
        line.weight = most(line.weight, per_second(&of[side], line.ns[side]));
    }
    return line;
}

static void put_section(struct screen *screen, const struct program *of, struct section section)
{
    GROWING(struct line) lines = {0};

    for (int side = 0; side < SIDES; side++)
        LIST_EACH (amount, *section.of[side])
            if (side == BEFORE || !amounts_find(section.of[BEFORE], amount->name))
                *APPEND(lines) = line_of(of, &section, amount->name);
    if (!lines.count)
        return;
    qsort(lines.items, lines.count, sizeof(*lines.items), by_weight);
    screen_wrap(screen, BOLD, "%s", section.title);
    LIST_EACH (line, lines)
        put_line(screen, of, *line);
    free(lines.items);
}

static void put_losses(struct screen *screen, const struct program *of)
{
    const struct program *was = &of[BEFORE], *is = &of[AFTER];
    char sampled[96];

    screen_newline(screen);
    screen_print(screen, DIM, "%*s  %25s  %25s", NAME_COLUMNS + 2, "", "PER SECOND",
                 "PER GB ALLOCATED");
    screen_newline(screen);
    put_heading(screen, "Time lost", 2);
    put_line(screen, of, (struct line){"in all", {was->lost_ns, is->lost_ns}, 0, false});
    put_section(screen, of,
                (struct section){"By finding", {&was->findings, &is->findings}, NULL, false});
    put_section(
        screen, of,
        (struct section){
            "By cause, with each pause whole", {&was->causes, &is->causes}, cause_label, false});
    snprintf(sampled, sizeof(sampled), "By activity, estimated from %lld and %lld samples",
             (long long)was->samples, (long long)is->samples);
    if (has_activities(was) || has_activities(is))
        put_section(
            screen, of,
            (struct section){sampled, {&was->activities, &is->activities}, activity_label, true});
}

static void put_remaining_findings(struct screen *screen, const struct program *of)
{
    LIST_EACH (amount, of[AFTER].findings) {
        screen_newline(screen);
        screen_print(screen, WARNING, "%s",
                     amounts_find(&of[BEFORE].findings, amount->name) ? "Still: " : "New:   ");
        screen_wrap(screen, WARNING, "%s [%s]", or_else(amount->told->text, "?"), amount->name);
        if (!amount->told->advice)
            continue;
        screen_print(screen, PLAIN, "       ");
        screen_wrap(screen, BOLD, "What to do: %s", amount->told->advice);
    }
}

static void put_answer(struct screen *screen, const struct comparison *comparison)
{
    const struct program *program = latest_of(comparison);

    screen_wrap(screen, BOLD, "%s%s%s: %s", program_name(program), program->place ? " in " : "",
                or_else(program->place, ""), comparison->text);
}

static void put_comparison(struct screen *screen, const struct comparison *comparison)
{
    put_answer(screen, comparison);
    LIST_EACH (change, comparison->changes) {
        screen_print(screen, PLAIN, "%s",
                     change == comparison->changes.items ? "  Changed: " : "           ");
        screen_wrap(screen, PLAIN, "%s %s -> %s", change->label, change->values[BEFORE],
                    change->values[AFTER]);
    }
    LIST_EACH (caveat, comparison->caveats) {
        if (strstr(comparison->text, caveat->text))
            continue;
        screen_print(screen, PLAIN, "  Note:    ");
        screen_wrap(screen, PLAIN, "%s", caveat->text);
    }
    put_runs(screen, &comparison->of[BEFORE], &comparison->of[AFTER]);
    put_losses(screen, comparison->of);
    put_remaining_findings(screen, comparison->of);
}

/* With several, the answers come again at the end, where a terminal shows them. */
void put_comparisons(struct stream *stream, const comparisons *list)
{
    struct screen screen = screen_on(stream);

    LIST_EACH (comparison, *list) {
        if (!is_matched(comparison))
            continue;
        put_comparison(&screen, comparison);
        if (list->count > 1)
            screen_newline(&screen);
    }
    LIST_EACH (comparison, *list)
        if (list->count > 1)
            put_answer(&screen, comparison);
}
