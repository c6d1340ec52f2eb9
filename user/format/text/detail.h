/* The lines under a pause's row. */
#pragma once

#include "format/culprit_line.h"
#include "format/text/screen.h"

enum part largest_part(const struct pause *pause);
enum style pause_style(const struct pause *pause);
bool pause_has_note(const struct pause *pause, const char *code);
/* The culprit, the requester, the parts of a mixed pause, and notes. A standing note is given once
 * per JVM. */
void put_explanation(struct screen *screen, const struct record *record, unsigned *notes_given);
void put_pause_details(struct screen *screen, const struct pause *pause);
void put_phase(struct screen *screen, const struct phase *phase);
void put_times_heading(struct screen *screen);
void put_times(struct screen *screen, const int64_t *ns);
/* For a pause that only its release delay takes past --min. */
void put_release(struct screen *screen, const struct pause *pause);
