#include "jvm/functions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jvm/demangle.h"

/* Together 4 MB. JDK 25 has 58,000 functions, whose names take 2.9 MB. */
#define MAX_FUNCTIONS 70000
#define MAX_NAMES_BYTES 3150000
#define UNSIZED_BYTES 16
#define PROLOGUE_BYTES 48
#define LOW_24_BITS 0xffffff

struct __attribute__((packed)) function {
    uint32_t start;
    uint32_t bytes : 24, name : 24; /* its place among the names, or 0 */
    struct clue clue;
};

struct functions {
    GROWING(struct function) by_address;
    char *names;
    size_t names_bytes;
};

struct reading {
    struct functions *table;
    FILE *names; /* NULL if none are kept */
};

static void add_function(void *context, const struct elf_function *found)
{
    const struct reading *reading = context;
    struct clue clue = clue_of_function(found->name);
    long name = reading->names ? ftell(reading->names) : 0;

    if (found->start > UINT32_MAX || found->bytes > LOW_24_BITS ||
        reading->table->by_address.count == MAX_FUNCTIONS || (!name && !clue.strength))
        return;
    name = name < MAX_NAMES_BYTES ? name : 0;
    *APPEND(reading->table->by_address) =
        (struct function){(uint32_t)found->start, found->bytes & LOW_24_BITS,
                          (unsigned long)name & LOW_24_BITS, clue};
    if (name) /* without the compiler's suffixes, such as .cold */
        fprintf(reading->names, "%.*s%c", (int)strcspn(found->name, "."), found->name, '\0');
}

static int by_start(const void *a, const void *b)
{
    const struct function *left = a, *right = b;

    return (left->start > right->start) - (left->start < right->start);
}

/* One written in assembly, as SpinPause is, may give no size. */
static void guess_sizes(struct functions *table)
{
    LIST_EACH (function, table->by_address) {
        bool is_last = function + 1 == table->by_address.items + table->by_address.count;
        uint32_t gap = is_last ? UNSIZED_BYTES : function[1].start - function->start;

        if (!function->bytes)
            function->bytes = (gap < UNSIZED_BYTES ? gap : UNSIZED_BYTES) & LOW_24_BITS;
    }
}

struct functions *functions_read(const struct libjvm *library, int fd, bool keeps_names)
{
    struct functions *table = must_alloc(sizeof(*table));
    struct reading reading = {
        table, keeps_names ? open_memstream(&table->names, &table->names_bytes) : NULL};

    if (reading.names)
        putc('\0', reading.names);
    libjvm_each_function(library, fd, add_function, &reading);
    if (reading.names)
        fclose(reading.names);
    if (!table->by_address.count) {
        functions_free(table);
        return NULL;
    }
    qsort(table->by_address.items, table->by_address.count, sizeof(struct function), by_start);
    guess_sizes(table);
    return table;
}

void functions_free(struct functions *functions)
{
    if (!functions)
        return;
    free(functions->by_address.items);
    free(functions->names);
    free(functions);
}

static int holds(const void *address, const void *candidate)
{
    const struct function *function = candidate;
    uint64_t wanted = *(const uint64_t *)address;

    return wanted < function->start ? -1 : wanted - function->start >= function->bytes;
}

static const struct function *function_at(const struct functions *functions, uint64_t address)
{
    return bsearch(&address, functions->by_address.items, functions->by_address.count,
                   sizeof(struct function), holds);
}

static struct clue stronger(struct clue inner, const struct function *outer)
{
    return outer && outer->clue.strength > inner.strength ? outer->clue : inner;
}

enum activity activity_of_stack(const struct functions *functions, const __u64 *stack, size_t depth,
                                uint64_t callee, uint64_t bias)
{
    const struct function *leaf = function_at(functions, stack[0] - bias);
    const struct function *called = function_at(functions, callee - bias);
    struct clue best = stronger((struct clue){ACTIVITY_OTHER, NO_CLUE}, leaf);

    /* It may be about to find that it has nothing to do, as G1's trimming of its queue mostly does.
     */
    if (leaf && best.strength == TELLS && stack[0] - bias - leaf->start < PROLOGUE_BYTES)
        best.strength = HINTS;
    best = stronger(best, called == leaf ? NULL : called);
    /* A return address may be the next function's first. */
    for (size_t i = 1; i < depth && stack[i]; i++)
        best = stronger(best, function_at(functions, stack[i] - bias - 1));
    return (enum activity)best.activity;
}

const char *function_name(const struct functions *functions, uint64_t address, struct arena *arena)
{
    const struct function *function = function_at(functions, address);

    if (!function || !function->name)
        return NULL;
    return demangled(functions->names + function->name, arena);
}
