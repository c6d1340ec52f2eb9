/* Turns a breakdown and the evidence behind its largest part into a cause and a culprit. */
#pragma once

#include "base/arena.h"
#include "model/breakdown.h"

struct repetition {
    int64_t count, total_ns;
};

/* What the tracer found out about the largest part, and about the JVM's circumstances. */
struct evidence {
    struct culprit culprit;
    bool in_fault;            /* the blocked thread was in a page fault */
    bool awaits_io;           /* by the kernel's own mark, or as its call is about a path */
    bool is_virtual;          /* the host is a virtual machine */
    bool serves_a_tool;       /* it runs for a tool, even if it also collects */
    bool collects;            /* by its operation's name, where no collection can be seen (yet) */
    bool fills_heap;          /* the requester only happened to need memory */
    bool in_kernel;           /* most of the work was in the kernel */
    bool seen;                /* the wait itself was captured */
    const char *release_file; /* on which the VM thread blocked after the release */
    struct culprit memory_limit; /* the one that it is closest to, if it is close */
    int64_t gc_workers;          /* that the JVM is set to use, or 0 */
    int64_t quota_us, period_us;
    struct repetition requests; /* of this operation by this thread, so far */
};

/* The sums over the VM thread and the GC workers. */
struct cpu_use sum_cpu_use(facts_list threads, bool has_steal);
/* `fault_ns` is the least that a page fault takes on this host, or 0. */
bool mostly_in_kernel(facts_list threads, int64_t fault_ns);
/* Fills pause->breakdown and pause->verdict. The rest of the pause must be complete. */
void judge(struct pause *pause, facts_list threads, const struct breakdown *breakdown,
           const struct evidence *evidence, struct arena *arena);
