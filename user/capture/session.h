/* A run of the tracer: the event loop, the JVMs being traced, and where their records go. */
#pragma once

#include <event2/event.h>

#include "jvm/jvm.h"
#include "kernel/kernel.h"

struct session_options {
    struct kernel_options kernel;
    int64_t min_ns;
    bool sampling;
    bool ends_with_jvms;
};

struct session *session_new(const struct session_options *options, struct failure *failure);
/* The session closes the sink. One that is `unfiltered` also gets what --min hides. */
void session_add_sink(struct session *session, struct sink *sink, bool unfiltered);
void session_put(struct session *session, const struct record *record);
/* Takes a ready JVM, on success, and starts tracing it. */
bool session_adopt(struct session *session, struct jvm *jvm, struct failure *failure);
/* Forgets a traced JVM that has exited or run exec, so that its PID is free for another. */
bool session_traces(struct session *session, pid_t pid);
int session_room(const struct session *session); /* for how many more JVMs */
/* Called after each round of draining. It returns false to be called again at once. */
void session_on_tick(struct session *session, bool (*chore)(void *context), void *context);

struct event_base *session_loop(const struct session *session);
struct kernel *session_kernel(const struct session *session);
void session_run(struct session *session);
void session_stop(struct session *session);
/* Summarises, closes the sinks, and only then detaches. Returns an exit status. */
int session_end(struct session *session);
