/* What differs between two runs, and what makes them hard or impossible to compare. */
#pragma once

#include "diff/comparison.h"

void list_changes(struct comparison *comparison, struct arena *arena);
/* Returns the text of the first caveat that rules a verdict out, or NULL. */
const char *list_caveats(struct comparison *comparison, struct arena *arena);
const char *add_caveat(struct comparison *comparison, const char *code, const char *text);
