/* Waits for JNI critical sections to end. bpf/stalls.h says how each collector shows them. */
#pragma once

#include "assemble/assembly.h"

struct critical *critical_new(void);
void critical_free(struct critical *critical);
bool critical_is_open(const struct critical *critical);

void note_critical_wait(struct assembly *assembly, const struct mark_event *mark);
/* A collection waits, and it is not known whether any Java thread does. */
void note_collectors_wait(struct assembly *assembly, int64_t from_ns, bool is_found_late);
/* `identity` may be NULL. It is one of `holders`. */
void note_holder(struct assembly *assembly, const struct thread_identity *identity,
                 int64_t holders);

/* Gives the stalls that end where this pause begins. */
void end_critical_waits(struct assembly *assembly, const struct pause *pause);
void end_collectors_wait(struct assembly *assembly, int64_t from_ns, int64_t until_ns);
void abandon_critical_waits(struct assembly *assembly, int64_t end_ns);
void forget_critical_waits(struct assembly *assembly);

/* Reports a long wait that is still open, less and less often. */
void report_open_critical_wait(struct assembly *assembly, struct beat beat);
/* For one of ZGC's stalls: makes it a holder's, if the collector waited for most of it. */
bool blame_critical_section(struct assembly *assembly, struct stall *stall);
