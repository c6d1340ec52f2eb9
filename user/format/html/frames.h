/* The sampled stacks of all pauses as one tree, so that a pause names a stack by one number. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "model/record.h"

/* Starts zeroed. */
struct frames {
    struct frame *known;
    struct arena arena;
    size_t bytes;
    int64_t cut_samples; /* whose stacks end early, as the tree was full */
};

/*
 * Returns the number of the stack's innermost frame. Frames count from 1, and each new one is
 * written as a line of [its caller's number, name]. The operation and the role are the outermost.
 */
size_t frames_add(struct frames *frames, FILE *out, const char *operation,
                  const struct sampled_stack *sampled);
void frames_free(struct frames *frames);
