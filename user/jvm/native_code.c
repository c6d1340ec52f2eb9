#include "jvm/native_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "jvm/library_cache.h"

#define MAX_LIBRARIES 1024
#define RETRY_NS (10 * SECOND)

static bool is_due(int64_t *due_ns)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (now_ns < *due_ns)
        return false;
    *due_ns = now_ns + RETRY_NS;
    return true;
}

static const struct functions *functions_of(struct native_code *code)
{
    const struct jvm *jvm = code->jvm;

    if (code->functions || !jvm->library->has_symtab || !is_due(&code->functions_due_ns))
        return code->functions;
    code->functions =
        library_functions(jvm->library, jvm->library_handle, &jvm->process, code->keeps_names);
    debug("PID %d: %s its functions", jvm->process.pid, code->functions ? "has" : "cannot read");
    return code->functions;
}

/*
 * Frame pointers miss the function that called one without a frame, or that jumped to another. The
 * call before the next return address names it, if that is a direct one.
 */
static uint64_t callee_before(const struct jvm *jvm, uint64_t return_address)
{
#ifdef __x86_64__
    bool is_own = return_address - jvm->layout.code_start < jvm->layout.code_bytes;
    uint64_t word = is_own ? memory_word(&jvm->vm.memory, return_address - sizeof(word)) : 0;

    return direct_callee(return_address, word);
#else
    (void)jvm, (void)return_address;
    return 0;
#endif
}

int native_activity(struct native_code *code, const struct sample_event *sample)
{
    const struct functions *functions = sample->stack[0] ? functions_of(code) : NULL;

    if (!functions)
        return UNKNOWN;
    return (int)activity_of_stack(functions, sample->stack, MAX_NATIVE_DEPTH,
                                  callee_before(code->jvm, sample->stack[1]), code->jvm->bias);
}

static void add_library(const struct jvm_mapping *mapping, void *context)
{
    struct native_code *code = context;

    if (code->libraries.count == MAX_LIBRARIES)
        return;
    struct mapped_library *library = APPEND(code->libraries);

    *library = (struct mapped_library){.start = mapping->start, .end = mapping->end};
    snprintf(library->label, sizeof(library->label), "[%.60s]", basename(mapping->path));
}

static const char *library_at(const struct native_code *code, uint64_t address)
{
    LIST_EACH (library, code->libraries)
        if (address >= library->start && address < library->end)
            return library->label;
    return NULL;
}

const char *native_function(struct native_code *code, uint64_t address, struct arena *arena)
{
    const struct functions *functions = functions_of(code);
    const char *name =
        functions ? function_name(functions, address - code->jvm->bias, arena) : NULL;

    if (name)
        return name;
    if (!library_at(code, address) && is_due(&code->libraries_due_ns) &&
        jvm_is_running(code->jvm)) {
        code->libraries.count = 0;
        process_each_mapping(&code->jvm->process, true, add_library, code);
    }
    return arena_copy(arena, library_at(code, address));
}

void native_code_free(struct native_code *code)
{
    free(code->libraries.items);
}
