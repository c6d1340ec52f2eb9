#include "assemble/assembly.h"

#define LARGEST_PLAUSIBLE (INT64_C(1) << 56)

const char *resolve(struct assembly *assembly, enum question question, uint64_t key)
{
    return assembly->resolver->name(assembly->resolver, question, key, &assembly->arena);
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
