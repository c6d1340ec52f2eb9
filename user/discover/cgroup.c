#include "discover/cgroup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "jvm/process.h"

#define LISTING_BYTES 16384
#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_DIGITS 64
#define UID_DIGITS 32
#define UUID_CHARS 36

/* ID, docker-ID.scope, crio-ID or SLICE:cri-containerd:ID; conmon only watches a container. */
static const char *container_in(const char *name, struct arena *arena)
{
    size_t length = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);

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

/* The innermost of each kind counts. */
static void describe_path(char *path, struct jvm_info *found, struct arena *arena)
{
    const char *parent = "";
    char *rest;

    for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        const char *container = container_in(name, arena);

        if (starts_with(name, "lxc.payload."))
            container = arena_copy(arena, name + strlen("lxc.payload."));
        else if (!strcmp(parent, "lxc"))
            container = arena_copy(arena, name);
        found->pod_uid = or_else(pod_in(name, arena), found->pod_uid);
        if (container) {
            found->container_id = container;
            found->unit = NULL; /* that was the runtime's */
        } else if (ends_with(name, ".service")) {
            found->unit = unit_in(name, arena);
        }
        parent = name;
    }
}

/* The cpu controller's hierarchy matters most, but only where it says anything. */
static int rank_line(const char *controllers, const char *path)
{
    bool cpu = !strcmp(controllers, "cpu") || starts_with(controllers, "cpu,") ||
               ends_with(controllers, ",cpu") || strstr(controllers, ",cpu,");
    int rank = cpu ? 3 : !*controllers ? 2 : !strcmp(controllers, "name=systemd");

    return rank && strcmp(path, "/") != 0 ? rank + 3 : rank;
}

void cgroup_describe(const char *listing, struct jvm_info *info, struct arena *arena)
{
    char *lines = must_copy(listing), *rest;
    int best = 0;

    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        struct jvm_info found = {0};

        if (!path)
            continue;
        *path++ = '\0';
        int rank = rank_line(controllers, path);

        if (!rank)
            continue;
        if (rank > best)
            info->cgroup = arena_copy(arena, path);
        describe_path(path, &found, arena);
        const struct jvm_info *first = rank > best ? &found : info;
        const struct jvm_info *second = rank > best ? info : &found;

        info->container_id = or_else(first->container_id, second->container_id);
        info->pod_uid = or_else(first->pod_uid, second->pod_uid);
        info->unit = or_else(first->unit, second->unit);
        best = rank > best ? rank : best;
    }
    free(lines);
}

static void read_listing(int directory, const char *path, struct jvm_info *info,
                         struct arena *arena)
{
    char listing[LISTING_BYTES];

    if (read_small_file(directory, path, listing, sizeof(listing)) > 0)
        cgroup_describe(listing, info, arena);
}

void cgroup_read(int process_directory, struct jvm_info *info, struct arena *arena)
{
    info->container_id = info->pod_uid = info->unit = NULL;
    read_listing(process_directory, "cgroup", info, arena);
}

const char *cgroup_of_pid(pid_t pid, struct arena *arena)
{
    struct jvm_info info = {0};

    read_listing(AT_FDCWD, arena_printf(arena, "/proc/%d/cgroup", pid), &info, arena);
    return info.cgroup;
}
