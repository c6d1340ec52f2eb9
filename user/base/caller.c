#include "base/caller.h"

#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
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

/* A static binary that loaded this host's NSS modules would mix two C libraries, and may crash. */
static void keep_to_files_if_static(void)
{
    if (getauxval(AT_BASE))
        return;
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}

bool become_caller(const struct caller *caller)
{
    keep_to_files_if_static();
    const struct passwd *user = getpwuid(caller->uid);

    if (user) {
        setenv("HOME", user->pw_dir, true);
        setenv("USER", user->pw_name, true);
        setenv("LOGNAME", user->pw_name, true);
    }
    return !(user ? initgroups(user->pw_name, caller->gid) : setgroups(0, NULL)) &&
           !setresgid(caller->gid, caller->gid, caller->gid) &&
           !setresuid(caller->uid, caller->uid, caller->uid);
}
