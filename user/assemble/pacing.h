/* Shenandoah's pacing: many waits of a few milliseconds, given as one sum a thread and beat. */
#pragma once

#include "assemble/assembly.h"

struct pacing *pacing_new(void);
void pacing_free(struct pacing *pacing);
bool pacing_is_pending(const struct pacing *pacing);
void note_pacing(struct assembly *assembly, const struct mark_event *mark);
void emit_pacing(struct assembly *assembly);
