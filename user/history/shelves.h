/*
 * One JVM's kept events. Each type of record has a shelf for each stretch of time, and records are
 * dropped from the fullest shelf. So a flood of one kind, or a bad minute, evicts only its own.
 */
#pragma once

#include "model/record.h"

/* All that lasts this long is kept while there is room; of the rest, each shelf's longest few. */
#define HISTORY_LONG_NS (10 * MS)

/* It never changes, so a report can hold on to it without a lock. */
struct kept {
    struct record *record;
    size_t bytes;
    uint64_t number; /* in the order of arrival */
    int64_t arrived_ns, interest;
    _Atomic int holders;
};

typedef GROWING(struct kept *) kept_list;

struct shelf {
    enum record_type type;
    int64_t until_ns;
    size_t bytes;
    kept_list heap; /* a binary min-heap, by `interest` */
};

/* Starts zeroed. */
struct shelves {
    GROWING(struct shelf) all;
    size_t bytes;
};

struct kept *kept_new(const struct record *record, uint64_t number, int64_t now_ns);
struct kept *kept_hold(struct kept *kept);
void kept_release(struct kept *kept);

/* `now_ns` never goes back. A new shelf takes what arrives in the next `stretch_ns`. */
void shelves_offer(struct shelves *shelves, const struct record *record, uint64_t number,
                   int64_t now_ns, int64_t stretch_ns);
/* Drops the least interesting record of the fullest shelf. There must be one. */
void shelves_drop_one(struct shelves *shelves);
/* Drops the shelves that end before then, and returns how many records they had. */
int64_t shelves_expire(struct shelves *shelves, int64_t before_ns);
/* Holds and appends those that arrived since then. */
void shelves_list(const struct shelves *shelves, int64_t since_ns, kept_list *list);
