/* Divides a pause's wall time by what held it up. docs/verdicts.md explains the method. */
#pragma once

#include "model/record.h"
#include "shared.h"

/* A late thread that has had this much CPU time is not late just because it lacked a CPU. */
#define ENOUGH_TO_STOP_NS (200 * MS)

enum lateness {
    NOT_LATE,
    MAYBE_LATE, /* it stopped in a native method, where the safepoint may not have needed it */
    SURELY_LATE,
};

/* What was measured of a thread, beyond what its record keeps. */
struct thread_facts {
    int64_t whole[SCHED_STATES];
    int64_t reaching[SCHED_STATES]; /* until the safepoint was reached */
    int64_t awaited[SCHED_STATES];  /* after that, while the VM thread waited */
    enum role role;
    enum lateness lateness;
    int64_t arrived_ns, waking_ns;
    bool is_still_awaited; /* it was told to stop, and has yet to */
    bool is_worker;        /* a GC thread that is given work in pauses */
    bool works_in_cycles;  /* its CPU time is summed with a cycle's */
    uint64_t cpus_used;
    int64_t cpus_allowed;
    int64_t samples, kernel_samples;         /* in ticks */
    int64_t operation_samples, idle_samples; /* after the safepoint was reached */
    int64_t waiting_samples;                 /* idle, and no other worker was busy */
    int64_t user_ticks_ns, system_ticks_ns;
    int64_t steal_ns, minor_faults, major_faults, numa_faults;
};

/* The VM thread comes first. */
typedef LIST(struct thread_facts) facts_list;

struct breakdown {
    int64_t ns[PARTS];
    enum part largest;
    size_t suspect[PARTS]; /* the thread that gave most to each part */
    int64_t suspect_ns[PARTS];
    int64_t behind_own_ns;   /* the part of PART_CPU_WAIT spent behind the JVM's own threads */
    int64_t waking_ns;       /* how much of PART_OTHER, at most, went to waking idle CPUs */
    size_t late_collector;   /* the GC thread that held the safepoint up, or 0 */
    int64_t idle_ns;         /* workers' spinning */
    int64_t waiting_idle_ns; /* the part of that spent waiting for a worker that was held up */
};

struct workforce {
    int64_t workers, cpus; /* that took part, and that they had between them */
};

struct breakdown break_down(facts_list threads, int64_t threads_total);
struct workforce workforce_of(facts_list threads);
int64_t active_ns(const int64_t *ns); /* all but sleep */
