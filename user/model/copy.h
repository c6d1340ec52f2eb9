/* A record that outlives the call in which it was given. */
#pragma once

#include "model/record.h"

/* One block, with all that it points to, for free(). `bytes` may be NULL. */
struct record *record_copy(const struct record *record, size_t *bytes);
/* Replaces it, unless it is NULL, with a copy. */
void record_unshare(struct record **record);
