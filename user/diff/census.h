/* Each JVM of one recording, as a program of its own. */
#pragma once

#include "diff/program.h"

/* Starts zeroed. */
struct census {
    struct sink sink;
    GROWING(struct program) programs;
    struct running *running;
    int64_t cpus, min_ns;
    struct arena arena; /* holds the programs' names and words */
};

/* A JVM counts only once its summary has come. Closing the sink frees nothing. */
struct sink *census_sink(struct census *census);
void census_free(struct census *census);
