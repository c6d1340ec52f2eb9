/* Durations: fixed buckets for histograms, and percentiles in bounded memory. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

#define BUCKETS 17 /* the last has no bound */

extern const int64_t bucket_bounds_ns[BUCKETS];

struct histogram {
    int64_t counts[BUCKETS];
    int64_t count, sum_ns;
};

void histogram_add(struct histogram *histogram, int64_t ns);
void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* Exact for the first EXACT_PERCENTILES values, and within 1% after that. */
#define EXACT_PERCENTILES 4096

struct percentiles {
    GROWING(int64_t) exact;
    int64_t *fine_counts;
    int64_t count, max_ns;
};

void percentiles_add(struct percentiles *percentiles, int64_t ns);
void percentiles_merge(struct percentiles *percentiles, const struct percentiles *other);
int64_t percentile(struct percentiles *percentiles, int percent); /* by nearest rank */
void percentiles_free(struct percentiles *percentiles);
