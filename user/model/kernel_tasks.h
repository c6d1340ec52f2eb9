/* What the kernel was doing for a thread, judging by its stack. */
#pragma once

#include "model/record.h"

/* Where a stack shows several, the first counts: a fault may compact, and that may reclaim. */
enum kernel_task {
    KERNEL_COMPACTS,       /* for a huge page */
    KERNEL_RECLAIMS_GROUP, /* for a cgroup's limit */
    KERNEL_RECLAIMS_HOST,
    KERNEL_BALANCES_NUMA,
    KERNEL_AWAITS_MOVE, /* of a page, by another thread. The kernel takes that for swap and I/O */
    KERNEL_SWAPS_IN,
    KERNEL_AWAITS_DISK,
    KERNEL_FAULTS,
    KERNEL_OTHER,
    KERNEL_TASKS,
};

enum kernel_task kernel_task_of(text_list stack);
/* From its counts of faults too: a hinting fault that moves no page looks like any other. */
enum kernel_task kernel_task_in(const struct pause *pause);
