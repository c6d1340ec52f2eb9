#include "discover/cgroup.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "discover/cgroup_view.h"
#include "jvm/process.h"
#include "model/place.h"

#define LISTING_BYTES 16384
#define DIGITS "0123456789"
#define UID_DIGITS 32
#define UUID_CHARS 36

static size_t length_without_scope(const char *name)
{
    return strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);
}

/* ID, docker-ID.scope, crio-ID or SLICE:cri-containerd:ID; conmon only watches a container. */
static const char *engine_id_in(const char *name, struct arena *arena)
{
    size_t length = length_without_scope(name);

    if (length < CONTAINER_ID_DIGITS || strstr(name, "conmon-"))
        return NULL;
    const char *id = name + length - CONTAINER_ID_DIGITS;

    if (strspn(id, HEX_DIGITS) != CONTAINER_ID_DIGITS || (id > name && !strchr("-:", id[-1])))
        return NULL;
    return arena_text(arena, id, CONTAINER_ID_DIGITS);
}

static const char *pod_in(const char *name, struct arena *arena)
{
    const char *start = starts_with(name, "pod") ? name : strstr(name, "-pod");

    if (!start)
        return NULL;
    start = strchr(start, 'd') + 1;
    size_t length = strspn(start, HEX_DIGITS "-_");

    if (length != UUID_CHARS && (length != UID_DIGITS || strspn(start, HEX_DIGITS) != length))
        return NULL;
    char *uid = arena_text(arena, start, length);

    for (char *underscore = uid; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    return uid;
}

static const char *unit_in(const char *name, struct arena *arena)
{
    char *unit = arena_copy(arena, name), *out = unit;

    for (const char *at = unit; *at; at++) {
        bool hyphen = starts_with(at, "\\x2d");

        *out++ = (char)(hyphen ? '-' : *at);
        at += hyphen ? strlen("x2d") : 0;
    }
    *out = '\0';
    return unit;
}

static bool starts_with_uuid(const char *name)
{
    return strspn(name, HEX_DIGITS "-") >= UUID_CHARS && strspn(name, HEX_DIGITS) == 8;
}

/* Fargate's TASK-NUMBER. On EC2, ECS has Docker's ids. */
static bool is_ecs_container(const char *name)
{
    const char *number = name + strspn(name, HEX_DIGITS) + 1;

    return number == name + UID_DIGITS + 1 && number[-1] == '-' && *number &&
           !number[strspn(number, DIGITS)];
}

/* container_e17_1410901177871_0001_01_000005 */
static bool is_yarn_container(const char *name)
{
    const char *rest = name + strlen("container_");

    return starts_with(name, "container_") && *rest && !rest[strspn(rest, DIGITS "e_")];
}

/* `name` lies in `path`. Nomad's groups are ALLOCATION.TASK, on cgroup v2 with .scope. */
static const char *container_in(const char *name, const char *parent, const char *path,
                                struct arena *arena)
{
    if (starts_with(name, "lxc.payload."))
        return arena_copy(arena, name + strlen("lxc.payload."));
    if (!strcmp(parent, "lxc") || is_yarn_container(name) ||
        (strstr(path, "/ecs/") && is_ecs_container(name)))
        return arena_copy(arena, name);
    if (strstr(path, "/nomad") && starts_with_uuid(name))
        return arena_text(arena, name, length_without_scope(name));
    return engine_id_in(name, arena);
}

/* The innermost of each kind counts. */
struct place place_of_cgroup(const char *path, struct arena *arena)
{
    char *names = must_copy(path), *rest;
    const char *parent = "";
    struct place found = {0};

    for (const char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        const char *container = container_in(name, parent, path, arena);

        found.pod_uid = or_else(pod_in(name, arena), found.pod_uid);
        if (container) {
            found.container_id = container;
            found.unit = NULL; /* that was the runtime's */
        } else if (ends_with(name, ".service")) {
            found.unit = unit_in(name, arena);
        }
        parent = name;
    }
    free(names);
    return found;
}

/* The cpu controller's hierarchy matters most, but only where it says anything. */
static int rank_line(const char *controllers, const char *path)
{
    bool cpu = !strcmp(controllers, "cpu") || starts_with(controllers, "cpu,") ||
               ends_with(controllers, ",cpu") || strstr(controllers, ",cpu,");
    int rank = 0;

    if (cpu)
        rank = 3;
    else if (!*controllers) /* cgroup v2 */
        rank = 2;
    else if (!strcmp(controllers, "name=systemd"))
        rank = 1;
    return rank && strcmp(path, "/") != 0 ? rank + 3 : rank;
}

const char *cgroup_describe(const char *listing, struct place *place, struct arena *arena)
{
    char *lines = must_copy(listing), *rest;
    const char *cgroup = NULL;
    int best = 0;

    *place = (struct place){0};
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *colon = controllers ? strchr(++controllers, ':') : NULL;

        if (!colon)
            continue;
        *colon = '\0';
        const char *path = cgroup_as_on_host(controllers, colon + 1, arena);
        int rank = rank_line(controllers, path);

        if (!rank)
            continue;
        if (rank > best)
            cgroup = arena_copy(arena, path);
        struct place found = place_of_cgroup(path, arena);
        const struct place *first = rank > best ? &found : place;
        const struct place *second = rank > best ? place : &found;

        place->container_id = or_else(first->container_id, second->container_id);
        place->pod_uid = or_else(first->pod_uid, second->pod_uid);
        place->unit = or_else(first->unit, second->unit);
        best = rank > best ? rank : best;
    }
    free(lines);
    return cgroup;
}

const char *cgroup_read(int directory, const char *path, struct place *place, struct arena *arena)
{
    char listing[LISTING_BYTES];
    bool was_read = read_small_file(directory, path, listing, sizeof(listing)) > 0;

    return cgroup_describe(was_read ? listing : "", place, arena);
}
