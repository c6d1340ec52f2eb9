/* A summary's `advice`: by cause, and for less than it takes to make a finding. */
#pragma once

#include "model/findings.h"
#include "model/time_lost.h"

/* After its findings. `longest` has the longest pause of each cause, or NULL. */
void choose_advice(struct summary *summary, struct record *const longest[CAUSES],
                   const struct time_lost *outside, const struct findings *findings,
                   const struct record *about, struct arena *arena);
/* That of the costliest finding which such a stall can count for, or NULL. */
const char *advice_found_for_stall(const struct summary *summary, const struct stall *stall);
