/* The table of pauses and the summaries, for people. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

struct text_options {
    bool threads; /* details under each pause */
    bool several; /* show a PID column whatever the header says */
    bool live;    /* say how to end, if on a terminal */
};

/* The sink closes the stream. */
struct sink *text_sink(struct stream *stream, struct text_options options);
