#include "jvm/perfdata.h"

#include <stdlib.h>
#include <string.h>

#define PERF_MAGIC 0xc0c0feca /* the bytes CA FE C0 C0 */
#define MAX_PERF_BYTES (2 << 20)

/* The format is public, and has not changed since Java 5. */
struct prologue {
    uint32_t magic, version, used, overflow;
    uint64_t modified;
    uint32_t first_entry, entries;
};

struct entry {
    uint32_t bytes, name_at, vector_length, type, data_at;
};

static void consider(struct perfdata *found, const char *name, uint64_t address)
{
    const struct {
        const char *name;
        uint64_t *address;
    } wanted[] = {
        {"sun.gc.cause", &found->cause},
        {"sun.gc.lastCause", &found->last_cause},
        {"sun.gc.collector.0.invocations", &found->minor_count},
        {"sun.gc.collector.1.invocations", &found->full_count},
        {"sun.gc.metaspace.used", &found->metaspace},
        {"sun.rt.safepoints", &found->safepoints},
        {"sun.threads.vmOperationTime", &found->operations_time},
    };

    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!strcmp(name, wanted[i].name))
            *wanted[i].address = address;
}

struct perfdata perfdata_find(const struct vm *vm)
{
    uint64_t start = vm_static(vm, VM_PERF_PROLOGUE, 8);
    struct perfdata found = {0};
    struct prologue prologue;
    struct entry entry;

    if (!memory_read(&vm->memory, start, &prologue, sizeof(prologue)) ||
        prologue.magic != PERF_MAGIC || prologue.used > MAX_PERF_BYTES)
        return found;
    char *bytes = must_alloc(prologue.used + 1);
    bool readable = memory_read(&vm->memory, start, bytes, prologue.used);

    for (size_t at = prologue.first_entry; readable && at + sizeof(entry) <= prologue.used;
         at += entry.bytes) {
        memcpy(&entry, bytes + at, sizeof(entry));
        if (entry.bytes < sizeof(entry) || entry.bytes > prologue.used - at ||
            entry.name_at >= entry.bytes || entry.data_at >= entry.bytes)
            break;
        consider(&found, bytes + at + entry.name_at, start + at + entry.data_at);
    }
    free(bytes);
    return found;
}
