/* Which frame of a Java stack to show. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

#define MAX_JAVA_FRAMES 64

/* The first frame that is not the JDK's own; failing that, the first that is not System.gc(). */
const char *telling_frame(text_list java_stack);
/* Where a late thread was: by its stack if there is one. May be NULL. */
const char *late_method(const struct culprit *culprit, struct arena *arena);
