/*
 * Since Linux 6.17 a process's futex table is sized by its CPUs. On two, thousands of threads that
 * keep waking can spend all of both in walking its few chains.
 */
#include <sys/prctl.h>

#define FUTEX_HASH 78
#define SET_SLOTS 1

__attribute__((constructor)) static void enlarge(void)
{
    prctl(FUTEX_HASH, SET_SLOTS, 16384UL, 0UL, 0UL);
}
