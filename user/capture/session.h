/*
 * A run of the tracer: the main thread's loop, which drains the ring. It never waits for a file, a
 * pipe or a JVM, and neither may anything that is called from it.
 */
#pragma once

#include <event2/event.h>

#include "capture/live_resolver.h"
#include "kernel/kernel.h"
#include "output/publisher.h"

struct session_options {
    int max_jvms;
    int64_t min_ns;
    int64_t kept_ns; /* a pause this long is kept, even if it is not shown */
    bool timeline, sampling, profile, detail, holds_descendants;
    const struct locator *locator;
};

struct departure {
    pid_t pid;
    const struct record *refusal; /* NULL if it exited, or the trace ended */
    const struct record *summary; /* NULL if it was refused */
    bool was_traced, was_alive;
    const char *why_no_threads; /* see measure_thread_pointers() */
    bool lacks_pressure;        /* its cgroup has no such files */
};

/* The code that adds JVMs to the session: a command, or the fleet. */
struct session_client {
    /* After attaching, and in answer to session_verify(). May be NULL. */
    void (*traced)(struct session_client *client, pid_t pid);
    /* A refusal is the client's to report. */
    void (*left)(struct session_client *client, const struct departure *departure);
    /* After each round of draining. May be NULL. */
    void (*attend)(struct session_client *client);
};

struct session *session_new(const struct session_options *options, struct failure *failure);
void session_set_client(struct session *session, struct session_client *client);
/* Takes a ready JVM, on success, and starts attaching to it. The client hears how that went. */
bool session_adopt(struct session *session, struct jvm *jvm, struct failure *failure);
/* Has a traced JVM leave if it has run exec, or its PID is another's by now. */
void session_verify(struct session *session, pid_t pid);
/* As publisher_lock(), and with the age of each open pause. */
struct ledger *session_lock_ledger(struct session *session);
int session_room(const struct session *session); /* for how many more JVMs */
void session_put(struct session *session, const struct record *record);

struct event_base *session_loop(const struct session *session);
struct kernel *session_kernel(const struct session *session);
struct publisher *session_publisher(const struct session *session);
void session_run(struct session *session);
void session_stop(struct session *session);
/* Every JVM leaves, and the outputs are closed. False if one of those failed. */
bool session_end(struct session *session);
