#include "discover/selection.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "model/place.h"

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

bool is_in_container(const struct selection *selection, const struct place *place)
{
    return !selection->container || place_is_called(place, selection->container);
}

bool is_selected(const struct selection *selection, const struct jvm_info *jvm)
{
    const char *name = or_else(jvm->name, "");

    return (!selection->name || strstr(name, selection->name) ||
            !fnmatch(selection->name, name, 0)) &&
           (!selection->cgroup || is_within(jvm->cgroup, selection->cgroup)) &&
           is_in_container(selection, &jvm->place);
}
