/* What every format says of open pauses, holdups and stalls. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

/* Who or what held the process up, or NULL. `kind` may be UNKNOWN. */
const char *holdup_line(int kind, const struct holdup_blame *blame, struct arena *arena);
bool stall_has_holder(const char *kind);
/* What a stall of that kind waits for, if it has a holder. */
const char *awaited_in(const char *kind, const struct named_thread *holder, const char *file,
                       struct arena *arena);
/* To add to a stall or a stop that the trace ended in; or else empty. */
const char *still_going_on(int ended_by);
/* Of an open pause: "2.0s" or "over 2.0s", and "blocked on I/O" or "GC work, marking 80%". */
const char *age_in_words(const struct open_pause *open, struct arena *arena);
const char *why_so_far(const struct open_pause *open, struct arena *arena);
/* What a summary calls these. */
const char *open_pause_in_words(const struct open_pause *open);
const char *holdups_in_words(const struct holdup_total *total, struct arena *arena);
const char *stalls_in_words(const struct stall_total *total, struct arena *arena);
