/* The first lines of a summary: the findings, all the time lost and how it divides, and the heap.
 */
#pragma once

#include "format/text/screen.h"

/* Returns false, and prints nothing, if finished pauses were all. */
bool put_time_lost(struct screen *screen, const char *jvm_name, const struct record *record);
void put_findings(struct screen *screen, const char *jvm_name, const struct record *record);
void repeat_first_finding(struct screen *screen, const struct summary *summary);
void put_heap(struct screen *screen, const struct summary *summary);
