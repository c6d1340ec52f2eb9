/* The ledger, in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "model/ledger.h"

/* About gcbpf itself. */
struct tracer_facts {
    const char *host;
    struct names names; /* of its own pod */
    int port;
    int64_t untraceable[REFUSALS];
    int64_t missed_records;
    int64_t history_bytes, history_dropped_records; /* the first is UNKNOWN without a history */
};

void metrics_write(const struct ledger *ledger, const struct tracer_facts *tracer, FILE *out);
