/* The names of pods and their containers, from the names in the kubelet's log directories. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

/* Adds those that it finds in `logs`, which is a path in `root`. No log is opened. */
void kubelet_name(int root, const char *logs, struct place *place, struct arena *arena);

/* These take one entry of pods/ and of containers/. False if it is not the place's. */
bool name_by_pod_directory(const char *entry, struct place *place, struct arena *arena);
bool name_by_container_log(const char *entry, struct place *place, struct arena *arena);
