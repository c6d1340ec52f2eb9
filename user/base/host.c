#include "base/host.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/utsname.h>

const char *host_name(struct arena *arena)
{
    const char *given = getenv("GCBPF_HOST");
    struct utsname host;

    uname(&host);
    return arena_text(arena, given && *given ? given : host.nodename, NAME_MAX);
}
