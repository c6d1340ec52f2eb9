#pragma once

#include "assemble/assembly.h"

enum thread_state recorded_state(uint32_t sched_state);
/* Leaves the timeline empty unless it accounts for the thread's times: some events may be lost. */
void build_timeline(struct thread *thread, const struct thread_event *event,
                    const struct raw_pause *raw, int64_t duration_ns, struct arena *arena);
