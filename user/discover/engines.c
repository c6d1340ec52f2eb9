#include "discover/engines.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/rooted.h"
#include "base/utf8.h"
#include "jvm/process.h"

#define MAX_FILE_BYTES (2 << 20)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define USER_SLICE "/user.slice/user-"

bool is_users_cgroup(const char *cgroup)
{
    return starts_with(cgroup, USER_SLICE);
}

/*
 * The search for one string: the first under `key` in an outermost object that has `id`, if given,
 * as its "id". It streams, so that a container's environment is never held in memory.
 */
struct search {
    const char *key, *id;

    int depth;
    bool at_key, at_id, has_id;
    char value[PATH_MAX];
};

static bool is_text(const unsigned char *bytes, size_t length, const char *text)
{
    return text && strlen(text) == length && !memcmp(bytes, text, length);
}

static bool is_found(const struct search *search)
{
    return *search->value && (search->has_id || !search->id);
}

static int on_object(void *context)
{
    struct search *search = context;

    if (!search->depth++) {
        *search->value = '\0';
        search->has_id = false;
    }
    return true;
}

static int on_end(void *context)
{
    struct search *search = context;

    search->depth--;
    search->at_key = search->at_id = false;
    return true;
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct search *search = context;
    bool is_ours = search->depth == 1;

    search->at_key = is_ours && is_text(key, length, search->key);
    search->at_id = is_ours && is_text(key, length, "id");
    return true;
}

static int on_text(void *context, const unsigned char *text, size_t length)
{
    struct search *search = context;

    search->has_id |= search->at_id && is_text(text, length, search->id);
    if (search->at_key && !*search->value && length < sizeof(search->value))
        *(char *)mempcpy(search->value, text, length) = '\0';
    return !is_found(search);
}

/* Closes `fd`, which may be -1. */
static const char *find_string(int fd, const char *key, const char *id, struct arena *arena)
{
    static const yajl_callbacks callbacks = {.yajl_string = on_text,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end};
    struct search search = {.key = key, .id = id};
    unsigned char piece[16384];
    ssize_t length;

    if (fd < 0)
        return NULL;
    yajl_handle yajl = yajl_alloc(&callbacks, NULL, &search);

    for (ssize_t done = 0; done < MAX_FILE_BYTES && (length = read(fd, piece, sizeof(piece))) > 0;
         done += length)
        if (yajl_parse(yajl, piece, (size_t)length) != yajl_status_ok)
            break;
    yajl_free(yajl);
    close(fd);
    return is_found(&search) ? arena_copy(arena, search.value) : NULL;
}

/* Neither Docker nor Podman allows any other name. */
static const char *if_valid(const char *name)
{
    size_t length = name ? strspn(name, NAME_CHARACTERS) : 0;

    return length && length <= NAME_MAX && !name[length] ? name : NULL;
}

const char *name_in_docker_config(int fd, struct arena *arena)
{
    const char *name = find_string(fd, "Name", NULL, arena);

    return if_valid(starts_with(name, "/") ? name + 1 : name);
}

const char *name_in_podman_list(int fd, const char *container_id, struct arena *arena)
{
    return if_valid(find_string(fd, "names", container_id, arena));
}

/* Where an engine's files are looked for, and whose they are. */
struct engine {
    int root;
    uid_t uid;
    struct arena *arena;
};

/* A user's link must not have root read another's file. */
static int open_state(const struct engine *engine, const char *path)
{
    int handle = open_in_root(engine->root, path);
    struct stat file;

    if (handle >= 0 && engine->uid && (fstat(handle, &file) || file.st_uid != engine->uid)) {
        close(handle);
        return -1;
    }
    return reopen_regular(handle);
}

static const char *docker_name(const struct engine *engine, const char *data, const char *id)
{
    const char *path = arena_printf(engine->arena, "%s/containers/%s/config.v2.json", data, id);

    return name_in_docker_config(open_state(engine, path), engine->arena);
}

static const char *podman_name(const struct engine *engine, const char *data, const char *id)
{
    static const char *const drivers[] = {"overlay", "vfs", "btrfs", "zfs"};
    const char *name = NULL;

    /* Those started with --rm have a list of their own. */
    for (size_t i = 0; !name && i < 2 * COUNT_OF(drivers); i++) {
        const char *path =
            arena_printf(engine->arena, "%s/containers/storage/%s-containers/%scontainers.json",
                         data, drivers[i / 2], i % 2 ? "volatile-" : "");

        name = name_in_podman_list(open_state(engine, path), id, engine->arena);
    }
    return name;
}

/* From the file, since the C library would ask the name services of gcbpf's own root. */
static const char *home_of(int root, uid_t uid, struct arena *arena)
{
    int fd = reopen_regular(open_in_root(root, "/etc/passwd"));
    FILE *users = fd < 0 ? NULL : fdopen(fd, "r");
    struct passwd entry, *user;
    const char *home = NULL;
    char buffer[4096];

    while (users && !home && !fgetpwent_r(users, &entry, buffer, sizeof(buffer), &user))
        home = user->pw_uid == uid ? arena_copy(arena, user->pw_dir) : NULL;
    if (users)
        fclose(users);
    return home;
}

static const char *rootless_name(int root, const char *id, const char *cgroup, struct arena *arena)
{
    if (!is_users_cgroup(cgroup))
        return NULL;
    struct engine engine = {root, (uid_t)strtoul(cgroup + strlen(USER_SLICE), NULL, 10), arena};
    const char *home = home_of(root, engine.uid, arena);

    if (!home)
        return NULL;
    const char *name = podman_name(&engine, arena_printf(arena, "%s/.local/share", home), id);

    return name ? name
                : docker_name(&engine, arena_printf(arena, "%s/.local/share/docker", home), id);
}

const char *engine_name(int root, const char *container_id, const char *cgroup, struct arena *arena)
{
    const struct engine engine = {root, 0, arena};
    const char *dockers[] = {
        find_string(open_state(&engine, "/etc/docker/daemon.json"), "data-root", NULL, arena),
        "/var/lib/docker", "/var/snap/docker/common/var-lib-docker"};
    const char *name = NULL;

    for (size_t i = 0; !name && i < COUNT_OF(dockers); i++)
        name = dockers[i] ? docker_name(&engine, dockers[i], container_id) : NULL;
    if (!name)
        name = podman_name(&engine, "/var/lib", container_id);
    return name ? name : rootless_name(root, container_id, cgroup, arena);
}
