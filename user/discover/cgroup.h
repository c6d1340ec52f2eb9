/* What a process's cgroup says about it. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "model/record.h"

/* Fills cgroup, container_id, pod_uid and unit from the text of /proc/PID/cgroup. */
void cgroup_describe(const char *listing, struct jvm_info *info, struct arena *arena);
void cgroup_read(int process_directory, struct jvm_info *info, struct arena *arena);
const char *cgroup_of_pid(pid_t pid, struct arena *arena);
