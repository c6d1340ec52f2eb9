/* Quantities as people write and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN (-1)

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Returned by value, so that several can stand in one printf. */
struct brief {
    char text[40];
};

struct brief brief_ns(int64_t ns);            /* 50us, 7.9ms, 196ms, 5.02s; "-" when unknown */
struct brief brief_bytes(int64_t bytes);      /* 116M */
struct brief brief_fine_bytes(int64_t bytes); /* also below a megabyte */
struct brief brief_count(int64_t count);      /* "-" when unknown */
struct brief brief_share(int64_t part, int64_t whole);
struct brief rfc3339(int64_t unix_ns);

bool parse_duration(const char *text, int64_t *ns);
bool parse_rfc3339(const char *text, int64_t *unix_ns);

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Adds an amount that may be unknown, and stops at the largest number rather than wrap. */
static inline void add_known(int64_t *sum, int64_t amount)
{
    if (amount >= 0 && __builtin_add_overflow(most(*sum, 0), amount, sum))
        *sum = INT64_MAX;
}

static inline int64_t scaled(int64_t amount, int64_t part, int64_t whole)
{
    return whole > 0 ? (int64_t)(__extension__(__int128) amount * part / whole) : 0;
}
