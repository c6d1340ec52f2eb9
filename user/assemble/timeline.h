#pragma once

#include "capture/target.h"

enum thread_state recorded_state(uint32_t sched_state);
/* Leaves the timeline empty unless it accounts for the thread's times: some events may be lost. */
void build_timeline(struct thread *thread, const struct thread_event *event,
                    const struct pending *pending, int64_t duration_ns, struct arena *arena);
