/* A Java thread's name, from its java.lang.Thread. */
#pragma once

#include "jvm/vmstructs.h"

/* Field offsets, looked up on first use. */
struct java_fields {
    uint64_t thread_name, string_value, string_coder;
};

/*
 * Returns NULL if it cannot be read. A moving collector may race with the read, so the caller
 * must still check the result. A longer name is cut to fit.
 */
char *java_thread_name(const struct vm *vm, struct java_fields *fields, uint64_t thread,
                       char *buffer, size_t size);
/* For the BPF programs, which go the same way. */
struct name_layout java_name_layout(const struct vm *vm);
char *java_name_of_event(const struct name_event *event, char *buffer, size_t size);
