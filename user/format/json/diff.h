/* What `gcbpf diff --json` prints. */
#pragma once

#include <stdio.h>

#include "diff/comparison.h"

/* A line for each. docs/diff.md describes the fields. */
void json_comparisons(FILE *out, const comparisons *list);
