/* The types of event, and how each chunk of a JFR file declares them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "format/jfr/encoding.h"

enum jfr_kind {
    JFR_BOOLEAN,
    JFR_INT,
    JFR_LONG,
    JFR_TEXT,
    JFR_THREAD,
    JFR_TIMESPAN,
    JFR_PERCENTAGE,
    /* Doubles, since Mission Control shows a missing integer as a number. */
    JFR_SIZE,
    JFR_COUNT,
    /* As the JDK's events have them. */
    JFR_CALLER,
    JFR_GC_ID,
    JFR_SAFEPOINT_ID,
    JFR_TIMESTAMP,
    JFR_DURATION,
    JFR_PAUSE_TIME,
    JFR_CPU_TIME,
    JFR_HEAP_USED,
    JFR_SPACE, /* two of the next: what is committed, and what is reserved */
    JFR_SPACE_SIZE,
};

struct jfr_field {
    const char *name, *label;
    enum jfr_kind kind;
};

/* Before its fields, an event has startTime and duration. The lists end in a NULL name. */
struct jfr_type {
    const char *name, *label, *category[3];
    const struct jfr_field *fields;
    bool is_instant; /* it has no duration */
};

enum jfr_class {
    METADATA_EVENT,
    CHECKPOINT_EVENT,
    CLASS_BOOLEAN = 4,
    CLASS_INT,
    CLASS_LONG,
    CLASS_FLOAT,
    CLASS_DOUBLE,
    CLASS_STRING,
    CLASS_THREAD,
    CLASS_THREAD_GROUP,
    CLASS_SPACE,
    CLASS_LABEL,
    CLASS_CATEGORY,
    CLASS_CONTENT_TYPE,
    CLASS_RELATIONAL,
    CLASS_TRANSITION_FROM,
    CLASS_TIMESPAN,
    CLASS_TIMESTAMP,
    CLASS_DATA_AMOUNT,
    CLASS_PERCENTAGE,
    CLASS_UNSIGNED,
    CLASS_GC_ID,
    CLASS_SAFEPOINT_ID,
    END_OF_CLASSES,
    FIRST_EVENT_CLASS = 100,
};

/* `kinds_missing` has a bit for each kind of field of which a value is missing. */
void jfr_put_metadata(jfr_bytes *into, const struct jfr_type *types, unsigned kinds_missing,
                      int64_t time_ns, struct arena *arena);
