/* Whole pause records, with threads and stacks: as many of the most important ones as fit. */
#pragma once

#include <stdio.h>

#include "model/record.h"

struct details *details_new(void);
/* `event` is its row's number. `room_bytes` is for all details in the page, and never grows. */
void details_add(struct details *details, const struct record *record, int64_t event,
                 int64_t weight, size_t room_bytes);
void details_end(struct details *details, FILE *out, size_t room_bytes);
