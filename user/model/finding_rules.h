/* Which finding a pause or a stall counts for. Each rule is pure, and may answer UNKNOWN. */
#pragma once

#include "model/heap_totals.h"

#define MANY_THREADS 500

/* The work of several pauses. */
struct mix {
    int64_t ns[ACTIVITIES], samples;
};

/* What the rules may know beyond the record itself. */
struct situation {
    const struct jvm_info *jvm;
    const struct heap_totals *heap; /* with this record in it */
    const struct mix *young;        /* of the latest young collections: few samples fall in each */
    int last_purpose;               /* of the collection before it */
    uint64_t ongoing; /* a bit for each wait that was a pause's cause, and has lasted since */
};

void mix_add(struct mix *mix, const struct pause *pause);
/* Whether it has half as much of that finding's activity as a pause needs to count for it. */
bool mix_leans_to(const struct mix *mix, enum finding finding);
/* The finding that explains why the pause happened, or UNKNOWN for an ordinary collection. */
int find_reason(const struct pause *pause, const struct situation *situation);
/* What stands out in its work. */
int finding_of_work(const struct pause *pause, const struct situation *situation);
int finding_of_stall(const struct stall *stall, const struct situation *situation);
/* Whether this is the dump that -XX:+HeapDumpOnOutOfMemoryError writes. */
bool dumps_for_lack_of_memory(const struct pause *pause, const struct situation *situation);
/* The part of its regions that the latest humongous object leaves empty; 0 if that is unknown. */
int64_t humongous_waste_percent(const struct gc *gc, const struct jvm_info *jvm);
