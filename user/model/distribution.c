#include "model/distribution.h"

#include <stdlib.h>

#include "base/units.h"

/* Each power of two is cut into 64 steps. */
#define STEP_BITS 6
#define STEPS (1 << STEP_BITS)
#define FINE_BUCKETS ((64 - STEP_BITS) * STEPS)

const int64_t bucket_bounds_ns[BUCKETS] = {
    100 * US, 250 * US, 500 * US, MS,     2500 * US, 5 * MS,     10 * MS,     25 * MS, 50 * MS,
    100 * MS, 250 * MS, 500 * MS, SECOND, 2500 * MS, 5 * SECOND, 10 * SECOND, UNKNOWN};

void histogram_add(struct histogram *histogram, int64_t ns)
{
    size_t bucket = 0;

    while (bucket < BUCKETS - 1 && ns > bucket_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->count++;
    add_known(&histogram->sum_ns, ns);
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    for (size_t i = 0; i < BUCKETS; i++)
        histogram->counts[i] += other->counts[i];
    histogram->count += other->count;
    add_known(&histogram->sum_ns, other->sum_ns);
}

static int fine_bucket(int64_t ns)
{
    int shift = ns < STEPS ? 0 : 63 - STEP_BITS - __builtin_clzll((uint64_t)ns);

    return shift * STEPS + (int)(ns >> shift);
}

static int64_t fine_bucket_middle(int bucket)
{
    int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

    return ((int64_t)(bucket - shift * STEPS) << shift) + ((INT64_C(1) << shift) >> 1);
}

static void give_up_exactness(struct percentiles *percentiles)
{
    if (percentiles->fine_counts)
        return;
    percentiles->fine_counts = must_alloc((size_t)FINE_BUCKETS * sizeof(int64_t));
    LIST_EACH (value, percentiles->exact)
        percentiles->fine_counts[fine_bucket(*value)]++;
    free(percentiles->exact.items);
    percentiles->exact.items = NULL;
}

void percentiles_add(struct percentiles *percentiles, int64_t ns)
{
    ns = most(ns, 0);
    percentiles->max_ns = most(percentiles->max_ns, ns);
    if (++percentiles->count <= EXACT_PERCENTILES) {
        *APPEND(percentiles->exact) = ns;
        return;
    }
    give_up_exactness(percentiles);
    percentiles->fine_counts[fine_bucket(ns)]++;
}

void percentiles_merge(struct percentiles *percentiles, const struct percentiles *other)
{
    LIST_EACH (value, other->exact)
        percentiles_add(percentiles, *value);
    if (!other->fine_counts)
        return;
    give_up_exactness(percentiles);
    for (int bucket = 0; bucket < FINE_BUCKETS; bucket++)
        percentiles->fine_counts[bucket] += other->fine_counts[bucket];
    percentiles->count += other->count;
    percentiles->max_ns = most(percentiles->max_ns, other->max_ns);
}

static int ascending(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

int64_t percentile(struct percentiles *percentiles, int percent)
{
    int64_t rank = (percentiles->count * percent + 99) / 100;
    int bucket = 0;

    if (!rank)
        return UNKNOWN;
    if (!percentiles->fine_counts) {
        qsort(percentiles->exact.items, percentiles->exact.count, sizeof(int64_t), ascending);
        return percentiles->exact.items[rank - 1];
    }
    while ((rank -= percentiles->fine_counts[bucket]) > 0)
        bucket++;
    return least(fine_bucket_middle(bucket), percentiles->max_ns);
}

void percentiles_free(struct percentiles *percentiles)
{
    free(percentiles->exact.items);
    free(percentiles->fine_counts);
}
