#include "util/caller.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static bool id_from(const char *variable, unsigned *id)
{
    const char *text = getenv(variable);
    char *end;

    if (!text || !*text)
        return false;
    unsigned long number = strtoul(text, &end, 10);

    *id = (unsigned)number;
    return !*end && number < UINT32_MAX;
}

bool sudo_caller(struct caller *caller)
{
    return geteuid() == 0 && id_from("SUDO_UID", &caller->uid) &&
           id_from("SUDO_GID", &caller->gid) && caller->uid != 0;
}
