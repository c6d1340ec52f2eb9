/* All that tracing one JVM may have to wait for: attaching to it, and assembling its records. */
#pragma once

#include <stdatomic.h>

#include "base/jobs.h"
#include "capture/backlog.h"
#include "capture/blockage.h"
#include "capture/live_resolver.h"
#include "capture/pressure.h"
#include "kernel/kernel.h"
#include "output/publisher.h"

/* What all targets share. */
struct capture {
    struct kernel *kernel;
    struct publisher *publisher;
    const struct locator *locator;
    int64_t min_ns, kept_ns;
    int64_t fault_ns;
    bool timeline, sampling, profile, detail;
    _Atomic int64_t wall_offset_ns; /* from the events' clock to the time of day */
};

enum request {
    CHECK_PROBES = 1,  /* do they stay silent while safepoints pass? */
    CHECK_PROCESS = 2, /* has it run exec, or another taken its PID? */
    READ_PRESSURE = 4,
    CHECK_BLOCKAGE = 8,
    CHECK_NAMES = 16, /* have its pod and container been named by now? */
    FINISH = 32,      /* once the backlog is empty */
};

enum news {
    IS_TRACED, /* after attaching, and in answer to CHECK_PROCESS */
    MUST_LEAVE,
    HAS_FINISHED, /* also after failing to attach. The JVM is freed, and the job is at its end */
};

struct target_job {
    struct job job;
    struct capture *capture;
    int index; /* of its slot */
    struct jvm_slot *slot;
    struct backlog *backlog;
    atomic_uint requests;
    _Atomic int64_t attached_ns; /* 0 until then */
    int64_t left_ns;             /* before FINISH is asked for */

    /* What the draining thread asks it without waiting. */
    atomic_bool wants_beats, is_under_pressure, seems_blocked, lacks_names;
    _Atomic int64_t looked_ns;     /* when it last had a look at an open pause */
    _Atomic int64_t void_pause_ns; /* the begin of one that stops nobody, as the JVM has ended */

    /* What it reports. */
    enum news news;
    struct record *refusal;      /* for free() */
    bool was_alive;              /* when it was refused */
    const char *why_no_threads;  /* if the BPF programs cannot find a thread's Thread */
    bool had_gauges, has_exited; /* at its end */

    /* The rest is the job's own. */
    struct jvm *jvm;
    struct uprobes *uprobes;
    struct live_resolver *resolver;
    struct assembly *assembly;
    struct onlooker onlooker; /* once it is attached */
    struct gauges gauges;
    struct blockage blockage;
    int64_t safepoints_at_attach;
    int64_t missed_safepoint; /* its number */
    bool awaits_adoption;
};

enum job_result target_job_run(struct job *job);
