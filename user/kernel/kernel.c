#include "kernel/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "gcbpf.skel.h"
#include "jvm/process.h"
#include "kernel/closer.h"
#include "kernel/uprobes.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define RING_BYTES (4 << 20)
#define MAX_PAUSED_THREADS 8192 /* active in all open pauses together */
#define STOP_DRAINING (-EAGAIN)

struct kernel {
    struct gcbpf *bpf;
    struct ring_buffer *ring;
    struct jvm_slot *slots;
    size_t slots_bytes;
    int max_jvms;
    bool multi_attach;
    int64_t clock_offset_ns;
    event_handler *handler;
    void *context;
};

static int __attribute__((format(printf, 2, 0)))
print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, arguments) : 0;
}

static int on_event(void *context, void *event, size_t bytes)
{
    struct kernel *kernel = context;

    return kernel->handler(kernel->context, event, bytes) ? 0 : STOP_DRAINING;
}

static void configure(struct kernel *kernel, const struct kernel_options *options, __u32 cpus)
{
    struct gcbpf *bpf = kernel->bpf;
    __u32 jvms = (__u32)options->max_jvms;

    bpf->rodata->cpu_count = cpus;
    bpf->rodata->ring_bytes = RING_BYTES;
    bpf->rodata->ring_share_bytes = jvms == 1 ? RING_BYTES : RING_BYTES / 2;
    bpf->rodata->keep_timeline = options->timeline;
    bpf_map__set_max_entries(bpf->maps.ring, RING_BYTES);
    bpf_map__set_max_entries(bpf->maps.slot_of_pid, jvms);
    bpf_map__set_max_entries(bpf->maps.slots, jvms);
    bpf_map__set_max_entries(bpf->maps.threads, MAX_PAUSED_THREADS);
    bpf_map__set_max_entries(bpf->maps.cpus, cpus);
    bpf_map__set_max_entries(bpf->maps.lanes, jvms * cpus);
    bpf_map__set_max_entries(bpf->maps.walks, 2 * jvms + cpus);
    bpf_map__set_max_entries(bpf->maps.held, options->holds_descendants ? MAX_HELD : 1);
    bpf_program__set_autoload(bpf->progs.on_rename, options->holds_descendants);
    kernel->multi_attach = uprobes_prepare(bpf->progs.on_probe);
}

static bool explain(struct failure *failure, const char *step, int error)
{
    if (error == EPERM && geteuid() != 0 &&
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_BPF, 0, 0) <= 0)
        return fail(failure, REFUSED_PERMISSION, "no privilege to %s; run gcbpf with sudo", step);
    if (error == EPERM)
        return fail(
            failure, REFUSED_PERMISSION,
            "no privilege to %s: that takes CAP_BPF and CAP_PERFMON, no kernel lockdown, and "
            "before Linux 5.11 enough `ulimit -l`",
            step);
    return fail(failure, refusal_for(error),
                "cannot %s: %s; gcbpf needs Linux 5.10 or later, and -v says more", step,
                strerror(error));
}

/* What cannot be asked from user space is asked by running a program. */
static bool survey(struct kernel *kernel, __u32 cpus, struct failure *failure)
{
    struct bpf_test_run_opts options = {.sz = sizeof(options)};
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);

    if (bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.introspect), &options))
        return explain(failure, "run a BPF program", errno);
    int64_t host_ns = (int64_t)kernel->bpf->bss->host.now_ns;

    /* In a time namespace our own monotonic clock is not the kernel's. */
    if (host_ns < before_ns || host_ns > clock_ns(CLOCK_MONOTONIC))
        kernel->clock_offset_ns = host_ns - before_ns;
    options.flags = BPF_F_TEST_RUN_ON_CPU;
    /* This fails for a CPU that is offline, which the scheduler hook makes up for later. */
    for (options.cpu = 0; options.cpu < cpus; options.cpu++)
        bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.find_run_queue), &options);
    return true;
}

static bool start(struct kernel *kernel, const struct kernel_options *options,
                  struct failure *failure)
{
    int cpus = libbpf_num_possible_cpus();

    if (access(KERNEL_BTF, R_OK))
        return fail(failure, REFUSED_ERROR,
                    "this kernel has no BTF (" KERNEL_BTF
                    "); use one built with CONFIG_DEBUG_INFO_BTF=y");
    if (!proc_is_ours())
        return fail(failure, REFUSED_ERROR,
                    "/proc belongs to another PID namespace; mount gcbpf's own there");
    kernel->bpf = cpus > 0 ? gcbpf__open() : NULL;
    if (!kernel->bpf)
        return explain(failure, "open the BPF object", errno);
    configure(kernel, options, (__u32)cpus);
    if (gcbpf__load(kernel->bpf))
        return explain(failure, "load the BPF programs", errno);
    malloc_trim(0); /* libbpf has just freed the kernel's BTF */
    if (!survey(kernel, (__u32)cpus, failure))
        return false;
    if (gcbpf__attach(kernel->bpf))
        return explain(failure, "attach to the scheduler", errno);
    kernel->slots_bytes = (size_t)options->max_jvms * sizeof(struct jvm_slot);
    void *slots = mmap(NULL, kernel->slots_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(kernel->bpf->maps.slots), 0);

    if (slots == MAP_FAILED)
        return explain(failure, "map the BPF slots", errno);
    kernel->slots = slots;
    kernel->ring = ring_buffer__new(bpf_map__fd(kernel->bpf->maps.ring), on_event, kernel, NULL);
    return kernel->ring || explain(failure, "map the BPF ring", errno);
}

struct kernel *kernel_load(const struct kernel_options *options, event_handler *handler,
                           void *context, struct failure *failure)
{
    struct kernel *kernel = must_alloc(sizeof(*kernel));

    *kernel =
        (struct kernel){.max_jvms = options->max_jvms, .handler = handler, .context = context};
    libbpf_set_print(print_libbpf);
    if (start(kernel, options, failure))
        return kernel;
    kernel_unload(kernel);
    return NULL;
}

void kernel_unload(struct kernel *kernel)
{
    if (!kernel)
        return;
    ring_buffer__free(kernel->ring);
    if (kernel->slots)
        munmap(kernel->slots, kernel->slots_bytes);
    gcbpf__destroy(kernel->bpf);
    closer_wait();
    free(kernel);
}

const struct host_facts *kernel_facts(const struct kernel *kernel)
{
    return &kernel->bpf->bss->host;
}

int64_t kernel_now_ns(const struct kernel *kernel)
{
    return clock_ns(CLOCK_MONOTONIC) + kernel->clock_offset_ns;
}

int kernel_ring_fd(const struct kernel *kernel)
{
    return bpf_map__fd(kernel->bpf->maps.ring);
}

bool kernel_drain(struct kernel *kernel)
{
    return ring_buffer__consume(kernel->ring) != STOP_DRAINING;
}

int kernel_held_map(const struct kernel *kernel)
{
    return bpf_map__fd(kernel->bpf->maps.held);
}

int kernel_sampler_program(const struct kernel *kernel)
{
    return bpf_program__fd(kernel->bpf->progs.on_sample);
}

bool kernel_attaches_at_once(const struct kernel *kernel)
{
    return kernel->multi_attach;
}

struct jvm_slot *kernel_prepare_slot(struct kernel *kernel, int index,
                                     const struct jvm_layout *layout)
{
    struct jvm_slot *slot = &kernel->slots[index];

    memset(slot, 0, sizeof(*slot));
    slot->layout = *layout;
    slot->pause.vm.head.slot = (__u16)index;
    return slot;
}

struct uprobes *kernel_attach(struct kernel *kernel, pid_t pid, int library_fd,
                              const uint64_t *offsets, size_t count, struct failure *failure)
{
    struct uprobes *uprobes = uprobes_attach(kernel->bpf->progs.on_probe, kernel->multi_attach, pid,
                                             library_fd, offsets, count);

    if (!uprobes)
        fail(failure, refusal_for(errno), "cannot put probes in its libjvm.so: %s%s",
             strerror(errno),
             refusal_for(errno) == REFUSED_PERMISSION ? "; this kernel wants CAP_SYS_ADMIN for that"
                                                      : "");
    return uprobes;
}

bool kernel_enable_slot(struct kernel *kernel, int index, pid_t pid, struct failure *failure)
{
    return !bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.slot_of_pid), &pid, &index,
                                BPF_ANY) ||
           explain(failure, "update a BPF map", errno);
}

void kernel_disable_slot(struct kernel *kernel, pid_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.slot_of_pid), &pid);
}

void kernel_clear_slot(struct kernel *kernel, int index)
{
    if (__atomic_exchange_n(&kernel->slots[index].open_ns, 0, __ATOMIC_SEQ_CST))
        __atomic_fetch_sub(&kernel->bpf->bss->open_pauses, 1, __ATOMIC_SEQ_CST);
    kernel->slots[index].vm.event.head.pause_ns = 0;
    kernel_sweep(kernel);
}

static bool is_stale(const struct kernel *kernel, const struct event_head *head)
{
    if (!head->pause_ns || head->slot >= kernel->max_jvms)
        return false; /* it is being filled in */
    const struct jvm_slot *slot = &kernel->slots[head->slot];

    return head->pause_ns != slot->vm.event.head.pause_ns;
}

void kernel_sweep(struct kernel *kernel)
{
    int map = bpf_map__fd(kernel->bpf->maps.threads);
    struct thread_entry entry;
    __u32 tid, next;
    bool more = !bpf_map_get_next_key(map, NULL, &next);

    for (int i = 0; more && i < MAX_PAUSED_THREADS; i++) {
        tid = next;
        more = !bpf_map_get_next_key(map, &tid, &next);
        if (!bpf_map_lookup_elem(map, &tid, &entry) && is_stale(kernel, &entry.event.head))
            bpf_map_delete_elem(map, &tid);
    }
}
