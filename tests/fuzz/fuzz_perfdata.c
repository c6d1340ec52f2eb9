/* The counters behind jstat. The input is an hsperfdata file. */
#include "fuzz.h"
#include "jvm/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vm vm = unknown_vm(data, size);
    uint64_t start = MEMORY_START, end = start + size;

    require(pwrite(vm.memory.fd, &start, sizeof(start), (off_t)end) == sizeof(start));
    vm.entries[VM_PERF_PROLOGUE] = (int64_t)end;
    struct perfdata found = perfdata_find(&vm);

    require(found.cause <= (end + sizeof(start)) + 4096 && (!found.cause || found.cause > start));
    close(vm.memory.fd);
    return 0;
}
