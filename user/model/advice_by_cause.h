/* A summary's `advice`: one for each cause, even if it cost too little to be a finding. */
#pragma once

#include "model/findings.h"
#include "model/time_lost.h"

/* Call it after rank_findings(). `longest` has the longest pause of each cause, or NULL. */
void choose_advice(struct summary *summary, struct record *const longest[CAUSES],
                   const struct time_lost *outside, const struct findings *findings,
                   const struct record *about, struct arena *arena);
/* The advice of the costliest finding that such a stall can count for, or NULL. */
const char *advice_found_for_stall(const struct summary *summary, const struct stall *stall);
