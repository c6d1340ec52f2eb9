/*
 * A mount of the host's tree, ours or the first process's, shows us its root as /../..: so it tells
 * how deep our namespace lies. Of the groups that deep, one lists our PID.
 */
#include "discover/cgroup_view.h"

#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utf8.h"

#define HOST_NAMESPACE_INODE 0xeffffffbU /* PROC_CGROUP_INIT_INO */
#define UP "/.."

struct hierarchy {
    const char *controllers, *root;
};

static struct {
    pthread_once_t once;
    GROWING(struct hierarchy) hierarchies;
    struct arena arena;
    bool is_lost;
} view = {.once = PTHREAD_ONCE_INIT};

static bool goes_up(const char *path)
{
    return starts_with(path, UP) && strchr("/", path[strlen(UP)]);
}

const char *cgroup_rebase(const char *root, const char *path, struct arena *arena)
{
    size_t length = strlen(root);

    for (; goes_up(path) && length; path += strlen(UP))
        while (length && root[--length] != '/')
            ;
    if (length && same_text(path, "/"))
        path = "";
    return length || *path ? arena_printf(arena, "%.*s%s", (int)length, root, path) : "/";
}

static bool lists_us(const char *procs_path)
{
    FILE *procs = fopen(procs_path, "re");
    char line[32];
    bool found = false;

    while (procs && !found && fgets(line, sizeof(line), procs))
        found = strtol(line, NULL, 10) == getpid();
    if (procs)
        fclose(procs);
    return found;
}

/* NULL if it is not found. */
static const char *find_root(const char *top, const char *mount_root, const char *own_path)
{
    const char *stars = "";
    const char *tail = arena_printf(&view.arena, "%s/cgroup.procs", own_path[1] ? own_path : "");
    const char *root = NULL;
    glob_t found;

    for (; goes_up(mount_root); mount_root += strlen(UP))
        stars = arena_printf(&view.arena, "%s/*", stars);
    if (glob(arena_printf(&view.arena, "%s%s%s", top, stars, tail), GLOB_NOESCAPE | GLOB_NOSORT,
             NULL, &found))
        return NULL;
    for (char **path = found.gl_pathv; !root && *path; path++)
        if (lists_us(*path))
            root = arena_text(&view.arena, *path + strlen(top),
                              strlen(*path) - strlen(top) - strlen(tail));
    globfree(&found);
    return root;
}

static bool is_mount_of(const char *controllers, const char *type, const char *options)
{
    if (!*controllers)
        return same_text(type, "cgroup2");
    return same_text(type, "cgroup") && strstr(arena_printf(&view.arena, ",%s,", options),
                                               arena_printf(&view.arena, ",%s,", controllers));
}

/* Adds the hierarchy if a mount of that process shows our root. Returns whether one reaches above
 * it. */
static bool add_hierarchy(const char *process, const char *controllers, const char *own_path)
{
    FILE *mounts = fopen(arena_printf(&view.arena, "%s/mountinfo", process), "re");
    char *line = NULL, mount_root[256], mount_point[256], type[16], options[256];
    const char *root = NULL, *tail;
    bool reaches_above = false;
    size_t size = 0;

    while (mounts && !root && getline(&line, &size, mounts) > 0) {
        if (sscanf(line, "%*s %*s %*s %255s %255s", mount_root, mount_point) != 2 ||
            !goes_up(mount_root) || !(tail = strstr(line, " - ")) ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
            !is_mount_of(controllers, type, options))
            continue;
        reaches_above = true;
        root = find_root(arena_printf(&view.arena, "%s/root%s", process, mount_point), mount_root,
                         own_path);
    }
    if (root)
        *APPEND(view.hierarchies) = (struct hierarchy){arena_copy(&view.arena, controllers), root};
    free(line);
    if (mounts)
        fclose(mounts);
    return reaches_above;
}

static void place_in_hierarchy(const char *controllers, const char *own_path)
{
    size_t before = view.hierarchies.count;
    bool is_below_top = add_hierarchy("/proc/self", controllers, own_path);

    if (view.hierarchies.count == before)
        is_below_top |= add_hierarchy("/proc/1", controllers, own_path);
    view.is_lost |= is_below_top && view.hierarchies.count == before;
}

static bool is_in_hosts_namespace(void)
{
    struct stat namespace;

    return stat("/proc/self/ns/cgroup", &namespace) || namespace.st_ino == HOST_NAMESPACE_INODE;
}

static void find_roots(void)
{
    FILE *listing = is_in_hosts_namespace() ? NULL : fopen("/proc/self/cgroup", "re");
    char *line = NULL;
    size_t size = 0;

    if (!listing)
        return;
    while (getline(&line, &size, listing) > 0) {
        char *rest = line;
        const char *id = strsep(&rest, ":"), *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");

        if (id && path)
            place_in_hierarchy(controllers, path);
    }
    free(line);
    fclose(listing);
}

const char *cgroup_as_on_host(const char *controllers, const char *path, struct arena *arena)
{
    pthread_once(&view.once, find_roots);
    LIST_EACH (hierarchy, view.hierarchies)
        if (same_text(hierarchy->controllers, controllers))
            return cgroup_rebase(hierarchy->root, path, arena);
    return path;
}

bool cgroup_paths_are_the_hosts(void)
{
    pthread_once(&view.once, find_roots);
    return !view.is_lost;
}
