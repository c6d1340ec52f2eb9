/* When time was lost, in bounded memory, so that it is not counted twice. */
#pragma once

#include <stdint.h>

#include "base/list.h"

/* `ns` of it were lost, taken to be spread evenly. */
struct lost_span {
    int64_t from_ns, until_ns, ns;
    int64_t latest_ns; /* the last `until_ns` of this and all before it */
};

/* Starts zeroed. The older spans are merged as more come. */
typedef GROWING(struct lost_span) lost_spans;

void spans_add(lost_spans *spans, int64_t from_ns, int64_t until_ns, int64_t ns);
/* At most the length of that stretch. */
int64_t spans_within(const lost_spans *spans, int64_t from_ns, int64_t until_ns);
int64_t spans_end_ns(const lost_spans *spans); /* 0 if there is none */
void spans_unshare(lost_spans *spans);         /* makes a copy of the struct independent */
void spans_free(lost_spans *spans);
