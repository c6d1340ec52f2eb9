/* The live table's columns, which all kinds of row share. */
#pragma once

#include "format/text/screen.h"

#define HEAP_COLUMNS 16
#define MIDDLE_COLUMNS (16 + HEAP_COLUMNS) /* between PAUSE and WHY */

struct table {
    struct screen screen;
    bool has_pids, has_heading;
    int longest_operation; /* its column grows to fit */
    bool has_details;      /* --threads */
};

/* With the time and the PID, and before them the heading if that is due. */
void start_row(struct table *table, const struct record *record, enum style style);
void start_operation_row(struct table *table, const struct record *record, const char *operation);
