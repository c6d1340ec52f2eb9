/* The text of /proc/PID/cgroup. */
#include "discover/cgroup.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *listing = strndup((const char *)data, size);
    struct jvm_info info = {0};
    struct arena arena = {0};

    cgroup_describe(listing, &info, &arena);
    require_text(info.cgroup);
    require_text(info.unit);
    require_text(info.pod_uid);
    require_text(info.container_id);
    arena_free(&arena);
    free(listing);
    return 0;
}
