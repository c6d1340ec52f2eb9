/* The sentences that name a pause's culprit and its requester, for every format. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

/* One line on who or what held the pause up, or NULL. */
const char *culprit_line(const struct pause *pause, int64_t pid, struct arena *arena);
const char *quota_line(const struct culprit *culprit, struct arena *arena);
/* The tool or the Java code that asked for the pause, or NULL. */
const char *requester_line(const struct pause *pause, struct arena *arena);
/* The same as a sentence, with `did` for its verb. */
const char *requester_in_words(const struct pause *pause, const char *did, struct arena *arena);
