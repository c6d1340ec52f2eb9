/* From one line of JSON to a record, by the tables that wrote it. */
#pragma once

#include "base/arena.h"
#include "base/log.h"
#include "model/record.h"

#define MAX_NESTING 32

enum parse_status {
    PARSED,
    PARSED_FOREIGN, /* a type of record from a later release */
    PARSE_CUT_OFF,  /* right as far as it goes */
    PARSE_NEWER,
    PARSE_FAILED,
};

/* A field that is missing is unknown. The last three statuses set `failure`. */
enum parse_status parse_record(const char *text, size_t bytes, struct record *record,
                               struct arena *arena, struct failure *failure);
