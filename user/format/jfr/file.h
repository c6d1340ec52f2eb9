/* The Flight Recorder's file format: chunks of events, each chunk describing its own types. */
#pragma once

#include <stdio.h>

#include "model/record.h"

enum jfr_kind {
    JFR_BOOLEAN,
    JFR_INT,
    JFR_LONG,
    JFR_TEXT,
    JFR_TIMESPAN,
    JFR_TIMESTAMP,
    JFR_PERCENTAGE,
    JFR_THREAD,
};

struct jfr_field {
    const char *name, *label;
    enum jfr_kind kind;
};

/* Every event also has startTime and duration before its fields. The lists end in a NULL name. */
struct jfr_type {
    const char *name, *label, *category;
    const struct jfr_field *fields;
};

/* A thread uses both of the first two members. UNKNOWN and NULL are written as missing. */
struct jfr_value {
    int64_t number;
    const char *text;
    double share;
};

struct jfr_file *jfr_file_new(FILE *out, const struct jfr_type *types);
void jfr_file_add(struct jfr_file *file, size_t type, int64_t time_ns, int64_t duration_ns,
                  const struct jfr_value *values);
void jfr_file_end(struct jfr_file *file);
