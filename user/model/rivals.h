/*
 * Who has held the CPU in a JVM's pauses, in bounded memory. They are summed because the culprit of
 * the longest pause may not be the usual one.
 */
#pragma once

#include "model/record.h"

#define MAX_RIVALS 8

/* A pod or container, or else the processes of one command in one cgroup. */
struct rival_total {
    struct record *longest; /* NULL for a free place */
    int64_t longest_ns, total_ns;
    int64_t weight_ns; /* includes the rivals it evicted, so that a frequent one stays */
};

/* Starts zeroed. */
struct rivals {
    struct rival_total of[MAX_RIVALS];
    int64_t total_ns;
};

/* `ns` of that pause were a wait for its culprit. */
void rivals_add(struct rivals *rivals, const struct record *record, int64_t ns);
const struct rival_total *chief_rival(const struct rivals *rivals); /* or NULL */
void rivals_unshare(struct rivals *rivals); /* makes a copy of the struct independent */
void rivals_close(struct rivals *rivals);
