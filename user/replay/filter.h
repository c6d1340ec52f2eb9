/*
 * Stands between recordings and an output: picks records as a live run would have, drops what two
 * recordings both hold, and keeps the summaries true.
 */
#pragma once

#include <sys/types.h>

#include "model/record.h"

struct filter_options {
    int64_t min_ns, since_ns, until_ns;
    const pid_t *pids;
    size_t pid_count;
    bool merges;         /* several files, which may hold the same pauses */
    bool adds_summaries; /* for a JVM whose recording has none */
    bool gives_edges;    /* also outputs, uncut, records from outside that overlap the window */
};

struct filter *filter_new(const struct filter_options *options, struct sink *output);
/* `source` tells recordings apart. */
void filter_put(struct filter *filter, const struct record *record, size_t source);
/* Gives the outstanding summaries and frees the filter. False if it reported an error. */
bool filter_end(struct filter *filter);
