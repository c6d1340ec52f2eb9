/*
 * In a cgroup namespace, as in a pod, /proc gives paths from the namespace's root: /../../NAME.
 * This turns them into the host's, which the BPF programs report and users know.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define FOREIGN_CGROUP_PATHS                                                                       \
    "cgroup paths start at gcbpf's own cgroup namespace, as the host's tree is out of reach; "     \
    "share the host's PID namespace and grant CAP_SYS_PTRACE, or share its cgroup namespace"

/* `controllers` is the middle field of its line in /proc/PID/cgroup. */
const char *cgroup_as_on_host(const char *controllers, const char *path, struct arena *arena);
/* False in a namespace whose place on the host could not be found. */
bool cgroup_paths_are_the_hosts(void);
/* Turns `path`, which is relative to `root` and may start with /.., into a path from the top. */
const char *cgroup_rebase(const char *root, const char *path, struct arena *arena);
