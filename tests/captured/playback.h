/* Runs a capture through gathering and assembly, for the unit tests and the fuzzer. */
#pragma once

#include "capture_file.h"

struct playback {
    /* May change an event first. Returns false to leave it out. NULL takes all as they are. */
    bool (*edit)(struct event_head *event, size_t bytes);
    void (*edit_answer)(struct answer *answer);
    bool answers_nothing; /* as when the JVM has gone */
    bool does_not_sample; /* whatever the capture says, and whatever samples it has */
    size_t room_bytes;
    record_handler *handler;
    void *context;

    struct lost lost;
    int64_t thread_ns, made_up_ns;
};

/* False if it is not a capture, or was made when the events had other sizes. */
bool play(struct playback *playback, const void *capture, size_t bytes);
