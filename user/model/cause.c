#include "model/cause.h"

#include <stddef.h>

#include "base/units.h"

const char *const cause_names[] = {
#define CAUSE(id, name, ...) name,
#include "model/causes.def"
    NULL};

const struct cause_traits *cause_traits(int cause)
{
    static const struct cause_traits table[] = {
#define CAUSE(id, name, ...) {__VA_ARGS__},
#include "model/causes.def"
    };

    return &table[cause == UNKNOWN ? CAUSE_UNKNOWN : cause];
}

bool cause_is_healthy(int cause)
{
    return cause_traits(cause)->blame == HEALTHY;
}
