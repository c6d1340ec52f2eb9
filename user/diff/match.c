#include "diff/match.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

struct entry {
    struct program *program;
    enum side side;
};

static int place_order(const struct entry *left, const struct entry *right)
{
    return strcmp(or_else(left->program->place, ""), or_else(right->program->place, ""));
}

static int name_order(const struct entry *left, const struct entry *right)
{
    return strcmp(program_name(left->program), program_name(right->program));
}

static int by_name_and_place(const void *a, const void *b)
{
    return name_order(a, b) ? name_order(a, b) : place_order(a, b);
}

/* How many from the first on are alike. */
static size_t run_of(const struct entry *entries, size_t count,
                     int (*order)(const struct entry *, const struct entry *))
{
    size_t alike = 1;

    while (alike < count && !order(entries, &entries[alike]))
        alike++;
    return alike;
}

static bool has_both_sides(const struct entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (entries[i].side != entries[0].side)
            return true;
    return false;
}

static void gather(comparisons *list, const struct entry *entries, size_t count)
{
    struct comparison *comparison = APPEND(*list);

    comparison->of[BEFORE] = comparison->of[AFTER] = no_program();
    for (size_t i = 0; i < count; i++)
        program_add(&comparison->of[entries[i].side], entries[i].program);
}

/* Many programs are called app.jar. But a place that only one side has may just be a new name. */
static void match_namesakes(comparisons *list, const struct entry *entries, size_t count)
{
    bool matches_by_place = false;

    for (size_t at = 0, alike; at < count; at += alike) {
        alike = run_of(&entries[at], count - at, place_order);
        matches_by_place |= has_both_sides(&entries[at], alike);
    }
    for (size_t at = 0, alike; at < count; at += alike) {
        alike = matches_by_place ? run_of(&entries[at], count - at, place_order) : count;
        gather(list, &entries[at], alike);
    }
}

bool is_matched(const struct comparison *comparison)
{
    return comparison->of[BEFORE].about && comparison->of[AFTER].about;
}

const struct program *latest_of(const struct comparison *comparison)
{
    return &comparison->of[comparison->of[AFTER].about ? AFTER : BEFORE];
}

static int64_t weight_of(const struct comparison *comparison)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];

    if (!is_matched(comparison))
        return UNKNOWN;
    return llabs(loss_rate(after) - loss_rate(before));
}

static int by_weight(const void *a, const void *b)
{
    const struct comparison *left = a, *right = b;
    int order = (weight_of(left) < weight_of(right)) - (weight_of(left) > weight_of(right));

    return order ? order : strcmp(program_name(latest_of(left)), program_name(latest_of(right)));
}

comparisons match_programs(struct census censuses[SIDES])
{
    GROWING(struct entry) entries = {0};
    comparisons list = {0};

    for (enum side side = BEFORE; side < SIDES; side++)
        LIST_EACH (program, censuses[side].programs)
            *APPEND(entries) = (struct entry){program, side};
    if (!entries.count)
        return list;
    qsort(entries.items, entries.count, sizeof(*entries.items), by_name_and_place);
    for (size_t at = 0, alike; at < entries.count; at += alike) {
        alike = run_of(&entries.items[at], entries.count - at, name_order);
        match_namesakes(&list, &entries.items[at], alike);
    }
    free(entries.items);
    /* With one program in each, the user means these two: a jar's name may hold its version. */
    for (int side = 0; side < SIDES; side++)
        if (list.count == 2 && !list.items[0].of[side].about && !list.items[1].of[!side].about)
            list.items[0].of[side] = list.items[--list.count].of[side];
    if (list.count)
        qsort(list.items, list.count, sizeof(*list.items), by_weight);
    return list;
}

void comparisons_free(comparisons *list)
{
    LIST_EACH (comparison, *list) {
        program_free(&comparison->of[BEFORE]);
        program_free(&comparison->of[AFTER]);
        free(comparison->caveats.items);
        free(comparison->changes.items);
    }
    free(list->items);
}
