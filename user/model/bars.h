/*
 * Healthy JVMs also collect, dump a thread and wait for a CPU. So each finding has a bar: a share
 * of the time that is tolerated, and an allowance on top. What exceeds the share adds up, and
 * drains again in calm times. An episode counts once its excess has passed the allowance. One
 * long pause, a short storm and a steady drain all show in this way, however long the trace is.
 */
#pragma once

#include "model/finding_words.h"

enum bar {
    FATAL,    /* counts however short it is */
    FAULT,    /* a healthy JVM has none of it */
    SHORTAGE, /* of memory: even short pauses warn of worse to come */
    BURDEN,   /* a little of it is usual */
    HABIT,    /* like BURDEN, and a single longer pause is usual too */
    NOISE,    /* any shared host has some, so it must also be much of all the time lost */
    WORK,     /* a part of any collection */
    ROUTINE,  /* collecting itself */
};

enum bar bar_of(enum finding finding);
int64_t tolerated_ns(enum bar bar, int64_t span_ns);
void add_sums(struct sums *to, struct sums more);
/* What is left of the latest episode's excess by then. It is over once that is not positive. */
int64_t excess_at(const struct tally *tally, enum bar bar, int64_t time_ns);
/* Returns whether the episode that the event belongs to has passed the bar. */
bool weigh(struct tally *tally, enum bar bar, struct sums event);
