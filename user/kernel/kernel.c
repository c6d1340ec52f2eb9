#include "kernel/kernel.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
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
#include "base/descriptors.h"
#include "kernel/closer.h"
#include "kernel/loaded.h"
#include "kernel/surroundings.h"
#include "kernel/uprobes.h"
#include "model/syscalls.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define RING_BYTES (4 << 20)
#define LOADING_DESCRIPTORS 32 /* libbpf takes a shortage for a kernel that lacks features */
#define STOP_DRAINING (-EAGAIN)

static int __attribute__((format(printf, 2, 0)))
print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    char *text, *rest;

    if (!verbose || level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
        return 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        debug("%s", line);
    free(text);
    return 0;
}

static int on_event(void *context, void *event, size_t bytes)
{
    struct kernel *kernel = context;

    return kernel->handler(kernel->context, event, bytes) ? 0 : STOP_DRAINING;
}

static void set_name_rules(struct gcbpf *bpf, const struct kernel_options *options)
{
    bpf->rodata->name_rule_count = (__u32)options->name_rule_count;
    for (size_t i = 0; i < options->name_rule_count; i++) {
        bpf->rodata->name_rules[i] = options->name_rules[i];
        bpf->rodata->name_initials |= 1ULL << (options->name_rules[i].prefix[0] & 63);
    }
}

static int64_t resolution_ns(clockid_t clock)
{
    struct timespec resolution = {.tv_sec = 1};

    clock_getres(clock, &resolution);
    return resolution.tv_sec * SECOND + resolution.tv_nsec;
}

static void configure(struct kernel *kernel, const struct kernel_options *options, __u32 cpus)
{
    struct gcbpf *bpf = kernel->bpf;
    __u32 jvms = (__u32)options->max_jvms;

    bpf->rodata->cpu_count = cpus;
    bpf->rodata->slot_count = jvms;
    bpf->rodata->ring_bytes = RING_BYTES;
    /* A single JVM has no other to leave room for. */
    bpf->rodata->detail_limit_bytes = RING_BYTES / 32 * (jvms == 1 ? 29ULL : 16ULL);
    bpf->rodata->essential_limit_bytes = RING_BYTES / 32 * (jvms == 1 ? 31ULL : 20ULL);
    set_name_rules(bpf, options);
    for (int number = 0; number < MAX_SYSCALLS; number++)
        bpf->rodata->syscall_subjects[number] = (__u8)syscall_subject(number);
    bpf->rodata->keep_timeline = options->timeline;
    bpf_map__set_max_entries(bpf->maps.ring, RING_BYTES);
    bpf_map__set_max_entries(bpf->maps.slot_of_pid, jvms);
    bpf_map__set_max_entries(bpf->maps.slots, jvms);
    bpf_map__set_max_entries(bpf->maps.threads, MAX_PAUSED_THREADS);
    bpf_map__set_max_entries(bpf->maps.tid_cells, TID_CELLS);
    bpf_map__set_max_entries(bpf->maps.cpus, cpus);
    bpf_map__set_max_entries(bpf->maps.lanes, jvms * cpus);
    bpf_map__set_max_entries(bpf->maps.walks, 2 * jvms + cpus);
    bpf_map__set_max_entries(bpf->maps.paced_threads, MAX_PACED_THREADS);
    bpf_map__set_max_entries(bpf->maps.closures, options->detail ? MAX_HANDSHAKES : 1);
    bpf_map__set_max_entries(bpf->maps.handshakes, options->detail ? MAX_HANDSHAKES : 1);
    bpf_map__set_max_entries(bpf->maps.timed_tasks, options->detail ? MAX_TIMED_TASKS * cpus : 1);
    bpf_map__set_max_entries(bpf->maps.evacuators, MAX_EVACUATORS);
    bpf_map__set_max_entries(bpf->maps.held, options->holds_descendants ? MAX_HELD : 1);
    bpf_program__set_autoload(bpf->progs.on_rename, options->holds_descendants);
    bpf->rodata->tick_ns = (__u64)resolution_ns(CLOCK_MONOTONIC_COARSE);
    /* Without high-resolution timers, the tick is not one of them. */
    kernel->samples =
        options->sampling && resolution_ns(CLOCK_MONOTONIC) < resolution_ns(CLOCK_MONOTONIC_COARSE);
    bpf_program__set_autoload(bpf->progs.on_timer, kernel->samples);
    bpf_program__set_autoload(bpf->progs.find_tick, kernel->samples);
    bpf_program__set_autoattach(bpf->progs.find_tick, false);
    kernel->multi_attach = uprobes_prepare(bpf->progs.on_probe);
}

static bool explain(struct failure *failure, const char *step, int error)
{
    if (error == EMFILE)
        return fail_for_descriptors(failure, "its BPF programs");
    if (error == ENFILE || error == ENOMEM)
        return fail(failure, REFUSED_LIMIT, "cannot %s: %s", step, strerror(error));
    if (error == EPERM && geteuid() != 0 &&
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_BPF, 0, 0) <= 0)
        return fail(failure, REFUSED_PERMISSION, "no privilege to %s; run gcbpf with sudo", step);
    if (is_locked_down())
        return fail(failure, REFUSED_PERMISSION,
                    "kernel lockdown is in confidentiality mode, which keeps BPF programs from "
                    "reading the kernel's memory; boot with lockdown=integrity");
    if (error == EPERM)
        return fail(failure, REFUSED_PERMISSION,
                    "no privilege to %s: that needs CAP_BPF and CAP_PERFMON, and "
                    "before Linux 5.11 CAP_SYS_RESOURCE or enough `ulimit -l`",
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

/* A program lives on in its link, and the types in their programs, without a descriptor. */
static void close_what_lives_on(struct gcbpf *bpf)
{
    struct btf *types = bpf_object__btf(bpf->obj);

    close(btf__fd(types));
    btf__set_fd(types, -1);
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(bpf->obj, program));)
        if (program != bpf->progs.on_probe && program != bpf->progs.poll_jvms)
            bpf_program__unload(program);
}

static bool start(struct kernel *kernel, const struct kernel_options *options,
                  struct failure *failure)
{
    int cpus = libbpf_num_possible_cpus();

    if (access(KERNEL_BTF, R_OK))
        return fail(failure, REFUSED_ERROR,
                    "this kernel has no BTF (" KERNEL_BTF
                    "); use one built with CONFIG_DEBUG_INFO_BTF=y");
    if (descriptors_unused() < LOADING_DESCRIPTORS)
        return explain(failure, "load", EMFILE);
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
    /* Second, so that the next timer to end after it has fired is the tick. */
    if (kernel->samples)
        kernel->bpf->links.find_tick = bpf_program__attach(kernel->bpf->progs.find_tick);
    kernel->samples = kernel->bpf->links.find_tick;
    close_what_lives_on(kernel->bpf);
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

void kernel_detach(struct kernel *kernel)
{
    gcbpf__detach(kernel->bpf);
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

int kernel_possible_cpus(void)
{
    return libbpf_num_possible_cpus();
}

const struct host_facts *kernel_facts(const struct kernel *kernel)
{
    return &kernel->bpf->bss->host;
}

bool kernel_is_virtual(const struct kernel *kernel)
{
    return kernel_facts(kernel)->has_steal_clock || has_hypervisor() == true;
}

bool kernel_tells_steal(const struct kernel *kernel)
{
    return kernel_facts(kernel)->has_steal_clock || has_hypervisor() == false;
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

int64_t kernel_sampling_rate(const struct kernel *kernel)
{
    return kernel->samples ? SECOND / resolution_ns(CLOCK_MONOTONIC_COARSE) : 0;
}

bool kernel_has_found_tick(const struct kernel *kernel)
{
    return __atomic_load_n(&kernel->bpf->bss->gate.tick_function, __ATOMIC_RELAXED);
}

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

void kernel_settle(struct kernel *kernel)
{
    struct bpf_link **link = &kernel->bpf->links.find_tick;

    if (!*link || !kernel_has_found_tick(kernel))
        return;
    closer_add(destroy_link, *link);
    *link = NULL;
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
    kernel->bpf->bss->slots_used = (__u32)most(kernel->bpf->bss->slots_used, index + 1);
    return slot;
}

struct uprobes *kernel_attach(struct kernel *kernel, pid_t pid, int library_fd,
                              const uint64_t *offsets, size_t count, int claimed,
                              struct failure *failure)
{
    struct uprobes *uprobes = uprobes_attach(kernel->bpf->progs.on_probe, kernel->multi_attach, pid,
                                             library_fd, offsets, count, claimed);

    if (!uprobes && errno == EMFILE)
        fail_for_descriptors(failure, "this JVM's probes");
    else if (!uprobes)
        fail(failure, refusal_for(errno), "cannot put probes in its libjvm.so: %s%s",
             strerror(errno),
             refusal_for(errno) == REFUSED_PERMISSION
                 ? "; this kernel requires CAP_SYS_ADMIN for that"
                 : "");
    return uprobes;
}

bool kernel_enable_slot(struct kernel *kernel, int index, pid_t pid, int directory,
                        struct failure *failure)
{
    if (bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.slot_of_pid), &pid, &index, BPF_ANY))
        return explain(failure, "update a BPF map", errno);
    __atomic_store_n(&kernel->slots[index].watch.directory, directory, __ATOMIC_RELEASE);
    return true;
}

void kernel_disable_slot(struct kernel *kernel, int index, pid_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.slot_of_pid), &pid);
    __atomic_store_n(&kernel->slots[index].watch.directory, 0, __ATOMIC_RELEASE);
}

void kernel_poll(struct kernel *kernel, bool in_full)
{
    __u64 argument = in_full;
    struct bpf_test_run_opts options = {
        .sz = sizeof(options), .ctx_in = &argument, .ctx_size_in = sizeof(argument)};

    bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.poll_jvms), &options);
}
