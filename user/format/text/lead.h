/* The first lines of a summary: the findings, the time lost and where it went, and the heap. */
#pragma once

#include "format/text/screen.h"

/* Returns false, and prints nothing, if time was lost only in finished pauses. */
bool put_time_lost(struct screen *screen, const char *jvm_name, const struct record *record);
void put_findings(struct screen *screen, const char *jvm_name, const struct record *record);
void repeat_first_finding(struct screen *screen, const struct summary *summary);
void put_heap(struct screen *screen, const struct summary *summary);
