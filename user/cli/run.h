/* What every tracing command sets up: the session, its outputs, and the ways that it ends. */
#pragma once

#include <signal.h>

#include "capture/session.h"
#include "cli/options.h"

struct run {
    struct session *session;
    struct history *history; /* with --history. The session frees it */
    struct event *signals, *deadline;
    /* If set, gets the signals that would otherwise end the run. */
    void (*on_signal)(void *context, int number, bool from_terminal);
    void *context;
    bool failed;
};

/* Makes a closed pipe, or a file at its size limit, a write error like any other. */
void run_survive_write_errors(void);
/* Blocks SIGINT and SIGTERM until the run starts. run_was_interrupted() checks for them. */
void run_hold_signals(void);
bool run_was_interrupted(void);
/* Reports why it failed. */
bool run_start(struct run *run, const struct options *options, int max_jvms);
void run_catch(int signal_number);
int run_end(struct run *run);
/* After the end, for a run with `on_signal`. */
void run_await_signal(struct run *run);
