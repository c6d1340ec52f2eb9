#include "capture/live_resolver.h"

#include <stdlib.h>

#include "jvm/methods.h"
#include "kernel/kallsyms.h"

#define MAX_STRINGS 256
/* The JVM's own come first; later ones are found in their first pause. */
#define THREADS_SEARCHED 512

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
    case CGROUP_OF_PID:
        return (pid_t)key == jvm->process.pid ? jvm->about.jvm.cgroup
                                              : live->cgroup_of((pid_t)key, arena);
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

/* A timer on a thread that also works between pauses would cost all the time. */
static bool deserves_sampler(const char *name)
{
    return thread_kind_of(name)->works == IN_PAUSES;
}

static bool was_sampled(struct resolver *resolver, const struct thread *thread, int64_t since_ns)
{
    struct live_resolver *live = (struct live_resolver *)resolver;

    if (samplers_cover(live->samplers, (pid_t)thread->tid, since_ns))
        return true;
    if (thread->role == ROLE_VM || deserves_sampler(thread->name))
        samplers_add(live->samplers, (pid_t)thread->tid, kernel_now_ns(live->kernel));
    return false;
}

struct worker_search {
    struct live_resolver *live;
    int threads;
};

static bool sample_if_worker(pid_t tid, void *context)
{
    struct worker_search *search = context;
    char comm[COMM_SIZE];

    if (process_thread_comm(&search->live->jvm->process, tid, comm) && deserves_sampler(comm))
        samplers_add(search->live->samplers, tid, 0);
    return ++search->threads < THREADS_SEARCHED;
}

struct live_resolver *live_resolver_new(struct jvm *jvm, const struct kernel *kernel, bool sampling,
                                        cgroup_finder *cgroup_of)
{
    struct live_resolver *live = must_alloc(sizeof(*live));

    *live = (struct live_resolver){
        .resolver = {find_name, find_thread, find_poll, find_method, was_sampled},
        .jvm = jvm,
        .kernel = kernel,
        .samplers = samplers_new(sampling ? kernel_sampler_program(kernel) : -1),
        .cgroup_of = cgroup_of};
    if (sampling)
        process_each_thread(&jvm->process, sample_if_worker, &(struct worker_search){live, 0});
    return live;
}

void live_resolver_free(struct live_resolver *live)
{
    samplers_free(live->samplers);
    free(live->strings.items);
    free(live);
}
