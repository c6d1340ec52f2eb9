/* Did the change help? */
#pragma once

#include "diff/comparison.h"

/* Fills in all but the programs. The words last as long as the arena. */
void judge_comparison(struct comparison *comparison, struct arena *arena);
