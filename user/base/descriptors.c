#include "base/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOMENTARY_FILES 5 /* the most that one look at a JVM has open */
#define SUGGESTED_LIMIT 4096

static atomic_int budget = INT_MAX, claimed;
static _Thread_local bool ran_out;

static int limit(void)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur < INT_MAX / 2 ? (int)files.rlim_cur : INT_MAX / 2;
}

void descriptors_plug_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

void descriptors_raise_limit(void)
{
    struct rlimit files;

    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int descriptors_unused(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int unused = limit() + 1; /* the listing has its own among them */

    if (!directory)
        return errno == EMFILE ? 0 : unused;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unused -= *entry->d_name != '.';
    closedir(directory);
    return unused;
}

void descriptors_take_stock(void)
{
    budget = descriptors_unused() + claimed - MOMENTARY_FILES;
}

bool descriptors_claim(int count)
{
    if (atomic_fetch_add(&claimed, count) + count <= budget)
        return true;
    claimed -= count;
    return false;
}

void descriptors_release(int count)
{
    claimed -= count;
}

bool fail_for_descriptors(struct failure *failure, const char *what)
{
    return fail(failure, REFUSED_LIMIT,
                "gcbpf may have only %d files open, too few for %s; raise the hard limit with "
                "`ulimit -n %d`, or with LimitNOFILE= in its unit",
                limit(), what, limit() < SUGGESTED_LIMIT / 2 ? SUGGESTED_LIMIT : 2 * limit());
}

int open_at(int directory, const char *path, int flags)
{
    int fd = openat(directory, path, flags | O_CLOEXEC);

    ran_out |= fd < 0 && (errno == EMFILE || errno == ENFILE);
    return fd;
}

bool ran_out_of_descriptors(void)
{
    bool did = ran_out;

    ran_out = false;
    return did;
}
