/* The text of /proc/PID/cgroup. */
#include "discover/cgroup.h"
#include "discover/cgroup_view.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *listing = strndup((const char *)data, size);
    struct arena arena = {0};
    struct place place;

    require_text(cgroup_describe(listing, &place, &arena));
    require_text(place.unit);
    require_text(place.pod_uid);
    require_text(place.container_id);
    require_text(cgroup_rebase("/a/b", listing, &arena));
    arena_free(&arena);
    free(listing);
    return 0;
}
