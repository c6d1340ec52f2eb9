#include "jvm/methods.h"

#include <string.h>

#include "base/utf8.h"

#define MAX_CODE_HEAPS 8
#define MAX_HOPS 1024
#define FREE_SEGMENT 0xff
#define BARE_FRAME_WORDS 2
#define NAME_BYTES 512

/* Each byte of the segment map says how far back to look for the start of its block. */
static uint64_t blob_in_heap(const struct vm *vm, uint64_t heap, uint64_t pc)
{
    uint64_t space = vm_field(vm, heap, VM_CODE_MEMORY);
    uint64_t low = vm_pointer(vm, space, VM_SPACE_LOW);
    uint64_t map = vm_pointer(vm, vm_field(vm, heap, VM_CODE_SEGMENT_MAP), VM_SPACE_LOW);
    uint64_t shift = vm_number(vm, heap, VM_CODE_SEGMENT_SHIFT, 4) & 31;

    if (!low || !map || pc < low || pc >= vm_pointer(vm, space, VM_SPACE_HIGH))
        return 0;
    uint64_t segment = (pc - low) >> shift;

    for (int hops = 0; hops < MAX_HOPS; hops++) {
        uint64_t back = memory_number(&vm->memory, map + segment, 1);
        uint64_t block = low + (segment << shift);

        if (!back)
            return vm_number(vm, block, VM_BLOCK_USED, 1) ? vm_field(vm, block, VM_BLOCK_SIZE) : 0;
        if (back == FREE_SEGMENT || back > segment)
            break;
        segment -= back;
    }
    return 0;
}

static uint64_t find_blob(const struct vm *vm, uint64_t pc)
{
    uint64_t heaps = vm_static(vm, VM_CODE_HEAPS, 8);
    uint64_t count = vm_number(vm, heaps, VM_ARRAY_LENGTH, 4);
    uint64_t data = vm_pointer(vm, heaps, VM_ARRAY_DATA);
    uint64_t blob = blob_in_heap(vm, vm_static(vm, VM_CODE_HEAP, 8), pc);

    for (uint64_t i = 0; !blob && i < count && i < MAX_CODE_HEAPS; i++)
        blob = blob_in_heap(vm, memory_word(&vm->memory, data + i * sizeof(uint64_t)), pc);
    return blob;
}

static bool blob_is(const struct vm *vm, uint64_t blob, const char *kind)
{
    char name[32];

    return same_text(
        kind, memory_string(&vm->memory, vm_pointer(vm, blob, VM_BLOB_NAME), name, sizeof(name)));
}

static uint64_t compiled_method(const struct vm *vm, uint64_t blob)
{
    return blob_is(vm, blob, "nmethod") || blob_is(vm, blob, "native nmethod")
               ? vm_pointer(vm, blob, VM_BLOB_METHOD)
               : 0;
}

bool stopped_at_poll(const struct vm *vm, const struct arrival *arrival)
{
    return arrival->last_pc && blob_is(vm, find_blob(vm, arrival->last_pc), "SafepointBlob");
}

static uint64_t find_method(const struct vm *vm, const struct arrival *arrival)
{
    uint64_t blob = find_blob(vm, arrival->last_pc);

    if (!blob)
        return 0;
    if (blob_is(vm, blob, "SafepointBlob"))
        return compiled_method(vm, find_blob(vm, arrival->poll_pc));
    if (blob_is(vm, blob, "Interpreter"))
        return arrival->interpreted_method;
    uint64_t method = compiled_method(vm, blob);

    if (method)
        return method;
    /* A stub on the way into the VM, for a large allocation say: the caller is wanted. */
    bool bare = vm_number(vm, blob, VM_BLOB_FRAME_WORDS, 4) == BARE_FRAME_WORDS;

    return compiled_method(
        vm, find_blob(vm, bare ? arrival->stub_caller_pc : arrival->frame_caller_pc));
}

const char *arrival_method(const struct vm *vm, const struct arrival *arrival, struct arena *arena)
{
    uint64_t method = vm_pointer(vm, find_method(vm, arrival), VM_CONST_METHOD);
    uint64_t pool = vm_pointer(vm, method, VM_METHOD_CONSTANTS);
    uint64_t klass = vm_pointer(vm, pool, VM_POOL_HOLDER);
    char class_name[NAME_BYTES], name[NAME_BYTES];

    if (!vm_symbol(vm, vm_pointer(vm, klass, VM_KLASS_NAME), class_name, sizeof(class_name)) ||
        !vm_pool_symbol(vm, pool, vm_number(vm, method, VM_METHOD_NAME_INDEX, 2), name,
                        sizeof(name)))
        return NULL;
    for (char *slash = class_name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return arena_printf(arena, "%s.%s", class_name, name);
}
