/* Answers assembly's questions from a running JVM and its host. Any answer may block. */
#pragma once

#include "assemble/resolver.h"
#include "jvm/jvm.h"
#include "kernel/kernel.h"
#include "kernel/samplers.h"

typedef const char *cgroup_finder(pid_t pid, struct arena *arena);

struct known_string {
    uint64_t address;
    const char *text;
};

struct live_resolver {
    struct resolver resolver;
    struct jvm *jvm;
    const struct kernel *kernel;
    struct samplers *samplers;
    cgroup_finder *cgroup_of;
    GROWING(struct known_string) strings;
};

/* It does not take the JVM. With `sampling` it starts a sampler on each thread that needs one. */
struct live_resolver *live_resolver_new(struct jvm *jvm, const struct kernel *kernel, bool sampling,
                                        cgroup_finder *cgroup_of);
void live_resolver_free(struct live_resolver *live);
