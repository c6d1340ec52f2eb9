/* The lines under a pause's row. */
#pragma once

#include "format/text/screen.h"
#include "model/culprit_line.h"

#define INDENT 15
#define ALARMING_NS (10 * MS)

struct screen *indented(struct screen *screen);
enum style pause_style(const struct pause *pause);
/*
 * The culprit, the requester, the parts of a mixed pause, and notes. Some notes would repeat at
 * every pause, so `notes_given` has a bit for each that this JVM has had.
 */
void put_explanation(struct screen *screen, const struct record *record, unsigned *notes_given);
void put_pause_details(struct screen *screen, const struct pause *pause);
void put_thread_times(struct screen *screen, const struct pause *pause);
/* The culprit with its stacks, and the requester. */
void put_open_pause_evidence(struct screen *screen, const struct open_pause *open, int64_t pid,
                             int indent);
void put_phase(struct screen *screen, const struct phase *phase);
void put_times_heading(struct screen *screen);
void put_times(struct screen *screen, const int64_t *ns);
/* NULL if there was none, or nothing is known of it. */
const char *evacuation_line(const struct evacuation *evacuation, struct arena *arena);
/* For a pause that only its release delay takes past --min. */
void put_release(struct screen *screen, const struct pause *pause);
