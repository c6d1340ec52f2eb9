#include "kernel/faults.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define ROUNDS 5
#define PAGES 32 /* in each; together too few for a huge page */

int64_t measure_fault_ns(void)
{
    size_t page_bytes = (size_t)getpagesize(), bytes = page_bytes * ROUNDS * PAGES;
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile char *page = start;
    int64_t fastest_ns = INT64_MAX;

    if (start == MAP_FAILED)
        return 0;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t from_ns = clock_ns(CLOCK_MONOTONIC);

        for (int i = 0; i < PAGES; i++, page += page_bytes)
            *page = 1;
        fastest_ns = least(fastest_ns, clock_ns(CLOCK_MONOTONIC) - from_ns);
    }
    munmap(start, bytes);
    return fastest_ns / PAGES;
}
