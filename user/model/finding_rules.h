/* Which finding a pause or a stall counts for. Each rule is pure, and may answer UNKNOWN. */
#pragma once

#include "model/heap_totals.h"

/* What the rules may know beyond the record itself. */
struct situation {
    const struct jvm_info *jvm;
    const struct heap_totals *heap; /* with this record in it */
    int last_shortage;              /* the finding of the collection or stall before it */
};

struct charge {
    int finding;
    int64_t ns;
};

/* A pause that was both needless and held up counts for two. The larger comes first. */
struct charges {
    struct charge of[2];
};

struct charges charge_pause(const struct pause *pause, const struct situation *situation);
int finding_of_stall(const struct stall *stall, const struct situation *situation);
/* Whether this is the dump that -XX:+HeapDumpOnOutOfMemoryError writes. */
bool dumps_for_lack_of_memory(const struct pause *pause, const struct situation *situation);
/* The part of its regions that the latest humongous object leaves empty; 0 if that is unknown. */
int64_t humongous_waste_percent(const struct gc *gc, const struct jvm_info *jvm);
