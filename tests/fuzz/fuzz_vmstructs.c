/* The tables in which a JVM describes itself. The input starts with the exported variables. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vm vm = unknown_vm(data, size);
    uint64_t symbols[SYMBOLS] = {0};

    for (size_t i = 0; i <= SYM_CONSTANT_VALUE; i++)
        symbols[i] = i * sizeof(uint64_t) + 1;
    vm_read_tables(&vm, symbols, MEMORY_START - 1);
    vm_read_flags(&vm);
    for (size_t i = 0; i < VM_ENTRIES; i++)
        require(vm.entries[i] >= UNKNOWN);
    close(vm.memory.fd);
    return 0;
}
