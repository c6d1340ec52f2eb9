#include "jvm/jvm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "jvm/library_cache.h"

#define KEPT_DESCRIPTORS 3 /* its directory, its memory and the library's handle */

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    threads_free(jvm->threads);
    library_release(jvm->library);
    if (jvm->vm.memory.fd >= 0)
        close(jvm->vm.memory.fd);
    if (jvm->library_handle >= 0)
        close(jvm->library_handle);
    process_close(&jvm->process);
    descriptors_release(jvm->descriptors + jvm->probe_descriptors);
    arena_free(&jvm->arena);
    free(jvm);
}

uint64_t jvm_symbol(const struct jvm *jvm, enum symbol symbol)
{
    return jvm->library->symbols[symbol] ? jvm->library->symbols[symbol] + jvm->bias : 0;
}

bool jvm_keep(struct jvm *jvm)
{
    if (!jvm->descriptors && descriptors_claim(KEPT_DESCRIPTORS))
        jvm->descriptors = KEPT_DESCRIPTORS;
    return jvm->descriptors;
}

void jvm_prepare_probes(const struct jvm *jvm, uint64_t offsets[MAX_SITES])
{
    struct libjvm_file file = {jvm->library, reopen(jvm->library_handle, O_RDONLY)};
    char byte;

    for (size_t i = 0; i < jvm->site_count; i++) {
        uint64_t address = jvm->layout.sites[i].address - jvm->bias;
        const struct region *region = libjvm_region(jvm->library, address);

        offsets[i] = address - region->address + region->offset;
        /*
         * Caches the page, or the kernel would read it while holding a lock that blocks every fork.
         */
        libjvm_bytes(file, address, &byte, 1);
    }
    if (file.fd >= 0)
        close(file.fd);
}

const char *jvm_library_string(const struct jvm *jvm, uint64_t address, struct arena *arena)
{
    struct libjvm_file file = {jvm->library, reopen(jvm->library_handle, O_RDONLY)};
    char text[80];

    if (file.fd < 0)
        return NULL;
    const char *copy =
        arena_copy(arena, libjvm_string(file, address - jvm->bias, text, sizeof(text)));

    close(file.fd);
    return copy;
}

struct record jvm_refusal(struct jvm *jvm, const struct failure *failure)
{
    struct record record = jvm->about;

    record.type = RECORD_UNTRACEABLE;
    record.time_ns = clock_ns(CLOCK_REALTIME);
    record.jvm.reason = (int)failure->reason;
    record.jvm.message = arena_copy(&jvm->arena, failure->message);
    return record;
}

bool jvm_is_running(const struct jvm *jvm)
{
    char byte;

    /* The descriptor stays with the address space that it was opened on. */
    return memory_read(&jvm->vm.memory, jvm_symbol(jvm, SYM_VM_STRUCTS), &byte, 1);
}

int64_t jvm_safepoint_count(const struct jvm *jvm)
{
    uint64_t counter = jvm_symbol(jvm, SYM_SAFEPOINT_COUNTER);
    uint32_t count;

    if (!memory_read(&jvm->vm.memory, counter ? counter : jvm->perfdata.safepoints, &count,
                     sizeof(count)))
        return UNKNOWN;
    /* HotSpot's own counter steps at the begin and again at the end. */
    return counter ? count / 2 : count;
}
