#include "model/spans.h"

#include <stdlib.h>

#include "base/units.h"

#define MAX_SPANS 256
#define GRAIN_NS (2 * MS) /* so that a storm of tiny pauses does not push the others out */

static struct lost_span merged(struct lost_span first, const struct lost_span *second)
{
    add_known(&first.ns, second->ns);
    return (struct lost_span){least(first.from_ns, second->from_ns),
                              most(first.until_ns, second->until_ns), first.ns, second->latest_ns};
}

static void merge_older_half(lost_spans *spans)
{
    size_t kept = 0;

    for (size_t i = 0; i < spans->count; i++, kept++) {
        spans->items[kept] = spans->items[i];
        if (i < MAX_SPANS / 2)
            spans->items[kept] = merged(spans->items[kept], &spans->items[++i]);
    }
    spans->count = kept;
}

int64_t spans_end_ns(const lost_spans *spans)
{
    return spans->count ? spans->items[spans->count - 1].latest_ns : 0;
}

void spans_add(lost_spans *spans, int64_t from_ns, int64_t until_ns, int64_t ns)
{
    struct lost_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    struct lost_span span = {from_ns, until_ns, ns, most(until_ns, spans_end_ns(spans))};

    if (ns <= 0 || from_ns < 0 || until_ns <= from_ns)
        return;
    if (last && from_ns >= last->from_ns && until_ns - last->from_ns <= GRAIN_NS) {
        *last = merged(*last, &span);
        return;
    }
    if (spans->count == MAX_SPANS)
        merge_older_half(spans);
    *APPEND(*spans) = span;
}

int64_t spans_within(const lost_spans *spans, int64_t from_ns, int64_t until_ns)
{
    int64_t sum_ns = 0;

    for (size_t i = spans->count; i-- && spans->items[i].latest_ns > from_ns;) {
        const struct lost_span *span = &spans->items[i];
        int64_t shared_ns = least(until_ns, span->until_ns) - most(from_ns, span->from_ns);

        add_known(&sum_ns, scaled(span->ns, most(shared_ns, 0), span->until_ns - span->from_ns));
    }
    return least(sum_ns, most(until_ns - from_ns, 0));
}

void spans_unshare(lost_spans *spans)
{
    lost_spans copy = {0};

    LIST_EACH (span, *spans)
        *APPEND(copy) = *span;
    *spans = copy;
}

void spans_free(lost_spans *spans)
{
    free(spans->items);
    *spans = (lost_spans){0};
}
