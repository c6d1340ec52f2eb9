/* From addresses to the names of functions, innermost first. */
#pragma once

#include "assemble/assembly.h"

text_list stack_of_wait(struct assembly *assembly, const struct evidence_event *evidence);
/* What the tick interrupted in the kernel: a sample from the function that was seen most. */
text_list commonest_kernel_stack(struct assembly *assembly, const struct pause_parts *parts);
/* Fills pause->profile. */
void add_profile(struct assembly *assembly, const struct pause_parts *parts);
