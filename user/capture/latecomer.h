/* What a JVM was already waiting for when gcbpf attached. It may block. */
#pragma once

#include "capture/look.h"

/* For JNI critical sections, by the JVM's own variables. */
void find_collectors_wait(const struct onlooker *onlooker, bool is_found_late);
/* Right after the slot is enabled. Returns the number of a safepoint whose begin was missed. */
int64_t find_what_was_missed(const struct onlooker *onlooker);
/* Opens that pause in the slot if it has become a long one. Returns whether to try again. */
bool adopt_if_long(const struct onlooker *onlooker, int64_t number, int64_t attached_ns);
/* Closes an adopted pause that the JVM has left without a probe firing. Returns whether it has. */
bool drop_if_over(const struct onlooker *onlooker, int64_t number, int64_t open_ns);
