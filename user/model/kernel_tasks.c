#include "model/kernel_tasks.h"

#include <string.h>

#include "base/utf8.h"

#define MAX_SIGNS 6

/* Parts of the names of functions, since any one may be inlined or renamed. */
static const char *const signs[KERNEL_OTHER][MAX_SIGNS] = {
    [KERNEL_COMPACTS] = {"compact_zone", "compact_pages", "direct_compact"},
    [KERNEL_RECLAIMS_GROUP] = {"over_high", "reclaim_high", "free_mem_cgroup_pages",
                               "mem_cgroup_oom"},
    [KERNEL_RECLAIMS_HOST] = {"try_to_free_pages", "direct_reclaim", "reclaim_throttle",
                              "shrink_node", "shrink_lruvec", "node_reclaim"},
    [KERNEL_AWAITS_MOVE] = {"migration_entry_wait", "entry_wait_on_locked"},
    [KERNEL_SWAPS_IN] = {"do_swap_page", "swapin"},
    [KERNEL_BALANCES_NUMA] = {"numa_page", "migrate_misplaced", "task_numa_", "prot_numa"},
    [KERNEL_AWAITS_DISK] = {"io_schedule", "fsync", "sync_file", "write_and_wait", "jbd2_",
                            "xlog_"},
    [KERNEL_FAULTS] = {"fault"},
};

enum kernel_task kernel_task_of(text_list stack)
{
    for (enum kernel_task task = 0; task < KERNEL_OTHER; task++)
        for (size_t i = 0; i < MAX_SIGNS && signs[task][i]; i++)
            LIST_EACH (frame, stack)
                if (strstr(or_else(*frame, ""), signs[task][i]))
                    return task;
    return KERNEL_OTHER;
}

enum kernel_task kernel_task_in(const struct pause *pause)
{
    text_list stack = pause->verdict.culprit.kernel_stack;
    enum kernel_task task = stack.count ? kernel_task_of(stack) : KERNEL_FAULTS;

    if (task == KERNEL_FAULTS && pause->cpu.numa_faults > most(pause->cpu.minor_faults, 0) / 2)
        return KERNEL_BALANCES_NUMA;
    return task == KERNEL_AWAITS_MOVE && pause->cpu.numa_faults > 0 ? KERNEL_BALANCES_NUMA : task;
}
