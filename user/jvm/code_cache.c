#include "jvm/code_cache.h"

#include "base/utf8.h"

#define MAX_CODE_HEAPS 8
#define MAX_HOPS 1024
#define FREE_SEGMENT 0xff
#define MAX_SCOPES 256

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

static enum blob_kind kind_by_name(const char *name)
{
    static const struct {
        const char *prefix;
        enum blob_kind kind;
    } kinds[] = {{"nmethod", BLOB_COMPILED},
                 {"native nmethod", BLOB_NATIVE_WRAPPER},
                 {"Interpreter", BLOB_INTERPRETER},
                 {"SafepointBlob", BLOB_POLL_HANDLER},
                 {"StubRoutines", BLOB_INTRINSICS}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(name, kinds[i].prefix))
            return kinds[i].kind;
    return name ? BLOB_STUB : BLOB_NONE;
}

static bool is_in_interpreter(const struct vm *vm, uint64_t pc)
{
    uint64_t stubs = vm_static(vm, VM_INTERPRETER, 8);

    return pc - vm_pointer(vm, stubs, VM_STUBS_START) < vm_number(vm, stubs, VM_STUBS_BYTES, 4);
}

/* Older releases tell a blob's kind only by its name. */
static enum blob_kind kind_of(const struct vm *vm, uint64_t blob, uint64_t pc)
{
    char name[32];

    if (!blob)
        return BLOB_NONE;
    if (!vm_has(vm, VM_BLOB_KIND) || !vm_has(vm, VM_KIND_METHOD))
        return kind_by_name(
            memory_string(&vm->memory, vm_pointer(vm, blob, VM_BLOB_NAME), name, sizeof(name)));
    int32_t kind = (int32_t)vm_number(vm, blob, VM_BLOB_KIND, 1);

    if (kind == vm_constant(vm, VM_KIND_METHOD, UNKNOWN))
        return method_is_native(vm, vm_pointer(vm, blob, VM_BLOB_METHOD)) ? BLOB_NATIVE_WRAPPER
                                                                          : BLOB_COMPILED;
    if (kind == vm_constant(vm, VM_KIND_POLL_HANDLER, UNKNOWN))
        return BLOB_POLL_HANDLER;
    if (kind == vm_constant(vm, VM_KIND_BUFFER, UNKNOWN))
        return is_in_interpreter(vm, pc) ? BLOB_INTERPRETER : BLOB_INTRINSICS;
    return BLOB_STUB;
}

bool method_is_native(const struct vm *vm, uint64_t method)
{
    uint64_t constant = vm_pointer(vm, method, VM_CONST_METHOD);

    return vm_number(vm, constant, VM_CONST_METHOD_WORDS, 4) &&
           !vm_number(vm, constant, VM_BYTECODE_BYTES, 2);
}

int32_t interpreter_method_slot(const struct vm *vm)
{
    return (int8_t)vm_constant(vm, VM_LAST_SP_SLOT, -2) - 1;
}

struct blob blob_at(const struct vm *vm, uint64_t pc)
{
    struct blob blob = {.address = pc ? find_blob(vm, pc) : 0};

    blob.kind = kind_of(vm, blob.address, pc);
    blob.frame_words = vm_number(vm, blob.address, VM_BLOB_FRAME_WORDS, 4);
    if (blob.kind == BLOB_COMPILED || blob.kind == BLOB_NATIVE_WRAPPER)
        blob.method = vm_pointer(vm, blob.address, VM_BLOB_METHOD);
    return blob;
}

/* Where a compiled method keeps its debug information. */
struct sections {
    uint64_t code, places, places_end, scopes, metadata;
};

static uint64_t at_offset(const struct vm *vm, uint64_t base, uint64_t blob, enum vm_entry offset)
{
    return base + vm_number(vm, blob, offset, 4);
}

static struct sections sections_of(const struct vm *vm, uint64_t blob)
{
    uint64_t apart = vm_pointer(vm, blob, VM_IMMUTABLE_DATA), base = apart ? apart : blob;
    struct sections sections = {
        .code = vm_has(vm, VM_CODE_BEGIN) ? vm_pointer(vm, blob, VM_CODE_BEGIN)
                                          : at_offset(vm, blob, blob, VM_CODE_OFFSET),
        .places = at_offset(vm, base, blob, VM_PLACES_OFFSET),
        .places_end = at_offset(vm, base, blob, apart ? VM_SCOPES_OFFSET : VM_DEPENDENCIES_OFFSET),
        .scopes = vm_has(vm, VM_SCOPES_BEGIN) ? vm_pointer(vm, blob, VM_SCOPES_BEGIN)
                                              : at_offset(vm, base, blob, VM_SCOPES_OFFSET)};

    if (vm_has(vm, VM_MUTABLE_DATA))
        sections.metadata =
            at_offset(vm, vm_pointer(vm, blob, VM_MUTABLE_DATA), blob, VM_RELOCATION_BYTES);
    else if (apart)
        sections.metadata =
            at_offset(vm, blob, blob, VM_DATA_OFFSET) + vm_number(vm, blob, VM_METADATA_OFFSET, 2);
    else
        sections.metadata = at_offset(vm, blob, blob, VM_METADATA_OFFSET);
    return sections;
}

/* Only an exact match will do, which also shows that the code is still what the thread ran. */
static uint64_t innermost_scope(const struct vm *vm, const struct sections *sections, uint64_t pc)
{
    uint64_t step = vm_entry(vm, VM_PLACE_SIZE);
    uint64_t low = 0, high = step ? (uint32_t)(sections->places_end - sections->places) / step : 0;

    while (low < high) {
        uint64_t middle = (low + high) / 2, place = sections->places + middle * step;
        uint64_t found =
            sections->code + (uint64_t)(int32_t)vm_number(vm, place, VM_PLACE_PC_OFFSET, 4);

        if (found == pc)
            return vm_number(vm, place, VM_PLACE_SCOPE, 4);
        if (found < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

size_t methods_at(const struct vm *vm, const struct blob *blob, uint64_t pc, uint64_t *methods,
                  size_t room)
{
    struct sections sections = sections_of(vm, blob->address);
    uint64_t scope = innermost_scope(vm, &sections, pc), method = 0;
    size_t count = 0;

    /* Each scope starts with its caller's place, and its method's number from 1. */
    for (; scope && count < MAX_SCOPES; count++) {
        uint64_t at = sections.scopes + scope;

        scope = vm_packed_number(vm, &at);
        method = memory_word(&vm->memory, sections.metadata +
                                              (vm_packed_number(vm, &at) - 1) * sizeof(uint64_t));
        if (count < room)
            methods[count] = method;
    }
    return !scope && method && method == blob->method ? count : 0;
}
