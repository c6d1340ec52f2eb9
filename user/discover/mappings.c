#include "discover/mappings.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "kernel/kernel.h"

#define DATA_BYTES (64 << 10) /* per CPU: the mappings of some hundred execs */

struct notice {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, bytes, offset;
    char path[PATH_MAX + 8];
};

struct mappings {
    size_t mapped_bytes;
    uint32_t cpu_changes;
    bool has_gaps;
    int cpus;
    struct perf_event_mmap_page *rings[]; /* NULL for a CPU that is offline */
};

static struct perf_event_mmap_page *watch_cpu(int cpu, size_t mapped_bytes)
{
    struct perf_event_attr notices = {.type = PERF_TYPE_SOFTWARE,
                                      .size = sizeof(notices),
                                      .config = PERF_COUNT_SW_DUMMY,
                                      .mmap = 1};
    int fd = (int)syscall(SYS_perf_event_open, &notices, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return NULL;
    void *ring = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    close(fd); /* the mapping keeps the event alive */
    return ring == MAP_FAILED ? NULL : ring;
}

static void stop_watching(struct mappings *mappings)
{
    for (int cpu = 0; cpu < mappings->cpus; cpu++)
        if (mappings->rings[cpu])
            munmap(mappings->rings[cpu], mappings->mapped_bytes);
}

/* Returns whether it watches every CPU that is online. */
static bool start_watching(struct mappings *mappings)
{
    int watched = 0;

    for (int cpu = 0; cpu < mappings->cpus; cpu++)
        watched += (mappings->rings[cpu] = watch_cpu(cpu, mappings->mapped_bytes)) != NULL;
    return watched >= sysconf(_SC_NPROCESSORS_ONLN);
}

struct mappings *mappings_open(void)
{
    int cpus = kernel_possible_cpus();

    if (cpus <= 0)
        return NULL;
    struct mappings *mappings = must_alloc(sizeof(*mappings) + (size_t)cpus * sizeof(void *));

    mappings->mapped_bytes = (size_t)getpagesize() + DATA_BYTES;
    mappings->cpus = cpus;
    if (start_watching(mappings))
        return mappings;
    mappings_close(mappings);
    return NULL;
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t position, void *into,
                     size_t bytes)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t at = position % DATA_BYTES;
    size_t before_wrap = bytes < DATA_BYTES - at ? bytes : DATA_BYTES - at;

    memcpy(mempcpy(into, data + at, before_wrap), data, bytes - before_wrap);
}

static bool read_ring(struct perf_event_mmap_page *ring, void (*mapped)(void *, pid_t),
                      void *context)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    struct notice notice;
    /* The kernel reports a loss only with its next notice, which may come much later. */
    bool complete = head - ring->data_tail < DATA_BYTES - sizeof(notice);

    for (uint64_t at = ring->data_tail; at < head; at += notice.header.size) {
        copy_out(ring, at, &notice.header, sizeof(notice.header));
        complete &= notice.header.type != PERF_RECORD_LOST;
        if (notice.header.type != PERF_RECORD_MMAP || notice.header.size > sizeof(notice))
            continue;
        copy_out(ring, at, &notice, notice.header.size);
        /* A process outside our PID namespace has PID 0. */
        if (notice.pid && strstr(notice.path, "/libjvm.so"))
            mapped(context, (pid_t)notice.pid);
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return complete;
}

bool mappings_read(struct mappings *mappings, uint32_t cpu_changes,
                   void (*mapped)(void *context, pid_t pid), void *context)
{
    bool complete = true;

    for (int cpu = 0; cpu < mappings->cpus; cpu++)
        if (mappings->rings[cpu])
            complete &= read_ring(mappings->rings[cpu], mapped, context);
    if (cpu_changes == mappings->cpu_changes)
        return complete && !mappings->has_gaps;
    /* A CPU's events stay off once it has been offline, and nothing tells which are. */
    mappings->cpu_changes = cpu_changes;
    stop_watching(mappings);
    mappings->has_gaps = !start_watching(mappings);
    return false;
}

void mappings_close(struct mappings *mappings)
{
    if (mappings)
        stop_watching(mappings);
    free(mappings);
}
