/* Java methods, named as pkg.Class.method. Each gives NULL where it cannot tell. */
#pragma once

#include "jvm/vmstructs.h"

const char *method_name(const struct vm *vm, uint64_t method, struct arena *arena);
/* Whether a Throwable's stack trace leaves it out, as it does lambda forms. */
bool method_is_hidden(const struct vm *vm, uint64_t method);
/* Did the thread stop at a poll in compiled code? Then the safepoint was waiting for it. */
bool stopped_at_poll(const struct vm *vm, const struct arrival *arrival);
/* For these two, inlined code goes by the method that it was compiled into. */
const char *arrival_method(const struct vm *vm, const struct arrival *arrival, struct arena *arena);
const char *sampled_method(const struct vm *vm, const struct sample_event *sample,
                           struct arena *arena);
