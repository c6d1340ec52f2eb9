#include "discover/locator.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/rooted.h"
#include "base/utf8.h"
#include "discover/cgroup.h"
#include "discover/engines.h"
#include "discover/kubelet.h"
#include "model/place.h"

#define MAX_KNOWN 1024
#define SOONEST_LOOK_NS (200 * MS)
#define SLOWEST_LOOK_NS (60 * SECOND)
#define OVERDUE_NS (30 * SECOND)

/* In a container, the host's files are behind the first process. */
static const char *const roots[] = {"/", "/proc/1/root"};

/* What the latest look at a pod or container has found. A name is empty if it is not known. */
struct known {
    char key[2 * CONTAINER_ID_DIGITS];
    char namespace[NAME_MAX + 1], pod[NAME_MAX + 1], container[NAME_MAX + 1];
    int64_t seen_ns, due_ns;
    UT_hash_handle hh;
};

static const char *kubelet_logs = DEFAULT_KUBELET_LOGS;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held while a file is read */
static struct known *all_known;
static bool reported_nameless_pod;

static bool is_directory_in_a_root(const char *path)
{
    bool is_there = false;

    for (size_t i = 0; !is_there && i < COUNT_OF(roots); i++) {
        int root = open_at(AT_FDCWD, roots[i], O_PATH);

        if (root < 0)
            continue;
        int handle = open_in_root(root, path);
        struct stat status;

        is_there = handle >= 0 && !fstat(handle, &status) && S_ISDIR(status.st_mode);
        if (handle >= 0)
            close(handle);
        close(root);
    }
    return is_there;
}

bool use_kubelet_logs(const char *directory)
{
    static char absolute[PATH_MAX];
    struct arena arena = {0};

    kubelet_logs = *directory == '/' ? directory : realpath(directory, absolute);
    if (!kubelet_logs || !is_directory_in_a_root(kubelet_logs))
        return false;
    if (!is_directory_in_a_root(arena_printf(&arena, "%s/pods", kubelet_logs)) &&
        !is_directory_in_a_root(arena_printf(&arena, "%s/containers", kubelet_logs)))
        complain("--kubelet-logs: %s has neither pods/ nor containers/, so it names no pod yet",
                 kubelet_logs);
    arena_free(&arena);
    return true;
}

static void look_up(struct place *place, const char *cgroup, struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(roots) && place_lacks_names(place); i++) {
        int root = open_at(AT_FDCWD, roots[i], O_PATH);

        if (root < 0)
            continue;
        kubelet_name(root, kubelet_logs, place, arena);
        /* Under the kubelet, an engine's name for it is a made-up one. */
        if (!place->pod_uid && place_lacks_names(place))
            place->names.container_name = engine_name(root, place->container_id, cgroup, arena);
        close(root);
    }
}

/* Called locked. The one that was first seen longest ago makes room. */
static struct known *known_as(const char *key, int64_t now_ns)
{
    struct known *known;

    HASH_FIND_STR(all_known, key, known);
    if (known)
        return known;
    if (HASH_COUNT(all_known) == MAX_KNOWN) {
        known = all_known;
        HASH_DEL(all_known, known);
        free(known);
    }
    known = must_alloc(sizeof(*known));
    known->seen_ns = now_ns;
    snprintf(known->key, sizeof(known->key), "%s", key);
    HASH_ADD_STR(all_known, key, known); /* NOLINT(*.Malloc): uthash moves the head on */
    return known;
}

static void remember(char name[NAME_MAX + 1], const char *found)
{
    if (found)
        snprintf(name, NAME_MAX + 1, "%s", found);
}

/* Called locked. A missing name is looked for again, the sooner the newer its container is. */
static void note_look(struct known *known, const struct place *found, int64_t now_ns)
{
    int64_t age_ns = now_ns - known->seen_ns;

    remember(known->namespace, found->names.k8s_namespace);
    remember(known->pod, found->names.k8s_pod);
    remember(known->container, found->names.container_name);
    known->due_ns = now_ns + (place_lacks_names(found)
                                  ? most(least(age_ns / 8, SLOWEST_LOOK_NS), SOONEST_LOOK_NS)
                                  : SLOWEST_LOOK_NS);
    if (!found->pod_uid || *known->pod || age_ns < OVERDUE_NS || reported_nameless_pod)
        return;
    complain("pod %s has no name in %s/pods; give the kubelet's log directory with --kubelet-logs",
             found->pod_uid, kubelet_logs);
    reported_nameless_pod = true;
}

static const char *if_known(const char *name)
{
    return *name ? name : NULL;
}

static bool add_names(struct place *place, const char *cgroup, bool may_look, struct arena *arena)
{
    struct place found = {.container_id =
                              is_engine_id(place->container_id) ? place->container_id : NULL,
                          .pod_uid = place->pod_uid};
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct arena scratch = {0};
    char key[sizeof(all_known->key)];

    if (!place_lacks_names(place))
        return false;
    snprintf(key, sizeof(key), "%s/%s", or_else(found.pod_uid, ""),
             or_else(found.container_id, ""));
    pthread_mutex_lock(&lock);
    struct known *known = known_as(key, now_ns);

    if (may_look && now_ns >= known->due_ns) {
        pthread_mutex_unlock(&lock);
        look_up(&found, cgroup, &scratch);
        pthread_mutex_lock(&lock);
        known = known_as(key, now_ns);
        note_look(known, &found, clock_ns(CLOCK_MONOTONIC));
    }
    struct names names = {if_known(known->namespace), if_known(known->pod),
                          if_known(known->container)};
    bool has_more = names_add(&place->names, &names, arena);

    pthread_mutex_unlock(&lock);
    arena_free(&scratch);
    return has_more;
}

bool name_place(struct place *place, const char *cgroup, struct arena *arena)
{
    return add_names(place, cgroup, true, arena);
}

/* Is it the pod's or container's own group, and not one that its processes have made inside? */
static bool is_own_group(const char *cgroup, const struct place *place, struct arena *arena)
{
    char *above = arena_copy(arena, cgroup), *slash;

    if (ends_with(above, ".scope/container")) /* as crun makes it */
        *strrchr(above, '/') = '\0';
    if ((slash = strrchr(above, '/')))
        *slash = '\0';
    struct place outer = place_of_cgroup(above, arena);

    return !same_text(outer.container_id, place->container_id) ||
           !same_text(outer.pod_uid, place->pod_uid);
}

static void name_culprit(struct culprit *culprit, struct arena *arena)
{
    struct place place = place_of_cgroup(culprit->cgroup, arena);
    bool is_rival = culprit->comm; /* else the group itself is to blame, with its limit */

    /* A rival's home may hang, and this JVM's trace must not depend on it. */
    if (place_lacks_names(&place) && (is_rival || is_own_group(culprit->cgroup, &place, arena)))
        add_names(&place, culprit->cgroup, !is_users_cgroup(culprit->cgroup), arena);
    culprit->names = place.names;
}

static const char *cgroup_of_pid(pid_t pid, struct arena *arena)
{
    return cgroup_read(AT_FDCWD, arena_printf(arena, "/proc/%d/cgroup", pid), &(struct place){0},
                       arena);
}

struct names own_pod(struct arena *arena)
{
    struct place place;
    const char *cgroup = cgroup_read(AT_FDCWD, "/proc/self/cgroup", &place, arena);

    place.container_id = NULL;
    name_place(&place, cgroup, arena);
    return place.names;
}

const struct locator host_locator = {cgroup_of_pid, name_place, name_culprit};
