/* What lies at the addresses in one JVM's native stacks. Each table is read when first needed. */
#pragma once

#include "jvm/functions.h"
#include "jvm/jvm.h"

struct mapped_library {
    uint64_t start, end;
    char label[64];
};

/* Starts zeroed, but for the first two. */
struct native_code {
    const struct jvm *jvm;
    bool keeps_names;
    const struct functions *functions;
    GROWING(struct mapped_library) libraries;
    int64_t functions_due_ns, libraries_due_ns; /* for the next try */
};

int native_activity(struct native_code *code, const struct sample_event *sample); /* or UNKNOWN */
/* Outside libjvm, the library's name in brackets. May be NULL. */
const char *native_function(struct native_code *code, uint64_t address, struct arena *arena);
void native_code_free(struct native_code *code);
