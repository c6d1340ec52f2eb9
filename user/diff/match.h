/* Pairs the programs of two recordings, by name and then by container or unit. */
#pragma once

#include "diff/census.h"
#include "diff/comparison.h"

/* Takes the programs out of the censuses. The largest change is first, the unmatched last. */
comparisons match_programs(struct census censuses[SIDES]);
bool is_matched(const struct comparison *comparison);
const struct program *latest_of(const struct comparison *comparison); /* AFTER, if it is there */
void comparisons_free(comparisons *list);
