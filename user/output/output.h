/* A sink with a queue and a thread of its own, so that it holds up nothing if it stalls. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

struct output_options {
    struct stream *stream; /* the sink's, which closes it */
    /* What goes on without it, as in "recording". NULL if the run is for this output alone. */
    const char *goes_on;
};

/* Takes the sink. Nothing is written that a `lead`, which may be NULL, is still about to write. */
struct output *output_start(struct sink *sink, const struct output_options *options,
                            struct output *lead);
void output_put(struct output *output, const struct record *record);
void output_wake(struct output *output);
int64_t output_missed_records(struct output *output);

/*
 * The rest is for the main thread. This reports a stall or an end once. False if the run is over.
 */
bool output_check(struct output *output);
void output_close(struct output *output);
/* Gives up on one that stalls. False after an error, which has been reported. */
bool output_await_end(struct output *output);
void output_free(struct output *output);
