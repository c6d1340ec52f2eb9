/* From a code address to the Java method there. */
#pragma once

#include "jvm/vmstructs.h"

/* Did the thread stop at a poll in compiled code? Then the safepoint was waiting for it. */
bool stopped_at_poll(const struct vm *vm, const struct arrival *arrival);
/* As pkg.Class.method, or NULL. Inlined code goes by the method that it was compiled into. */
const char *arrival_method(const struct vm *vm, const struct arrival *arrival, struct arena *arena);
