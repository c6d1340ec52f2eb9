#include "discover/selection.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

bool may_be_jvm(pid_t pid)
{
    struct process process;
    struct jvm_mapping mapping = {0};
    struct failure failure;

    if (!process_open(&process, pid, &failure))
        return false;
    /* Its mappings may be hidden, or hang, and then it is to be reported. */
    enum mapping_search found =
        same_text(process.comm, "java") ? MAPS_HOTSPOT : process_find_jvm(&process, &mapping);

    free(mapping.path);
    process_close(&process);
    return found == MAPS_HOTSPOT || found == MAPS_OPENJ9;
}

bool is_own_jvm(const struct jvm *jvm)
{
    return process_thread_count(&jvm->process) > 1 && process_is_alive(&jvm->process);
}

static bool is_within(const char *cgroup, const char *ancestor)
{
    if (!cgroup)
        return false;
    cgroup += strspn(cgroup, "/");
    ancestor += strspn(ancestor, "/");
    size_t length = strlen(ancestor);

    while (length && ancestor[length - 1] == '/')
        length--;
    return !length || (!strncmp(cgroup, ancestor, length) && strchr("/", cgroup[length]));
}

static bool matches(const char *pattern, const char *name)
{
    return name && !fnmatch(pattern, name, 0);
}

/* A name alone, NAMESPACE/POD, or NAMESPACE/POD/CONTAINER. */
static bool has_name(const struct names *names, const char *pattern)
{
    const char *slash = strchr(pattern, '/');
    bool has_container = slash && strchr(slash + 1, '/');
    char path[3 * (NAME_MAX + 1)];

    if (!slash)
        return matches(pattern, names->k8s_namespace) || matches(pattern, names->k8s_pod) ||
               matches(pattern, names->container_name);
    if (!names->k8s_pod || (has_container && !names->container_name))
        return false;
    snprintf(path, sizeof(path), "%s/%s%s%s", names->k8s_namespace, names->k8s_pod,
             has_container ? "/" : "", has_container ? names->container_name : "");
    return matches(pattern, path);
}

bool is_in_container(const struct selection *selection, const struct place *place)
{
    const char *wanted = selection->container;

    return !wanted || starts_with(place->container_id, wanted) ||
           starts_with(place->pod_uid, wanted) || has_name(&place->names, wanted);
}

bool is_selected(const struct selection *selection, const struct jvm_info *jvm)
{
    const char *name = or_else(jvm->name, "");

    return (!selection->name || strstr(name, selection->name) ||
            !fnmatch(selection->name, name, 0)) &&
           (!selection->cgroup || is_within(jvm->cgroup, selection->cgroup)) &&
           is_in_container(selection, &jvm->place);
}
