#include "kernel/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/threading.h"
#include "base/utf8.h"

#define LINE_BYTES 640
#define LINES_TO_TELL 1000
#define LARGEST_FUNCTION_BYTES (64 << 10)
#define PAGE_BYTES 4096
#define MODULES_LOOK_NS (10 * SECOND)

struct function {
    uint64_t start;
    uint32_t name;  /* its place in `names` */
    uint32_t owner; /* tells the kernel's own code and each module's apart */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GROWING(struct function) functions; /* by address */
static char *names;
static uLong modules_seen;
static int64_t looked_ns;

static uLong checksum(uLong so_far, const char *text, size_t bytes)
{
    return crc32(so_far, (const Bytef *)text, (uInt)bytes);
}

/* Changes when a module is loaded or removed: each line starts with a name, and has an address. */
static uLong list_modules(void)
{
    FILE *file = fopen("/proc/modules", "re");
    char line[LINE_BYTES];
    uLong sum = 0;

    while (file && fgets(line, sizeof(line), file)) {
        const char *address = or_else(strstr(line, " 0x"), "");

        sum = checksum(checksum(sum, line, strcspn(line, " ")), address, strlen(address));
    }
    if (file)
        fclose(file);
    return sum;
}

static int by_address(const void *a, const void *b)
{
    uint64_t left = ((const struct function *)a)->start,
             right = ((const struct function *)b)->start;

    return (left > right) - (left < right);
}

/* A line is: address, type, name, and for a module its name in brackets. */
static void add_function(const char *line, FILE *name_list)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);

    if (!start || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return;
    const char *name = rest + 3, *module = or_else(strchr(name, '['), "");

    /* Padding before a function, and arm64's markers of code and data. */
    if (starts_with(name, "__pfx_") || starts_with(name, "__cfi_") || *name == '$')
        return;
    *APPEND(functions) = (struct function){start, (uint32_t)ftell(name_list),
                                           (uint32_t)checksum(0, module, strlen(module))};
    /* Without the compiler's suffixes, such as .isra.0 */
    fwrite_unlocked(name, 1, strcspn(name, ".\t\n"), name_list);
    putc_unlocked('\0', name_list);
}

static void load(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[LINE_BYTES];
    size_t bytes;

    if (!file)
        return;
    free(names);
    functions.count = 0;
    FILE *name_list = open_memstream(&names, &bytes);

    if (!name_list)
        abort();
    while (fgets_unlocked(line, sizeof(line), file))
        add_function(line, name_list);
    fclose(file);
    fclose(name_list);
    if (functions.count)
        qsort(functions.items, functions.count, sizeof(struct function), by_address);
    modules_seen = list_modules();
}

static const char *find(uint64_t address)
{
    size_t low = 0, high = functions.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (functions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct function *function = &functions.items[low - 1];
    /* After a module's last function may come one that was loaded later, from a new page on. */
    bool is_last = low == functions.count || function[1].owner != function->owner;

    if (address - function->start > LARGEST_FUNCTION_BYTES ||
        (is_last && address / PAGE_BYTES != function->start / PAGE_BYTES))
        return NULL;
    return names + function->name;
}

const char *kallsyms_name(uint64_t address, struct arena *arena)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    pthread_mutex_lock(&lock);
    if (!names || now_ns - looked_ns >= MODULES_LOOK_NS) {
        looked_ns = now_ns;
        if (!names || list_modules() != modules_seen)
            load();
    }
    const char *name = arena_copy(arena, find(address));

    pthread_mutex_unlock(&lock);
    return name;
}

bool kallsyms_readable(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    bool readable = false;
    char line[LINE_BYTES];

    for (int i = 0; file && !readable && i < LINES_TO_TELL && fgets(line, sizeof(line), file); i++)
        readable = strtoull(line, NULL, 16);
    if (file)
        fclose(file);
    return readable;
}
