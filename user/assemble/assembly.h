/* What the parts of assembly share: one JVM's state between pauses, and the way out for records. */
#pragma once

#include "assemble/raw.h"
#include "assemble/resolver.h"
#include "model/breakdown.h"
#include "model/cycles.h"

#define REQUESTERS 64

/* The record has no `jvm_id`, and its time is on the events' clock. --min may have it not `shown`.
 */
typedef void record_handler(void *context, struct record *record, bool shown);

/* How often in a row one thread has asked for one operation. */
struct requests {
    int32_t ns_tid;
    int64_t count;
    char operation[24];
};

struct assembly {
    struct traits traits;
    struct resolver *resolver;
    record_handler *handler;
    void *context;

    struct lost lost;              /* for the caller to report and zero */
    int64_t thread_ns, made_up_ns; /* all threads' times so far, and how much no event bore out */
    int64_t most_made_up_ns;       /* for one thread in one pause */

    struct arena arena; /* for the raw item at hand */
    struct cycles *cycles;
    GROWING(struct mark_event) alloc_failures; /* Shenandoah's, until their collection */
    struct requests requests[REQUESTERS];
};

/* A pause being put together. Its three lists of threads run in parallel. */
struct pause_parts {
    struct pause *pause;
    const struct raw_pause *raw;
    facts_list facts;
    const struct thread_event **events;
};

const char *resolve(struct assembly *assembly, enum question question, uint64_t key);
void emit(struct assembly *assembly, struct record record, bool shown);
/* For a number that the JVM chose: one that is negative, or beyond any real one, is unknown. */
int64_t if_plausible(int64_t number);
