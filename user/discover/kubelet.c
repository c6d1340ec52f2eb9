#include "discover/kubelet.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/rooted.h"
#include "base/utf8.h"
#include "model/place.h"

#define MAX_ENTRIES 65536
#define FEWEST_ID_DIGITS 8 /* of an id that was cut */
#define SUFFIX ".log"
/* All that Kubernetes allows in a name, so it is safe in the commands that alerts suggest. */
#define NAME "%253[-.a-z0-9]"

typedef bool entry_reader(const char *entry, struct place *place, struct arena *arena);

/* NAMESPACE_POD_UID */
bool name_by_pod_directory(const char *entry, struct place *place, struct arena *arena)
{
    char namespace[NAME_MAX], pod[NAME_MAX];
    int end = 0;

    if (sscanf(entry, NAME "_" NAME "_%n", namespace, pod, &end) != 2 || !end ||
        !same_text(entry + end, place->pod_uid))
        return false;
    names_add(&place->names, &(struct names){namespace, pod, NULL}, arena);
    return true;
}

/* POD_NAMESPACE_CONTAINER-ID.log, cut before its suffix where it would be too long for a name. */
bool name_by_container_log(const char *entry, struct place *place, struct arena *arena)
{
    char namespace[NAME_MAX], pod[NAME_MAX], container[NAME_MAX];
    int end = 0;

    if (sscanf(entry, NAME "_" NAME "_" NAME "%n", pod, namespace, container, &end) != 3 ||
        entry[end] || !ends_with(container, SUFFIX))
        return false;
    container[strlen(container) - strlen(SUFFIX)] = '\0';
    char *hyphen = strrchr(container, '-');
    size_t fewest_digits = end == NAME_MAX ? FEWEST_ID_DIGITS : CONTAINER_ID_DIGITS;

    if (!hyphen || hyphen == container || strlen(hyphen + 1) < fewest_digits ||
        !starts_with(place->container_id, hyphen + 1))
        return false;
    *hyphen = '\0';
    names_add(&place->names, &(struct names){namespace, pod, container}, arena);
    return true;
}

static void search(int root, const char *path, entry_reader *take, struct place *place,
                   struct arena *arena)
{
    int handle = open_in_root(root, path);

    if (handle < 0)
        return;
    int fd = open_at(handle, ".", O_DIRECTORY);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    const struct dirent *entry;

    close(handle);
    if (!directory)
        return;
    for (int i = 0; i < MAX_ENTRIES && (entry = readdir(directory)); i++)
        if (take(entry->d_name, place, arena))
            break;
    closedir(directory);
}

void kubelet_name(int root, const char *logs, struct place *place, struct arena *arena)
{
    if (place->container_id)
        search(root, arena_printf(arena, "%s/containers", logs), name_by_container_log, place,
               arena);
    /* This is there before the container starts, and the link only afterwards. */
    if (place->pod_uid && !place->names.k8s_pod)
        search(root, arena_printf(arena, "%s/pods", logs), name_by_pod_directory, place, arena);
}
