#include "model/place.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

#define SHORT_ID_DIGITS 12

bool is_engine_id(const char *container_id)
{
    return container_id && strspn(container_id, HEX_DIGITS) == CONTAINER_ID_DIGITS &&
           !container_id[CONTAINER_ID_DIGITS];
}

bool place_lacks_names(const struct place *place)
{
    return (place->pod_uid && !place->names.k8s_pod) ||
           (is_engine_id(place->container_id) && !place->names.container_name);
}

static bool matches(const char *pattern, const char *name)
{
    return name && !fnmatch(pattern, name, FNM_PATHNAME);
}

/* NAMESPACE/POD, and /CONTAINER if that is not NULL. */
static bool matches_path(const char *pattern, const struct names *names, const char *container)
{
    char path[3 * (NAME_MAX + 1)];

    snprintf(path, sizeof(path), "%s/%s%s%s", or_else(names->k8s_namespace, ""),
             or_else(names->k8s_pod, ""), container ? "/" : "", or_else(container, ""));
    return names->k8s_pod && matches(pattern, path);
}

bool place_is_pod(const struct place *place, const char *pattern)
{
    return starts_with(place->pod_uid, pattern) || matches(pattern, place->names.k8s_pod) ||
           matches_path(pattern, &place->names, NULL);
}

bool place_is_called(const struct place *place, const char *pattern)
{
    const struct names *names = &place->names;

    return place_is_pod(place, pattern) || starts_with(place->container_id, pattern) ||
           matches(pattern, names->k8s_namespace) || matches(pattern, names->container_name) ||
           matches_path(pattern, names, names->container_name);
}

static bool add_name(const char **name, const char *more, struct arena *arena)
{
    if (*name || !more)
        return false;
    *name = arena_copy(arena, more);
    return true;
}

bool names_add(struct names *names, const struct names *more, struct arena *arena)
{
    bool added = add_name(&names->k8s_namespace, more->k8s_namespace, arena);

    added |= add_name(&names->k8s_pod, more->k8s_pod, arena);
    return add_name(&names->container_name, more->container_name, arena) || added;
}

struct owner owner_of(const struct jvm_info *jvm)
{
    return (struct owner){jvm->host, jvm->name, jvm->place};
}

const char *names_in_words(const struct names *names, struct arena *arena)
{
    const char *container = names->container_name;

    if (!names->k8s_pod)
        return container ? arena_printf(arena, "container %s", container) : NULL;
    return arena_printf(arena, "pod %s/%s%s%s", or_else(names->k8s_namespace, "?"), names->k8s_pod,
                        container ? ", container " : "", or_else(container, ""));
}

const char *container_in_words(const struct place *place, struct arena *arena)
{
    struct names names = place->names;
    const char *id = place->container_id;

    if (!names.container_name)
        names.container_name = is_engine_id(id) ? arena_text(arena, id, SHORT_ID_DIGITS) : id;
    return names_in_words(&names, arena);
}

const char *cgroup_in_words(const struct culprit *culprit, const char *otherwise,
                            struct arena *arena)
{
    return or_else(names_in_words(&culprit->names, arena), or_else(culprit->cgroup, otherwise));
}

struct record jvm_as_told_by(const struct record *record)
{
    if (record->type == RECORD_JVM)
        return *record;
    return (struct record){.type = RECORD_JVM,
                           .jvm_id = record->jvm_id,
                           .pid = record->pid,
                           .time_ns = UNKNOWN,
                           .jvm = {.host = record->owner.host,
                                   .name = record->owner.name,
                                   .place = record->owner.place,
                                   .ns_pid = UNKNOWN,
                                   .gc_workers = UNKNOWN,
                                   .sizes = unknown_sizes,
                                   .paused = not_paused}};
}
