/* What `gcbpf diff` prints for people. */
#pragma once

#include "diff/comparison.h"
#include "format/stream.h"

void put_comparisons(struct stream *stream, const comparisons *list);
