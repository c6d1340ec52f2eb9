#include "model/syscalls.h"

#include <stddef.h>
#include <sys/syscall.h>

#define CALL(name, subject) [SYS_##name] = {#name, subject}

/* clang-format off */
static const struct {
    const char *name;
    enum syscall_subject subject;
} syscalls[MAX_SYSCALLS] = {
    CALL(write, ON_DESCRIPTOR), CALL(writev, ON_DESCRIPTOR), CALL(pwrite64, ON_DESCRIPTOR),
    CALL(read, ON_DESCRIPTOR), CALL(readv, ON_DESCRIPTOR), CALL(pread64, ON_DESCRIPTOR),
    CALL(fsync, ON_DESCRIPTOR), CALL(fdatasync, ON_DESCRIPTOR), CALL(ftruncate, ON_DESCRIPTOR),
    CALL(fallocate, ON_DESCRIPTOR), CALL(lseek, ON_DESCRIPTOR), CALL(fstat, ON_DESCRIPTOR),
    CALL(getdents64, ON_DESCRIPTOR), CALL(sendto, ON_DESCRIPTOR), CALL(sendmsg, ON_DESCRIPTOR),
    CALL(recvfrom, ON_DESCRIPTOR), CALL(recvmsg, ON_DESCRIPTOR),
    CALL(openat, ON_PATH_AT), CALL(unlinkat, ON_PATH_AT), CALL(renameat, ON_PATH_AT),
    CALL(renameat2, ON_PATH_AT), CALL(mkdirat, ON_PATH_AT), CALL(newfstatat, ON_PATH_AT),
    CALL(statx, ON_PATH_AT), CALL(faccessat, ON_PATH_AT), CALL(readlinkat, ON_PATH_AT),
    CALL(truncate, ON_PATH), CALL(statfs, ON_PATH),
#ifdef __x86_64__
    CALL(open, ON_PATH), CALL(unlink, ON_PATH), CALL(rename, ON_PATH), CALL(mkdir, ON_PATH),
    CALL(rmdir, ON_PATH), CALL(stat, ON_PATH), CALL(lstat, ON_PATH), CALL(access, ON_PATH),
    CALL(readlink, ON_PATH),
#endif
    CALL(msync, ON_MAPPING),
    /* By the time that close() waits, its descriptor is gone. */
    CALL(close, ON_NOTHING), CALL(sync, ON_NOTHING), CALL(mmap, ON_NOTHING),
    CALL(munmap, ON_NOTHING), CALL(mprotect, ON_NOTHING), CALL(madvise, ON_NOTHING),
    CALL(brk, ON_NOTHING), CALL(clone, ON_NOTHING), CALL(futex, ON_NOTHING),
    CALL(membarrier, ON_NOTHING),
};
/* clang-format on */

const char *syscall_name(int number)
{
    return (unsigned)number < MAX_SYSCALLS ? syscalls[number].name : NULL;
}

enum syscall_subject syscall_subject(int number)
{
    return (unsigned)number < MAX_SYSCALLS ? syscalls[number].subject : ON_NOTHING;
}

bool syscall_takes_path(int number)
{
    return IS_A_PATH(syscall_subject(number));
}
