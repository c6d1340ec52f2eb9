/* The draining thread's watch over a JVM's open pause. */
#pragma once

#include "capture/target.h"

/* Asks the job to look at a pause that has grown old, and reports it itself if the job hangs. */
void vigil_attend(struct target *target, int64_t now_ns);
/* The last look, for a JVM that has left. */
void vigil_end(struct target *target);
/* The same for one whose job hangs. */
void vigil_give_up(struct target *target);
/* The age of its open pause, or 0. The last safepoint of a JVM that has ended does not count. */
int64_t vigil_age_ns(const struct target *target, int64_t now_ns);
