#include "capture/pressure.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/log.h"

static bool is_group(int directory, uint64_t id)
{
    struct statfs filesystem;
    struct stat status;

    return !fstatfs(directory, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC &&
           !fstat(directory, &status) && status.st_ino == id;
}

/*
 * In a container, our own mount has only part of the tree, and the host's is under /proc/1/root. So
 * each suffix of the path is tried in each mount, and the cgroup's id identifies the right one.
 */
static int open_group(const char *path, uint64_t id, struct arena *arena)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified",
                                         "/proc/1/root/sys/fs/cgroup",
                                         "/proc/1/root/sys/fs/cgroup/unified"};

    path = arena_printf(arena, "%s/", path);
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
            int directory = open_at(AT_FDCWD, arena_printf(arena, "%s%s", mounts[i], end),
                                    O_PATH | O_DIRECTORY);

            if (directory >= 0 && is_group(directory, id))
                return directory;
            if (directory >= 0)
                close(directory);
        }
    }
    return -1;
}

void gauges_move(struct gauges *gauges, const struct holdup_event *home, int64_t now_ns)
{
    static const char *const names[PRESSURE_FILES] = {"cpu.pressure", "memory.pressure"};
    struct arena arena = {0};

    if (home->cgroup_id == gauges->cgroup_id)
        return;
    gauges_close(gauges);
    gauges->cgroup_id = home->cgroup_id;
    const char *path = path_of(&home->cgroup, &arena);
    int directory = home->cgroup_id ? open_group(path, home->cgroup_id, &arena) : -1;

    gauges->are_open = directory >= 0 && !faccessat(directory, names[1], F_OK, 0) &&
                       descriptors_claim(PRESSURE_FILES);
    for (size_t i = 0; gauges->are_open && i < PRESSURE_FILES; i++) {
        gauges->files[i] = open_at(directory, names[i], O_RDONLY);
        gauges->totals_ns[i] = UNKNOWN;
    }
    debug("%s the pressure in %s", gauges->are_open ? "reading" : "cannot read", path);
    if (directory >= 0)
        close(directory);
    arena_free(&arena);
    gauges_read(gauges, now_ns);
}

/* For how long all tasks that had work were kept from it. Before Linux 5.13 the CPU has none. */
static int64_t full_ns(int file)
{
    char text[256] = "";
    const char *line = pread(file, text, sizeof(text) - 1, 0) > 0 ? strstr(text, "full") : NULL;
    const char *total = line ? strstr(line, "total=") : NULL;

    return total ? strtoll(total + strlen("total="), NULL, 10) * US : UNKNOWN;
}

struct pressure gauges_read(struct gauges *gauges, int64_t now_ns)
{
    int64_t from_ns = gauges->read_ns, grown_ns[PRESSURE_FILES] = {0};

    for (size_t i = 0; gauges->are_open && i < PRESSURE_FILES; i++) {
        int64_t total_ns = full_ns(gauges->files[i]);

        if (total_ns != UNKNOWN && gauges->totals_ns[i] != UNKNOWN)
            grown_ns[i] = total_ns - gauges->totals_ns[i];
        gauges->totals_ns[i] = total_ns;
    }
    gauges->read_ns = now_ns;
    return (struct pressure){from_ns, now_ns, grown_ns[0], grown_ns[1]};
}

void gauges_close(struct gauges *gauges)
{
    if (!gauges->are_open)
        return;
    for (size_t i = 0; i < PRESSURE_FILES; i++)
        if (gauges->files[i] >= 0)
            close(gauges->files[i]);
    descriptors_release(PRESSURE_FILES);
    gauges->are_open = false;
}
