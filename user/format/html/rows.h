/*
 * A row holds just what the page needs to draw a record, and to sum up any stretch. It is a
 * JSON object that leaves out what is unknown. page/recording.js reads them.
 */
#pragma once

#include "format/html/frames.h"

/* Of one JVM. Its rows give each time as a step from the row before, which is shorter. */
struct row_clock {
    int64_t time_ns, start_ns;
};

struct row {
    FILE *out, *frames_out;
    struct frames *frames;
    struct arena *arena;
    struct row_clock *clock;
    const struct record *about; /* the `jvm` record */
    size_t run;
};

/* For any record but a header, `jvm`, `untraceable` or summary. */
void put_row(const struct row *row, const struct record *record);
/* What a summary's holdups and stalls were due to, and what to do about them. */
void put_loss_words(const struct row *row, const struct summary *summary);
