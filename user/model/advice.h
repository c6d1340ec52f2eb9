/* What to do about each thing that can hold a JVM up. Any of these may have nothing to say. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

/* `about` is the `jvm` record. */
const char *advise_on_pause(const struct pause *pause, const struct record *about,
                            struct arena *arena);
const char *advise_on_holdup(const struct holdup *holdup, const struct record *about,
                             struct arena *arena);
const char *advise_on_stall(const struct stall *stall, const struct record *about,
                            struct arena *arena);
/* -Xmx512m, rounded up. */
const char *flag_with_size(const char *flag, int64_t bytes, struct arena *arena);
