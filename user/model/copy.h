/* A record that outlives the call in which it was given. */
#pragma once

#include "model/record.h"

/* One block, with all that it points to, for free(). `bytes` may be NULL. */
struct record *record_copy(const struct record *record, size_t *bytes);
/* Replaces it with a copy, unless it is NULL. The original is not freed. */
void record_unshare(struct record **record);
