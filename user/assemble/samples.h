/* What the tick's samples say of a pause's threads, and of its work. */
#pragma once

#include "assemble/assembly.h"

/* Fills parts->samples, and each thread's counts. Before the breakdown, which needs those. */
void add_samples(struct assembly *assembly, struct pause_parts *parts);
/* Fills pause->work and pause->samples. */
void add_work(struct assembly *assembly, const struct pause_parts *parts,
              const struct breakdown *breakdown);
