#include "jvm/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/rooted.h"
#include "base/utf8.h"

#define STATUS_BYTES 16384 /* NSpid comes after the list of groups */
#define PARENT_FIELD 4
#define THREADS_FIELD 20
#define START_TIME_FIELD 22
#define SIZE_FIELD 23
#define MAX_ANCESTORS 64
#define MAX_MAPPINGS (1 << 20)
#define DELETED " (deleted)"

ssize_t read_small_file(int directory, const char *path, char *buffer, size_t size)
{
    int fd = open_at(directory, path, O_RDONLY);

    if (fd < 0)
        return -1;
    ssize_t length = read(fd, buffer, size - 1);

    close(fd);
    buffer[length < 0 ? 0 : length] = '\0';
    return length;
}

/* The last number on a line of a status file, and how many the line has. */
static long status_number(const char *status, const char *key, int *count)
{
    const char *at = strstr(status, key);
    long number = -1;

    *count = 0;
    for (at = at ? at + strlen(key) : ""; *at == '\t'; ++*count) {
        char *end;

        number = strtol(at + 1, &end, 10);
        at = end;
    }
    return number;
}

/* A numbered field of a stat file, or 0. The name before them may hold spaces and brackets. */
static uint64_t stat_field(int directory, const char *path, int wanted)
{
    char stat[1024];
    const char *at =
        read_small_file(directory, path, stat, sizeof(stat)) > 0 ? strrchr(stat, ')') : NULL;

    for (int field = 2; at && field < wanted; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t stat_field_of(pid_t pid, int wanted)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    return stat_field(AT_FDCWD, path, wanted);
}

uint64_t start_ticks_of(pid_t pid)
{
    return stat_field_of(pid, SIZE_FIELD) ? stat_field_of(pid, START_TIME_FIELD) : 0;
}

bool descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; i < MAX_ANCESTORS && pid && pid != ancestor; i++)
        pid = (pid_t)stat_field_of(pid, PARENT_FIELD);
    return pid == ancestor;
}

bool proc_is_ours(void)
{
    char status[STATUS_BYTES];
    int levels = 0;

    if (read_small_file(AT_FDCWD, "/proc/self/status", status, sizeof(status)) <= 0)
        return false;
    status_number(status, "\nNSpid:", &levels);
    return levels <= 1;
}

int process_thread_count(const struct process *process)
{
    return (int)stat_field(process->directory, "stat", THREADS_FIELD);
}

static bool open_directory(struct process *process, pid_t id, char *status, struct failure *failure)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d", id);
    *process = (struct process){.pid = id, .directory = open_at(AT_FDCWD, path, O_DIRECTORY)};
    if (process->directory >= 0 &&
        read_small_file(process->directory, "status", status, STATUS_BYTES) > 0)
        return true;
    int error = errno;

    process_close(process);
    if (error == ENOENT || error == ESRCH)
        return fail(failure, REFUSED_ERROR, "no process has PID %d; `gcbpf list` shows the JVMs",
                    id);
    if (error == EMFILE)
        return fail_for_descriptors(failure, "reading a JVM");
    return fail(failure, refusal_for(error), "cannot read %s: %s", path, strerror(error));
}

bool process_open(struct process *process, pid_t id, struct failure *failure)
{
    char status[STATUS_BYTES];
    int levels;

    if (!open_directory(process, id, status, failure))
        return false;
    pid_t pid = (pid_t)status_number(status, "\nTgid:", &levels);

    if (pid != id) {
        process_close(process);
        if (!open_directory(process, pid, status, failure))
            return false;
    }
    process->ns_pid = (pid_t)status_number(status, "\nNSpid:", &levels);
    process->ns_pid = levels ? process->ns_pid : pid;
    process->in_our_pid_namespace = levels <= 1;
    process->start_ticks = stat_field(process->directory, "stat", START_TIME_FIELD);
    process_thread_comm(process, pid, process->comm);
    return true;
}

void process_close(struct process *process)
{
    if (process->directory >= 0)
        close(process->directory);
    process->directory = -1;
}

bool process_is_alive(const struct process *process)
{
    char status[STATUS_BYTES];

    /* A process that has begun to exit has let go of its memory, and shows no size. */
    return read_small_file(process->directory, "status", status, sizeof(status)) > 0 &&
           (strstr(status, "\nVmSize:") || strstr(status, "\nKthread:\t1"));
}

bool process_is_stopped(const struct process *process)
{
    char status[STATUS_BYTES];

    return read_small_file(process->directory, "status", status, sizeof(status)) > 0 &&
           strcasestr(status, "\nState:\tT");
}

int64_t process_age_ns(const struct process *process)
{
    return clock_ns(CLOCK_BOOTTIME) -
           scaled((int64_t)process->start_ticks, SECOND, sysconf(_SC_CLK_TCK));
}

static bool parse_mapping(char *line, bool only_code, struct jvm_mapping *mapping)
{
    char *at, *path = strchr(line, '/');

    mapping->start = strtoull(line, &at, 16);
    mapping->end = strtoull(at + 1, &at, 16);
    if (strlen(at) < 6 || (only_code && at[3] != 'x'))
        return false;
    mapping->offset = strtoull(at + 5, &at, 16);
    at = strchr(at + 1, ' ');
    mapping->inode = at ? strtoull(at, NULL, 10) : 0;
    mapping->path = must_copy(path);
    return true;
}

static FILE *open_maps(const struct process *process)
{
    int fd = open_at(process->directory, "maps", O_RDONLY);

    return fd < 0 ? NULL : fdopen(fd, "r");
}

void process_each_mapping(const struct process *process, bool only_code,
                          void (*visit)(const struct jvm_mapping *mapping, void *context),
                          void *context)
{
    FILE *maps = open_maps(process);
    struct jvm_mapping mapping;
    char *line = NULL;
    size_t size = 0;

    if (!maps)
        return;
    for (int i = 0; i < MAX_MAPPINGS && getline(&line, &size, maps) > 0; i++) {
        line[strcspn(line, "\n")] = '\0';
        if (strchr(line, '/') && parse_mapping(line, only_code, &mapping)) {
            visit(&mapping, context);
            free(mapping.path);
        }
    }
    free(line);
    fclose(maps);
}

enum mapping_search process_find_jvm(const struct process *process, struct jvm_mapping *mapping)
{
    FILE *maps = open_maps(process);
    enum mapping_search found = MAPS_NO_JVM;
    char *line = NULL;
    size_t size = 0;

    *mapping = (struct jvm_mapping){0};
    if (!maps)
        return MAPS_UNREADABLE;
    for (int i = 0; i < MAX_MAPPINGS && found != MAPS_OPENJ9 && getline(&line, &size, maps) > 0;
         i++) {
        char *name = strrchr(line, '/');

        if (starts_with(name, "/libj9vm"))
            found = MAPS_OPENJ9;
        if (found != MAPS_NO_JVM ||
            !(same_text(name, "/libjvm.so\n") || same_text(name, "/libjvm.so" DELETED "\n")))
            continue;
        name[strlen("/libjvm.so")] = '\0';
        if (parse_mapping(line, true, mapping))
            found = MAPS_HOTSPOT;
    }
    free(line);
    fclose(maps);
    return found;
}

int reopen(int fd, int flags)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    /* O_NONBLOCK: a lease on the file must not hold gcbpf up. */
    return open_at(AT_FDCWD, path, flags | O_NONBLOCK);
}

int reopen_regular(int handle)
{
    struct stat status;
    int fd = -1, error = EINVAL;

    if (handle < 0)
        return -1;
    if (!fstat(handle, &status) && S_ISREG(status.st_mode)) {
        fd = reopen(handle, O_RDONLY);
        error = errno;
    }
    close(handle);
    errno = error;
    return fd;
}

int process_open_path(const struct process *process, const char *path)
{
    int root = open_at(process->directory, "root", O_PATH | O_DIRECTORY);

    if (root < 0)
        return -1;
    int handle = open_in_root(root, path);

    close(root);
    return reopen_regular(handle);
}

int process_open_mapping(const struct process *process, const struct jvm_mapping *mapping)
{
    struct stat status;
    char path[64];

    snprintf(path, sizeof(path), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int fd = reopen_regular(open_at(process->directory, path, O_PATH));
    int error = errno;

    if (fd >= 0 || error == EINVAL)
        return fd;
    /* map_files needs a capability of its own. The path will do if it still is the same file. */
    fd = process_open_path(process, mapping->path);
    if (fd >= 0 && !fstat(fd, &status) && status.st_ino == mapping->inode)
        return fd;
    if (fd >= 0)
        close(fd);
    errno = error;
    return -1;
}

static void each_number(int fd, bool (*visit)(pid_t, void *), void *context)
{
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    const struct dirent *entry;

    if (!directory)
        return;
    while ((entry = readdir(directory))) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        if (id > 0 && !visit(id, context))
            break;
    }
    closedir(directory);
}

void process_each_thread(const struct process *process, bool (*visit)(pid_t tid, void *context),
                         void *context)
{
    each_number(open_at(process->directory, "task", O_DIRECTORY), visit, context);
}

static bool add_pid(pid_t pid, void *list)
{
    *APPEND(*(pid_list *)list) = pid;
    return true;
}

pid_list list_processes(void)
{
    pid_list pids = {0};

    each_number(open_at(AT_FDCWD, "/proc", O_DIRECTORY), add_pid, &pids);
    return pids;
}

size_t process_thread_file(const struct process *process, pid_t tid, const char *name, char *buffer,
                           size_t size)
{
    char path[48];

    snprintf(path, sizeof(path), "task/%d/%s", tid, name);
    return (size_t)most(read_small_file(process->directory, path, buffer, size), 0);
}

bool process_thread_comm(const struct process *process, pid_t tid, char comm[COMM_SIZE])
{
    char line[COMM_SIZE + 1];
    size_t length = process_thread_file(process, tid, "comm", line, sizeof(line));

    memset(comm, 0, COMM_SIZE);
    if (length)
        memcpy(comm, line, length - 1);
    return length;
}

pid_t process_thread_ns_tid(const struct process *process, pid_t tid)
{
    char status[STATUS_BYTES];
    int levels;

    if (process->in_our_pid_namespace)
        return tid;
    if (!process_thread_file(process, tid, "status", status, sizeof(status)))
        return -1;
    return (pid_t)status_number(status, "\nNSpid:", &levels);
}
