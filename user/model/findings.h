/* One JVM's running tally of each finding. */
#pragma once

#include "model/finding_words.h"

struct findings {
    struct tally of[FINDINGS];
    struct heap_totals heap;
    struct mix young;
    struct rivals rivals;
    int last_purpose;
    uint64_t ongoing, of_last_collection; /* a bit for each finding */
    int64_t stalled_ns;                   /* that the tallies have been given */
};

void findings_start(struct findings *findings);
/* Sets a pause's `finding` unless it has one. `stalled_ns` is the wall time that a stall adds. */
void findings_add(struct findings *findings, struct record *record, const struct jvm_info *jvm,
                  int64_t stalled_ns);
/* 0 until it is more than a healthy JVM has, and never less than before. */
int64_t finding_lost_ns(const struct findings *findings, enum finding finding);
/* Once: adds the pauses that the summary lists as open. */
void findings_end(struct findings *findings, struct summary *summary, const struct jvm_info *jvm);
/* Makes a copy of the struct independent of its original. */
void findings_unshare(struct findings *findings);
/* Keeps only the sums. */
void findings_close(struct findings *findings);
