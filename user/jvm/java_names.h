/* A Java thread's name, from its java.lang.Thread. */
#pragma once

#include "jvm/vmstructs.h"

struct java_name {
    const char *text; /* NULL if it cannot be read */
    /*
     * ZGC fixes a reference to a moved object only when it is next used or marked. Until then it
     * points to the old place, which may hold another string by now.
     */
    bool may_be_stale;
};

/* All 0 until the JVM has loaded its first classes. The BPF programs use the same offsets. */
struct name_layout java_name_layout(const struct vm *vm);
/*
 * A moving collector may race with the read, so the caller must still check the result. A longer
 * name is cut to fit.
 */
struct java_name java_thread_name(const struct vm *vm, const struct name_layout *names,
                                  uint64_t thread, char *buffer, size_t size);
/* Of its two objects, only a platform thread's points back to the JavaThread. */
bool carries_virtual_thread(const struct vm *vm, const struct jvm_layout *layout, uint64_t thread);
char *java_name_of_event(const struct name_event *event, char *buffer, size_t size);
