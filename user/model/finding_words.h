/* What is known of a finding, and its words. The words_*.c files have a function for each. */
#pragma once

#include "base/arena.h"
#include "model/finding_rules.h"
#include "model/rivals.h"

#define MB (INT64_C(1) << 20)

struct sums {
    int64_t pauses, failures, paused_ns, longest_ns;
    int64_t full_pauses, full_gcs; /* a JVM that is out of room tries again in the same pause */
    int64_t waits, waited_ns;      /* outside pauses */
    int64_t stalled_ns;            /* the part of `waited_ns` that was stalls */
    int64_t from_ns, until_ns;
};

/* The longest of its kind. `record` is NULL if there was none. */
struct example {
    struct record *record;
    int64_t ns;
};

struct episode {
    struct sums pending; /* until it counts */
    int64_t excess_ns, longest_ns;
    bool counts;
};

struct tally {
    struct sums counted, ever; /* the episodes that passed the bar, and everything */
    struct episode episode;
    struct mix work; /* of all its pauses */
    struct example pause, wait;
    struct heap_totals heap; /* when it last came up */
    int64_t oom_dump_ns;     /* the time taken by heap dumps after an OutOfMemoryError */
    bool has_several_requesters;
};

struct facts {
    enum finding finding;
    struct sums sums;
    const struct tally *tally;
    const struct heap_totals *heap; /* at the end */
    const struct record *about;
    const struct summary *summary;
    struct arena *arena;
    const struct rivals *rivals;
};

struct words {
    const char *text, *advice;
};

typedef struct words explainer(const struct facts *facts);

/* NOLINTBEGIN(readability-redundant-declaration): several findings share a function */
#define FINDING(id, code, bar, explain) explainer explain;
#include "model/findings.def"
/* NOLINTEND(readability-redundant-declaration) */

struct told_finding tell_finding(const struct facts *facts);
int64_t sums_ns(const struct sums *sums);

/* Pieces of sentences. They last as long as the arena. */
#define SAY(facts, ...) arena_printf((facts)->arena, __VA_ARGS__)
const char *say_count(const struct facts *facts, int64_t count, const char *noun); /* 3 pauses */
const char *say_cost(const struct facts *facts);                /* 2.41s (40% of the time) */
const char *say_size(const struct facts *facts, int64_t bytes); /* 124 MB */
/* Who asked, as a sentence after a space; or nothing. `did` is the verb. */
const char *say_requester(const struct facts *facts, const char *did);
/* Its longest pause, or one of which nothing is known. */
const struct pause *example_pause(const struct facts *facts);
