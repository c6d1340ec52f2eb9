/* A container's name, from Docker's or Podman's own files. Nothing else in them is kept. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* A container there may be a rootless engine's, whose files are in the user's home. */
bool is_users_cgroup(const char *cgroup);

/* The files are looked for in `root`. `cgroup` tells whose a rootless engine is. NULL if none has
 * it. */
const char *engine_name(int root, const char *container_id, const char *cgroup,
                        struct arena *arena);

/* These read Docker's config.v2.json and Podman's containers.json, and close `fd`. */
const char *name_in_docker_config(int fd, struct arena *arena);
const char *name_in_podman_list(int fd, const char *container_id, struct arena *arena);
