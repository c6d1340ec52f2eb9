/* Totals per JVM, in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "model/record.h"

/* An exited JVM's series stay for `grace_ns`, and at most `max_exited` JVMs' at once. */
struct metrics *metrics_new(int64_t grace_ns, size_t max_exited);
/* It needs every pause, whatever --min. Closing it frees the metrics. */
struct sink *metrics_sink(struct metrics *metrics);
void metrics_write(struct metrics *metrics, const int64_t untraceable[REFUSALS], FILE *out);
