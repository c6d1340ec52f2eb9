/* The user behind sudo. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct caller {
    uid_t uid;
    gid_t gid;
};

/* False unless gcbpf runs as root on another user's behalf. */
bool sudo_caller(struct caller *caller);
/* Drops root permanently: ids, groups, HOME, USER and LOGNAME. False with errno set. */
bool become_caller(const struct caller *caller);
