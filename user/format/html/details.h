/* Whole pause records, with their threads and stacks: as many of the weightiest as there is room
 * for. */
#pragma once

#include <stdio.h>

#include "model/record.h"

struct details *details_new(void);
/* `event` is the number of its row. `room` is what they may all take in the page; it never grows.
 */
void details_add(struct details *details, const struct record *record, int64_t event,
                 int64_t weight, size_t room);
void details_end(struct details *details, FILE *out, size_t room);
