#include "kernel/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FUNCTIONS 4096
#define NAME_BYTES 64
#define LINES_TO_TELL 1000

struct function {
    uint64_t start, end;
    char name[NAME_BYTES];
};

struct search {
    uint64_t address;
    struct function found;
};

static GROWING(struct function) functions;

static const struct function *find(uint64_t address)
{
    LIST_EACH (function, functions)
        if (address >= function->start && address < function->end)
            return function;
    return NULL;
}

const char *kallsyms_name(uint64_t address)
{
    const struct function *function = find(address);

    return function && *function->name ? function->name : NULL;
}

static int by_address(const void *a, const void *b)
{
    uint64_t left = ((const struct search *)a)->address,
             right = ((const struct search *)b)->address;

    return (left > right) - (left < right);
}

/* A symbol starts the function of the first address above it, and ends that of the last below. */
static void place_symbol(struct search *searches, size_t count, uint64_t start, const char *name)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (searches[middle].address < start)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && start < searches[low - 1].found.end)
        searches[low - 1].found.end = start;
    if (low < count && start > searches[low].found.start) {
        searches[low].found.start = start;
        /* Without the compiler's suffixes, such as .isra.0 */
        snprintf(searches[low].found.name, NAME_BYTES, "%.*s", (int)strcspn(name, ".\t\n"), name);
    }
}

static void scan(struct search *searches, size_t count)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[640], *rest;

    while (file && fgets_unlocked(line, sizeof(line), file)) {
        uint64_t start = strtoull(line, &rest, 16);

        if (start && strlen(rest) > 3)
            place_symbol(searches, count, start, rest + 3);
    }
    if (file)
        fclose(file);
    /* Neighbours with no symbol between them are in one function. */
    for (size_t i = count - 1; i > 0; i--)
        if (!searches[i].found.start)
            searches[i - 1].found.end = searches[i].found.end;
    for (size_t i = 1; i < count; i++)
        if (!searches[i].found.start)
            searches[i].found = searches[i - 1].found;
}

void kallsyms_learn(const address_list *addresses)
{
    GROWING(struct search) searches = {0};

    LIST_EACH (address, *addresses)
        if (functions.count < MAX_FUNCTIONS && !find(*address))
            *APPEND(searches) = (struct search){*address, {.end = UINT64_MAX}};
    if (!searches.count)
        return;
    qsort(searches.items, searches.count, sizeof(struct search), by_address);
    /* If addresses are hidden this leaves one nameless function over all, and no more scans. */
    scan(searches.items, searches.count);
    LIST_EACH (search, searches)
        if (!find(search->address))
            *APPEND(functions) = search->found;
    free(searches.items);
}

bool kallsyms_readable(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    bool readable = false;
    char line[640];

    for (int i = 0; file && !readable && i < LINES_TO_TELL && fgets(line, sizeof(line), file); i++)
        readable = strtoull(line, NULL, 16);
    if (file)
        fclose(file);
    return readable;
}
