#include "jvm/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "jvm/describe.h"
#include "jvm/gc_causes.h"
#include "jvm/layout.h"
#include "jvm/library_cache.h"
#include "jvm/safepoint.h"

/* Until the loader has relocated libjvm, its tables look like garbage. */
#define LOADING_NS (2 * SECOND)
#define MAX_OPERATION_NAMES 256
/* The main thread and the reference handler, which starts just after the VM thread. */
#define THREADS_WHEN_STARTED 2

struct jvm *jvm_open(pid_t id, struct failure *failure)
{
    struct jvm *jvm = must_alloc(sizeof(*jvm));

    jvm->vm.memory.fd = jvm->library_handle = -1;
    if (!process_open(&jvm->process, id, failure)) {
        free(jvm);
        return NULL;
    }
    describe_process(jvm);
    return jvm;
}

static enum jvm_status explain_absence(struct jvm *jvm, enum mapping_search found,
                                       struct failure *failure)
{
    int error = errno;

    if (!process_is_alive(&jvm->process)) {
        fail(failure, REFUSED_ERROR, "it has exited, or is a kernel thread");
    } else if (found == MAPS_UNREADABLE) {
        fail(failure, refusal_for(error), "cannot read its memory: %s; run gcbpf with sudo",
             strerror(error));
    } else if (found == MAPS_OPENJ9) {
        fail(failure, REFUSED_NOT_HOTSPOT, "it runs OpenJ9, and gcbpf traces only HotSpot");
    } else if (is_native_image(reopen_regular(open_at(jvm->process.directory, "exe", O_PATH)))) {
        fail(failure, REFUSED_NOT_HOTSPOT,
             "it is a GraalVM native image, and gcbpf traces only HotSpot");
    } else {
        fail(failure, REFUSED_NOT_HOTSPOT,
             "it is not a JVM (no libjvm.so is loaded); `gcbpf list` shows the JVMs");
        return JVM_NOT_FOUND;
    }
    return JVM_REFUSED;
}

static bool find_bias(struct jvm *jvm, const struct jvm_mapping *mapping, struct failure *failure)
{
    for (size_t i = 0; i < jvm->library->region_count; i++) {
        const struct region *region = &jvm->library->regions[i];

        if (region->executable && mapping->offset < region->offset + region->bytes &&
            region->offset < mapping->offset + (mapping->end - mapping->start)) {
            jvm->bias = mapping->start - mapping->offset + region->offset - region->address;
            return true;
        }
    }
    return fail(failure, REFUSED_ERROR, "%s is not the file that it has loaded; restart the JVM",
                mapping->path);
}

static void fail_to_open(struct failure *failure, const char *path)
{
    fail(failure, refusal_for(errno), "cannot open %s: %s%s", path, strerror(errno),
         refusal_for(errno) == REFUSED_PERMISSION ? "; run gcbpf with sudo" : "");
}

static bool read_library(struct jvm *jvm, const struct jvm_mapping *mapping,
                         const struct jvm_options *options, struct failure *failure)
{
    int fd = process_open_mapping(&jvm->process, mapping);

    if (fd < 0) {
        fail_to_open(failure, mapping->path);
        return false;
    }
    jvm->library =
        library_acquire(fd, &jvm->process, mapping->path, options->debug_directory, failure);
    jvm->library_handle = reopen(fd, O_PATH);
    close(fd);
    return jvm->library && find_bias(jvm, mapping, failure);
}

static enum jvm_status open_library(struct jvm *jvm, const struct jvm_options *options,
                                    struct failure *failure)
{
    struct jvm_mapping mapping;
    enum mapping_search found = process_find_jvm(&jvm->process, &mapping);
    enum jvm_status status = JVM_REFUSED;

    if (found == MAPS_HOTSPOT) {
        jvm->vm.memory.fd = open_at(jvm->process.directory, "mem", O_RDONLY);
        found = jvm->vm.memory.fd < 0 ? MAPS_UNREADABLE : found;
    }
    if (found != MAPS_HOTSPOT) {
        status = explain_absence(jvm, found, failure);
    } else {
        if (read_library(jvm, &mapping, options, failure))
            status = JVM_READY;
        jvm->found_ns = clock_ns(CLOCK_MONOTONIC);
    }
    free(mapping.path);
    return status;
}

static bool has_started(struct jvm *jvm)
{
    /* The tables need not be read again for each look, once they have shown where to look. */
    if (!vm_address(&jvm->vm, VM_THREAD_COUNT))
        vm_read_tables(&jvm->vm, jvm->library->symbols, jvm->bias);
    if (vm_address(&jvm->vm, VM_THREAD_COUNT))
        return vm_static(&jvm->vm, VM_THREAD_COUNT, 4) >= THREADS_WHEN_STARTED;
    return process_age_ns(&jvm->process) > LOADING_NS &&
           clock_ns(CLOCK_MONOTONIC) - jvm->found_ns > LOADING_NS / 4;
}

static void read_operation_names(struct jvm *jvm, struct libjvm_file file)
{
    uint64_t table = jvm->library->symbols[SYM_OPERATION_NAMES] + jvm->bias;
    size_t count = jvm->library->symbol_bytes[SYM_OPERATION_NAMES] / sizeof(uint64_t);
    char name[64];

    if (count > MAX_OPERATION_NAMES)
        return;
    jvm->operation_names = (text_list){arena_alloc(&jvm->arena, count * sizeof(char *)), count};
    for (size_t i = 0; i < count; i++) {
        uint64_t address = memory_word(&jvm->vm.memory, table + i * sizeof(uint64_t));

        jvm->operation_names.items[i] =
            arena_copy(&jvm->arena, libjvm_string(file, address - jvm->bias, name, sizeof(name)));
    }
}

static bool read_started(struct jvm *jvm, const struct jvm_options *options,
                         struct failure *failure)
{
    struct libjvm_file file = {jvm->library, reopen(jvm->library_handle, O_RDONLY)};

    if (file.fd < 0) {
        fail_to_open(failure, "its libjvm.so");
        return false;
    }
    vm_read_tables(&jvm->vm, jvm->library->symbols, jvm->bias);
    vm_read_flags(&jvm->vm);
    jvm->perfdata = perfdata_find(&jvm->vm);
    jvm->threads =
        threads_new((struct thread_sources){&jvm->process, &jvm->vm, jvm->library, jvm->bias},
                    clock_ns(CLOCK_MONOTONIC));
    read_operation_names(jvm, file);
    jvm->gc_causes = read_gc_causes(file, &jvm->arena);
    describe_vm(jvm);
    bool planned = plan_layout(jvm, file, options, failure);

    close(file.fd);
    jvm->about.jvm.paused = jvm_long_pause(jvm);
    jvm->about.jvm.is_stopped = process_is_stopped(&jvm->process);
    return planned;
}

enum jvm_status jvm_inspect(struct jvm *jvm, const struct jvm_options *options, bool started,
                            struct failure *failure)
{
    enum jvm_status status = jvm->library ? JVM_READY : open_library(jvm, options, failure);

    if (status != JVM_READY)
        return status;
    if (!process_is_alive(&jvm->process))
        return explain_absence(jvm, MAPS_NO_JVM, failure);
    if (!started && !has_started(jvm)) {
        fail(failure, REFUSED_ERROR,
             "it has loaded libjvm.so but not started a JVM yet; try again later");
        return JVM_STARTING;
    }
    if (!jvm->library->symbols[SYM_VM_STRUCTS]) {
        fail(failure, REFUSED_NOT_HOTSPOT,
             "its libjvm.so is not HotSpot's, and gcbpf traces only HotSpot");
        return JVM_REFUSED;
    }
    return read_started(jvm, options, failure) ? JVM_READY : JVM_REFUSED;
}
