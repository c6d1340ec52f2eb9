/* What the fuzzers share. Each takes its input as a file, as the code under test does. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/utf8.h"
#include "jvm/vmstructs.h"

#define MEMORY_START 4096 /* where an input that stands for a JVM's memory is mapped */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

static inline int as_file(const void *data, size_t size, off_t offset)
{
    int fd = memfd_create("input", MFD_CLOEXEC);

    require(fd >= 0 && pwrite(fd, data, size, offset) == (ssize_t)size);
    return fd;
}

/* Whatever goes into a record must be valid UTF-8. */
static inline void require_text(const char *text)
{
    uint32_t point;

    for (size_t left = text ? strlen(text) : 0, used; left; text += used, left -= used) {
        used = utf8_decode(text, left, &point);
        require(point != UTF8_REPLACEMENT || !strncmp(text, "\xef\xbf\xbd", 3));
    }
}

static inline struct vm unknown_vm(const void *memory, size_t size)
{
    struct vm vm = {.memory.fd = as_file(memory, size, MEMORY_START)};

    require(!ftruncate(vm.memory.fd, (off_t)((MEMORY_START + size) | 4095) + 1)); /* whole pages */
    memset(vm.entries, UNKNOWN, sizeof(vm.entries));
    memset(vm.flags, UNKNOWN, sizeof(vm.flags));
    return vm;
}
