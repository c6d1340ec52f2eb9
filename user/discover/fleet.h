/* Keeps a session tracing every JVM, present and future. */
#pragma once

#include "capture/session.h"
#include "discover/selection.h"

struct fleet_options {
    struct jvm_options jvm;
    struct selection selection;
    struct hold *hold; /* if set, only gcbpf's own descendants count */
};

/* The session frees it. */
struct fleet *fleet_new(struct session *session, const struct fleet_options *options);
/* Of the JVMs that are running now. */
void fleet_count_refused(const struct fleet *fleet, int64_t counts[REFUSALS]);
