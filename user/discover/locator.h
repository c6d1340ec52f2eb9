/* Where processes run: their cgroups, and the names of the pods and containers that those are. */
#pragma once

#include "capture/locator.h"

#define DEFAULT_KUBELET_LOGS "/var/log"

extern const struct locator host_locator;

/* Before any other call. False if it is no directory here or on the host. */
bool use_kubelet_logs(const char *directory);
/* Adds the names that the place lacks, and returns whether there were any. It may block. */
bool name_place(struct place *place, const char *cgroup, struct arena *arena);
/* The pod that gcbpf itself runs in, if any. */
struct names own_pod(struct arena *arena);
