#include "jvm/log_writers.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A JVM that is starting has yet to name them, and the oldest never do. */
#define MAX_SEARCHES 4
#define MAX_SEARCHED_THREADS 1024

struct search {
    const struct jvm *jvm;
    struct log_writers *writers;
    size_t drivers, threads;
};

/* The kernel lists the oldest first, and the collector is older than the VM thread. */
static bool consider(pid_t tid, void *context)
{
    struct search *search = context;
    struct thread_clues clues = {.tid = tid,
                                 .ns_tid = process_thread_ns_tid(&search->jvm->process, tid)};
    const struct thread_identity *identity = threads_identify(search->jvm->threads, clues);

    if (identity && identity->role == ROLE_VM)
        search->writers->vm_thread = tid;
    else if (identity && identity->drives && search->drivers < MAX_DRIVERS)
        search->writers->drivers[search->drivers++] = tid;
    return !search->writers->vm_thread && ++search->threads < MAX_SEARCHED_THREADS;
}

void find_log_writers(struct log_writers *writers, const struct jvm *jvm)
{
    if (writers->vm_thread || writers->searches == MAX_SEARCHES)
        return;
    writers->searches++;
    process_each_thread(&jvm->process, consider, &(struct search){jvm, writers, 0, 0});
}

struct blocked_write blocked_write_of(const struct process *process, pid_t tid)
{
    char call[64], *arguments;

    /* The call's number and arguments, or "running". */
    if (!tid || !process_thread_file(process, tid, "syscall", call, sizeof(call)) ||
        strtol(call, &arguments, 10) != SYS_write)
        return (struct blocked_write){0};
    return (struct blocked_write){tid, (int)strtol(arguments, NULL, 16)};
}

const char *file_of_write(const struct process *process, struct blocked_write write,
                          struct arena *arena)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(process->directory, arena_printf(arena, "fd/%d", write.descriptor),
                                path, sizeof(path));

    return length > 0 ? arena_text(arena, path, (size_t)length) : NULL;
}
