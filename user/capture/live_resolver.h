/* Answers assembly's questions from a running JVM and its host. Any answer may block. */
#pragma once

#include "assemble/resolver.h"
#include "capture/locator.h"
#include "jvm/native_code.h"

struct known_string {
    uint64_t address;
    const char *text;
};

struct live_resolver {
    struct resolver resolver;
    struct jvm *jvm;
    struct native_code native;
    const struct locator *locator;
    GROWING(struct known_string) strings;
};

/* It does not take the JVM. Only with `names_functions` does it answer NATIVE_FUNCTION_AT. */
struct live_resolver *live_resolver_new(struct jvm *jvm, bool names_functions,
                                        const struct locator *locator);
void live_resolver_free(struct live_resolver *live);
