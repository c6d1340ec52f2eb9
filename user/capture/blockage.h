/*
 * Some waits keep every collection from starting, and fire no probe until they end: a handshake
 * that the VM thread runs, a write to the log, and the older ZGC's wait for critical sections. So
 * the JVM is asked, as it is for a wait whose event was lost. It may block.
 */
#pragma once

#include "capture/look.h"
#include "jvm/log_writers.h"
#include "jvm/safepoint.h"

/* One of these, or all is 0. */
struct obstacle {
    struct blocked_write write;
    struct running_handshake handshake;
};

/* Starts zeroed. */
struct blockage {
    struct log_writers writers;
    uint64_t begun; /* pauses, at the last look */
    unsigned looks; /* since the last pause */
    struct obstacle obstacle;
    int64_t since_ns, reported_age_ns;
    struct stall stall; /* as last reported */
    struct arena names;
};

/*
 * The older ZGC's wait begins with a pause that finds a critical section held: call after pauses.
 */
void look_for_locked_z(const struct onlooker *onlooker);
/* For a JVM that has not paused for a while. Returns whether to look again soon. */
bool look_for_blockage(struct blockage *blockage, const struct onlooker *onlooker);
void end_blockage(struct blockage *blockage, struct assembly *assembly, int64_t end_ns,
                  int ended_by);
