/* Looks into the largest part of a pause, and only that: names and symbols cost time. */
#pragma once

#include "capture/target.h"
#include "model/verdict.h"

/* A pause being put together. The three lists of threads run in parallel. */
struct pause_parts {
    struct pause *pause;
    const struct pause_event *event;
    facts_list facts;
    const struct thread_event **events;
};

struct evidence gather_evidence(struct target *target, const struct pause_parts *parts,
                                const struct breakdown *breakdown);
