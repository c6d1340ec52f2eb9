/* The records that one report is made of. It holds them, so the history may move on meanwhile. */
#pragma once

#include <stdatomic.h>

#include "history/shelves.h"

struct excerpted_jvm {
    struct kept *about;
    struct lost lost;
};

struct excerpted_record {
    struct kept *kept;
    size_t jvm; /* an index */
};

/* Starts zeroed. */
struct excerpt {
    GROWING(struct excerpted_jvm) jvms;
    GROWING(struct excerpted_record) records;
};

/* Takes over `about` and `summary`, and holds what came to the shelves since then. */
void excerpt_add(struct excerpt *excerpt, struct kept *about, const struct shelves *shelves,
                 int64_t since_ns, const struct lost *lost, struct kept *summary);
/* The time of its earliest event, or INT64_MAX. */
int64_t excerpt_start_ns(const struct excerpt *excerpt);
/* All that follows the header, in the order in which it came. Frees the excerpt. */
void excerpt_replay(struct excerpt *excerpt, struct sink *sink, const atomic_bool *unwanted);
