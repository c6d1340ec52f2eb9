/* Keeps a session tracing every JVM, present and future. */
#pragma once

#include "capture/session.h"
#include "discover/selection.h"

struct fleet_options {
    struct jvm_options jvm;
    struct selection selection;
    struct hold *hold;  /* if set, only gcbpf's own descendants count */
    bool logs_refusals; /* on stderr too */
};

/* It becomes the session's client. */
struct fleet *fleet_new(struct session *session, const struct fleet_options *options);
/* Of the JVMs that are running now. */
void fleet_count_refused(const struct fleet *fleet, int64_t counts[REFUSALS]);
/* Before the session's end: no further JVM is taken on, and the hold is no longer used. */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet); /* after it */
