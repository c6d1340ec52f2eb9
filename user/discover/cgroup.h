/* What a process's cgroup says about it. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

/* The container_id, pod_uid and unit that one path tells. */
struct place place_of_cgroup(const char *path, struct arena *arena);
/* The same from the text of /proc/PID/cgroup. Returns the path that matters most, or NULL. */
const char *cgroup_describe(const char *listing, struct place *place, struct arena *arena);
/* The same from that file. */
const char *cgroup_read(int directory, const char *path, struct place *place, struct arena *arena);
