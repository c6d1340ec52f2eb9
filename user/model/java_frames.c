#include "model/java_frames.h"

#include "base/utf8.h"

static bool is_of_jdk(const char *frame)
{
    static const char *const packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};

    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (starts_with(frame, packages[i]))
            return true;
    return false;
}

const char *telling_frame(text_list java_stack)
{
    LIST_EACH (frame, java_stack)
        if (!is_of_jdk(*frame))
            return *frame;
    LIST_EACH (frame, java_stack)
        if (!same_text(*frame, "java.lang.Runtime.gc") && !same_text(*frame, "java.lang.System.gc"))
            return *frame;
    return NULL;
}

/* The poll at which it stopped may lie in inlined code that only followed the long stretch. */
const char *late_method(const struct culprit *culprit, struct arena *arena)
{
    const char *frame = telling_frame(culprit->java.stack);

    if (!frame)
        return culprit->method;
    LIST_EACH (outer, culprit->java.stack)
        if (same_text(*outer, culprit->method) && !same_text(*outer, frame) && !is_of_jdk(*outer))
            return arena_printf(arena, "%s (stopped in %s)", *outer, frame);
    return frame;
}
