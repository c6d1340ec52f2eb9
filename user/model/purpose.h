/* What a pause was for, by HotSpot's names for its operation and its collections' causes. */
#pragma once

#include "model/record.h"

/* The collector's own reasons: it ran out of room, or saw that coming. True for an unknown one. */
bool gc_cause_is_ordinary(const char *cause);
/* If such a collection frees no metaspace, an OutOfMemoryError follows. */
bool is_last_resort_for_metaspace(const char *cause);
/* The first that is not ordinary, or else the last. May be NULL. */
const char *pause_gc_cause(const struct pause *pause);
/* The finding for pauses with this purpose, or UNKNOWN if it was only to make room in the heap. */
int pause_purpose(const struct pause *pause);
/* The tool or thread that is responsible for the pause. May be NULL. */
const char *pause_requester_name(const struct pause *pause);
