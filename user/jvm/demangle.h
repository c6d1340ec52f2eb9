#pragma once

#include "base/arena.h"

/* A C++ function's name as its source spells it, without parameters. Any other stays as it is. */
const char *demangled(const char *name, struct arena *arena);
