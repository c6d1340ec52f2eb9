/* Where a JVM runs, and whose a record is. */
#pragma once

#include "base/arena.h"
#include "model/record.h"

#define CONTAINER_ID_DIGITS 64
#define METRIC_LABEL_BYTES 128 /* a longer name or unit is cut */
#define HEX_DIGITS "0123456789abcdef"

/* As Docker, Podman, containerd and CRI-O make them. Other ids are names in themselves. */
bool is_engine_id(const char *container_id);
/* Could the kubelet or an engine tell more? */
bool place_lacks_names(const struct place *place);
/* By a shell pattern for NAME or NAMESPACE/NAME, or by the start of its UID. */
bool place_is_pod(const struct place *place, const char *pattern);
/* The same, or by namespace, container name, NAMESPACE/POD/CONTAINER or container id prefix. */
bool place_is_called(const struct place *place, const char *pattern);
/* Takes those that `names` lacks, and returns whether there were any. */
bool names_add(struct names *names, const struct names *more, struct arena *arena);
struct owner owner_of(const struct jvm_info *jvm);
/* A `jvm` record made from what any record says about its JVM. It points into `record`. */
struct record jvm_as_told_by(const struct record *record);

/* "pod shop/cart-7, container app", or NULL if there is no name. */
const char *names_in_words(const struct names *names, struct arena *arena);
/* The same, with the container's id if it has no name. NULL outside pods and containers. */
const char *container_in_words(const struct place *place, struct arena *arena);
/* By its names, or else its path. */
const char *cgroup_in_words(const struct culprit *culprit, const char *otherwise,
                            struct arena *arena);
