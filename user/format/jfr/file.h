/* The Flight Recorder's file format: chunks of events, each chunk describing its own types. */
#pragma once

#include <stdio.h>

#include "format/jfr/metadata.h"

/* A thread has a number and a text. UNKNOWN and NULL are written as missing. */
struct jfr_value {
    int64_t number;
    const char *text;
    double share;
    int64_t reserved_bytes; /* of a space, whose number is what is committed */
};

struct jfr_file *jfr_file_new(FILE *out, const struct jfr_type *types);
void jfr_file_add(struct jfr_file *file, size_t type, int64_t time_ns, int64_t duration_ns,
                  const struct jfr_value *values);
void jfr_file_end(struct jfr_file *file);
