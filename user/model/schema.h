/* The fields of each record: one set of tables for writing, reading and copying. */
#pragma once

#include "model/record.h"

enum field_type {
    FIELD_NUMBER,
    FIELD_BOOLEAN,
    FIELD_ANSWER, /* a boolean that may be unknown, in an int */
    FIELD_TEXT,
    FIELD_TIME,
    FIELD_SHARE,
    FIELD_ENUM,
    FIELD_OBJECT, /* null when it is `optional` and nothing in it is known */
    FIELD_LIST,   /* null when it is `optional` and empty */
    FIELD_MAP,    /* a list whose items start with their name, which becomes the key */
    FIELD_TEXTS,  /* null when it is `optional` and empty */
    FIELD_TIMELINE,
    FIELD_CULPRIT,
};

struct field {
    const char *name;
    size_t name_bytes;
    enum field_type type;
    size_t offset;
    const struct field *fields;
    size_t item_bytes;
    const char *const *names;
    unsigned culprit_field; /* which one, in a culprit */
    bool optional;
    bool sparse; /* left out when it is unknown */
};

/* Every LIST has this layout. */
struct any_list {
    char *items;
    size_t count;
};

/* The fields after `type`, with offsets into struct record. */
extern const struct field *const record_fields[];

size_t item_bytes_of(const struct field *list);
