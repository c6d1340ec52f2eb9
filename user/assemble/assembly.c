#include "assemble/assembly.h"

#include <string.h>

#define LONGEST_SILENCE_NS (59 * SECOND)
#define LARGEST_PLAUSIBLE (INT64_C(1) << 56)

const char *resolve(struct assembly *assembly, enum question question, uint64_t key)
{
    return assembly->resolver->name(assembly->resolver, question, key, &assembly->arena);
}

const struct stack_event *stack_of_thread(const struct raw_pause *raw, int32_t ns_tid)
{
    LIST_EACH (stack, raw->stacks)
        if (stack->ns_tid == ns_tid)
            return stack;
    return NULL;
}

struct java_place java_place_of(struct assembly *assembly, const struct stack_event *stack,
                                struct arena *arena)
{
    if (!stack)
        return (struct java_place){.thread_kind = UNKNOWN};
    return (struct java_place){assembly->resolver->java_stack(assembly->resolver, stack, arena),
                               stack->is_carrier ? CARRIER_THREAD : PLATFORM_THREAD};
}

const struct thread_identity *thread_of_mark(struct assembly *assembly,
                                             const struct mark_event *mark)
{
    return assembly->resolver->thread(assembly->resolver,
                                      (struct thread_clues){.tid = (pid_t)mark->head.tid,
                                                            .ns_tid = (pid_t)mark->ns_tid,
                                                            .comm = mark->comm,
                                                            .pthread = mark->pthread});
}

struct named_thread named(struct assembly *assembly, const struct thread_identity *identity)
{
    if (!identity)
        return no_thread;
    return (struct named_thread){identity->tid ? identity->tid : UNKNOWN,
                                 arena_copy(&assembly->arena, identity->name)};
}

const char *path_of(const struct path_names *names, struct arena *arena)
{
    char path[PATH_BYTES + 8] = "", *end = names->is_complete ? path : stpcpy(path, "...");

    for (size_t stop = (size_t)least(names->bytes, PATH_BYTES); stop > 0;) {
        size_t start = stop - 1;

        while (start > 0 && names->names[start - 1])
            start--;
        *end++ = '/';
        end = mempcpy(end, names->names + start, stop - 1 - start);
        stop = start;
    }
    return arena_copy(arena, *path ? path : "/");
}

int64_t next_report_age_ns(int64_t age_ns)
{
    return most(age_ns + least(age_ns, LONGEST_SILENCE_NS), SECOND);
}

void emit(struct assembly *assembly, struct record record, bool shown)
{
    record.pid = assembly->traits.pid;
    assembly->handler(assembly->context, &record, shown);
}

int64_t if_plausible(int64_t number)
{
    return number < 0 || number > LARGEST_PLAUSIBLE ? UNKNOWN : number;
}
