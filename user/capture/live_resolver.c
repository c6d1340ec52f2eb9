#include "capture/live_resolver.h"

#include <stdlib.h>

#include "jvm/java_stack.h"
#include "jvm/launcher.h"
#include "jvm/methods.h"
#include "kernel/kallsyms.h"

#define MAX_STRINGS 256

static const char *item_of(text_list list, uint64_t index)
{
    return index < list.count ? list.items[index] : NULL;
}

static const char *string_at(struct live_resolver *live, uint64_t address)
{
    LIST_EACH (known, live->strings)
        if (known->address == address)
            return known->text;
    if (live->strings.count == MAX_STRINGS)
        return NULL;
    const char *text = jvm_library_string(live->jvm, address, &live->jvm->arena);

    if (text)
        *APPEND(live->strings) = (struct known_string){address, text};
    return text;
}

struct mapping_query {
    uint64_t address;
    struct arena *arena;
    const char *path;
};

static void try_mapping(const struct jvm_mapping *mapping, void *context)
{
    struct mapping_query *query = context;

    if (query->address >= mapping->start && query->address < mapping->end)
        query->path = arena_copy(query->arena, mapping->path);
}

static const char *file_mapped_at(const struct jvm *jvm, uint64_t address, struct arena *arena)
{
    struct mapping_query query = {address, arena, NULL};

    process_each_mapping(&jvm->process, false, try_mapping, &query);
    return query.path;
}

static const char *find_name(struct resolver *resolver, enum question question, uint64_t key,
                             struct arena *arena)
{
    struct live_resolver *live = (struct live_resolver *)resolver;
    const struct jvm *jvm = live->jvm;

    switch (question) {
    case CLASS_OF_VTABLE:
        return libjvm_class_of(jvm->library, key - jvm->bias);
    case OPERATION_OF_TYPE:
        return item_of(jvm->operation_names, key);
    case STRING_IN_LIBJVM:
        return string_at(live, key);
    case GC_CAUSE_OF_CODE:
        return item_of(jvm->gc_causes, key);
    case KERNEL_FUNCTION_AT:
        return kallsyms_name(key, arena);
    case NATIVE_FUNCTION_AT:
        return native_function(&live->native, key, arena);
    case FILE_MAPPED_AT:
        return file_mapped_at(jvm, key, arena);
    case CGROUP_OF_PID:
        return (pid_t)key == jvm->process.pid ? jvm->about.jvm.cgroup
                                              : live->locator->cgroup_of((pid_t)key, arena);
    case MAIN_OF_PID:
        return launched_name((pid_t)key, arena);
    }
    return NULL;
}

static const struct thread_identity *find_thread(struct resolver *resolver,
                                                 struct thread_clues clues)
{
    return threads_identify(((struct live_resolver *)resolver)->jvm->threads, clues);
}

static bool find_poll(struct resolver *resolver, const struct arrival *arrival)
{
    return stopped_at_poll(&((struct live_resolver *)resolver)->jvm->vm, arrival);
}

static const char *find_method(struct resolver *resolver, const struct arrival *arrival,
                               struct arena *arena)
{
    return arrival_method(&((struct live_resolver *)resolver)->jvm->vm, arrival, arena);
}

static const char *find_running_method(struct resolver *resolver, const struct sample_event *sample,
                                       struct arena *arena)
{
    return sampled_method(&((struct live_resolver *)resolver)->jvm->vm, sample, arena);
}

static text_list find_java_stack(struct resolver *resolver, const struct stack_event *stack,
                                 struct arena *arena)
{
    struct vm *vm = &((struct live_resolver *)resolver)->jvm->vm;

    memory_start_caching(&vm->memory);
    text_list frames = decode_java_stack(vm, stack, arena);

    memory_stop_caching(&vm->memory);
    return frames;
}

static int find_activity(struct resolver *resolver, const struct sample_event *sample)
{
    return native_activity(&((struct live_resolver *)resolver)->native, sample);
}

struct live_resolver *live_resolver_new(struct jvm *jvm, bool names_functions,
                                        const struct locator *locator)
{
    struct live_resolver *live = must_alloc(sizeof(*live));

    *live =
        (struct live_resolver){.resolver = {find_name, find_thread, find_poll, find_method,
                                            find_running_method, find_java_stack, find_activity},
                               .jvm = jvm,
                               .native = {.jvm = jvm, .keeps_names = names_functions},
                               .locator = locator};
    return live;
}

void live_resolver_free(struct live_resolver *live)
{
    native_code_free(&live->native);
    free(live->strings.items);
    free(live);
}
