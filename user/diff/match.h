/* Which program of one recording is which of the other. */
#pragma once

#include "diff/census.h"
#include "diff/comparison.h"

/* Takes the programs out of the censuses. The largest change comes first, and the unmatched last.
 */
comparisons match_programs(struct census censuses[SIDES]);
bool is_matched(const struct comparison *comparison);
const struct program *latest_of(const struct comparison *comparison); /* AFTER, if it is there */
void comparisons_free(comparisons *list);
