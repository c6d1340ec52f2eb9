#include "diff/match.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

enum likeness {
    SAME_PLACE, /* many programs are called app.jar */
    SAME_NAME,
};

static bool is_like(const struct program *program, const char *name, const char *place,
                    enum likeness likeness)
{
    return program->about && same_text(program_name(program), name) &&
           (likeness == SAME_NAME || same_text(program->place, place));
}

static bool has_like(const struct census *census, const struct program *wanted)
{
    LIST_EACH (program, census->programs)
        if (is_like(program, program_name(wanted), wanted->place, SAME_PLACE))
            return true;
    return false;
}

static void gather(comparisons *list, struct census censuses[SIDES], const struct program *first,
                   enum likeness likeness)
{
    struct comparison *comparison = APPEND(*list);
    char *name = must_copy(program_name(first));
    const char *place = first->place;

    for (int side = 0; side < SIDES; side++) {
        comparison->of[side] = no_program();
        LIST_EACH (program, censuses[side].programs)
            if (is_like(program, name, place, likeness))
                program_add(&comparison->of[side], program);
    }
    free(name);
}

bool is_matched(const struct comparison *comparison)
{
    return comparison->of[BEFORE].about && comparison->of[AFTER].about;
}

static int64_t weight_of(const struct comparison *comparison)
{
    const struct program *before = &comparison->of[BEFORE], *after = &comparison->of[AFTER];

    if (!is_matched(comparison))
        return UNKNOWN;
    return llabs(per_second(after, after->lost_ns) - per_second(before, before->lost_ns));
}

static int by_weight(const void *a, const void *b)
{
    const struct comparison *left = a, *right = b;
    int order = (weight_of(left) < weight_of(right)) - (weight_of(left) > weight_of(right));

    return order ? order
                 : strcmp(program_name(&left->of[!left->of[BEFORE].about]),
                          program_name(&right->of[!right->of[BEFORE].about]));
}

comparisons match_programs(struct census censuses[SIDES])
{
    comparisons list = {0};

    LIST_EACH (program, censuses[BEFORE].programs)
        if (has_like(&censuses[AFTER], program))
            gather(&list, censuses, program, SAME_PLACE);
    for (int side = 0; side < SIDES; side++)
        LIST_EACH (program, censuses[side].programs)
            if (program->about)
                gather(&list, censuses, program, SAME_NAME);
    /* With one program in each, the user means these two: a jar's name may hold its version. */
    if (list.count == 2 && !list.items[0].of[AFTER].about && !list.items[1].of[BEFORE].about)
        list.items[0].of[AFTER] = list.items[--list.count].of[AFTER];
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
