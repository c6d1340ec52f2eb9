#pragma once

#include "base/arena.h"

/* $GCBPF_HOST, since in a container the kernel's name for the host is the container's. */
const char *host_name(struct arena *arena);
