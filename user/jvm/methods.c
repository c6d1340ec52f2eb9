#include "jvm/methods.h"

#include <string.h>

#include "jvm/code_cache.h"

#define BARE_FRAME_WORDS 2
#define NAME_BYTES 512
/* The releases that have these flags do not export their values. */
#define CONST_METHOD_IS_HIDDEN (1 << 12)
#define JAVA_8_IS_HIDDEN (1 << 3) /* in the byte after the intrinsic's id */

const char *method_name(const struct vm *vm, uint64_t method, struct arena *arena)
{
    uint64_t constant = vm_pointer(vm, method, VM_CONST_METHOD);
    uint64_t pool = vm_pointer(vm, constant, VM_METHOD_CONSTANTS);
    uint64_t klass = vm_pointer(vm, pool, VM_POOL_HOLDER);
    char class_name[NAME_BYTES], name[NAME_BYTES];

    if (!vm_symbol(vm, vm_pointer(vm, klass, VM_KLASS_NAME), class_name, sizeof(class_name)) ||
        !vm_pool_symbol(vm, pool, vm_number(vm, constant, VM_METHOD_NAME_INDEX, 2), name,
                        sizeof(name)))
        return NULL;
    for (char *slash = class_name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return arena_printf(arena, "%s.%s", class_name, name);
}

bool method_is_hidden(const struct vm *vm, uint64_t method)
{
    if (vm_has(vm, VM_HIDDEN_FLAG))
        return vm_number(vm, method, VM_METHOD_FLAGS, 2) & vm_entry(vm, VM_HIDDEN_FLAG);
    if (vm_has(vm, VM_CONST_METHOD_FLAGS))
        return vm_number(vm, vm_pointer(vm, method, VM_CONST_METHOD), VM_CONST_METHOD_FLAGS, 4) &
               CONST_METHOD_IS_HIDDEN;
    return vm_has(vm, VM_METHOD_SIZE) &&
           memory_number(&vm->memory, vm_field(vm, method, VM_INTRINSIC_ID) + 1, 1) &
               JAVA_8_IS_HIDDEN;
}

bool stopped_at_poll(const struct vm *vm, const struct arrival *arrival)
{
    return blob_at(vm, arrival->last_pc).kind == BLOB_POLL_HANDLER;
}

static uint64_t find_method(const struct vm *vm, const struct arrival *arrival)
{
    struct blob blob = blob_at(vm, arrival->last_pc);

    if (blob.kind == BLOB_POLL_HANDLER)
        return blob_at(vm, arrival->poll_pc).method;
    if (blob.kind == BLOB_INTERPRETER)
        return arrival->interpreted_method;
    if (blob.method || blob.kind == BLOB_NONE)
        return blob.method;
    /* A stub on the way into the VM, for a large allocation say: the caller is wanted. */
    return blob_at(vm, blob.frame_words == BARE_FRAME_WORDS ? arrival->stub_caller_pc
                                                            : arrival->frame_caller_pc)
        .method;
}

const char *arrival_method(const struct vm *vm, const struct arrival *arrival, struct arena *arena)
{
    return method_name(vm, find_method(vm, arrival), arena);
}

const char *sampled_method(const struct vm *vm, const struct sample_event *sample,
                           struct arena *arena)
{
    struct blob blob = blob_at(vm, sample->stack[0]);

    /* Unlike compiled code, these keep a frame pointer. */
    if (blob.kind == BLOB_INTRINSICS)
        blob = blob_at(vm, sample->stack[1]);
    return blob.kind == BLOB_COMPILED ? method_name(vm, blob.method, arena) : NULL;
}
