#include "assemble/assembly.h"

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

void emit(struct assembly *assembly, struct record record, bool shown)
{
    record.pid = assembly->traits.pid;
    assembly->handler(assembly->context, &record, shown);
}

int64_t if_plausible(int64_t number)
{
    return number < 0 || number > LARGEST_PLAUSIBLE ? UNKNOWN : number;
}
