/* Which findings a summary opens with, and in which order. */
#pragma once

#include "model/findings.h"

/* When all else is in the summary. `about` is the `jvm` record. */
void rank_findings(const struct findings *findings, struct summary *summary,
                   const struct record *about, struct arena *arena);
