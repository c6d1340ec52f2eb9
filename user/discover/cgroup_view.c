/*
 * The first process's mounts are the host's. Each one's root, as we see it, tells how deep our
 * namespace lies; and of the groups that deep, one lists our PID.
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

/* "" if the namespace starts at the mount, and NULL if it is not found. */
static const char *find_root(const char *mount_point, const char *mount_root, const char *own_path)
{
    const char *top = arena_printf(&view.arena, "/proc/1/root%s", mount_point), *stars = "";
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

static const char *root_in_hierarchy(const char *controllers, const char *own_path)
{
    FILE *mounts = fopen("/proc/1/mountinfo", "re");
    char *line = NULL, mount_root[256], mount_point[256], type[16], options[256];
    const char *root = NULL, *tail;
    size_t size = 0;

    while (mounts && !root && getline(&line, &size, mounts) > 0) {
        if (sscanf(line, "%*s %*s %*s %255s %255s", mount_root, mount_point) != 2 ||
            !(tail = strstr(line, " - ")) || sscanf(tail, " - %15s %*s %255s", type, options) != 2)
            continue;
        if (is_mount_of(controllers, type, options))
            root = find_root(mount_point, mount_root, own_path);
    }
    free(line);
    if (mounts)
        fclose(mounts);
    return root;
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
        const char *root = id && path ? root_in_hierarchy(controllers, path) : NULL;

        if (root)
            *APPEND(view.hierarchies) =
                (struct hierarchy){arena_copy(&view.arena, controllers), root};
    }
    view.is_lost = !view.hierarchies.count;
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
