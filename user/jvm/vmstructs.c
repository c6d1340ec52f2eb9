#include "jvm/vmstructs.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

#define MAX_TABLE_ENTRIES 8192
#define MAX_ENTRY_BYTES 256
#define MAX_OFFSET 65536
#define NAME_BYTES 128

const char *const vm_flag_names[] = {
    [FLAG_SERIAL] = "UseSerialGC",
    [FLAG_PARALLEL] = "UseParallelGC",
    [FLAG_CMS] = "UseConcMarkSweepGC",
    [FLAG_G1] = "UseG1GC",
    [FLAG_Z] = "UseZGC",
    [FLAG_SHENANDOAH] = "UseShenandoahGC",
    [FLAG_EPSILON] = "UseEpsilonGC",
    [FLAG_PAR_NEW] = "UseParNewGC",
    [FLAG_Z_GENERATIONAL] = "ZGenerational",
    [FLAG_EVACUATION_TRACKING] = "ShenandoahEvacTracking",
    [FLAG_NUMA] = "UseNUMA",
    [FLAG_COMPRESSED_OOPS] = "UseCompressedOops",
    [FLAG_COMPRESSED_CLASSES] = "UseCompressedClassPointers",
    [FLAG_COMPACT_HEADERS] = "UseCompactObjectHeaders",
    [FLAG_PRETOUCH] = "AlwaysPreTouch",
    [FLAG_LOOP_SAFEPOINTS] = "UseCountedLoopSafepoints",
    [FLAG_CONCURRENT_EXPLICIT_GC] = "ExplicitGCInvokesConcurrent",
    [FLAG_DUMP_ON_OOM] = "HeapDumpOnOutOfMemoryError",
    [FLAG_GC_WORKERS] = "ParallelGCThreads",
    [FLAG_HEAP_INITIAL] = "InitialHeapSize",
    [FLAG_HEAP_MAX] = "MaxHeapSize",
    [FLAG_YOUNG_MIN] = "NewSize",
    [FLAG_YOUNG_MAX] = "MaxNewSize",
    [FLAG_METASPACE_THRESHOLD] = "MetaspaceSize",
    [FLAG_METASPACE_MAX] = "MaxMetaspaceSize",
    [FLAG_CODE_CACHE] = "ReservedCodeCacheSize",
    [FLAG_DIRECT_MAX] = "MaxDirectMemorySize",
    [FLAG_PAUSE_GOAL] = "MaxGCPauseMillis",
    [VM_FLAGS] = NULL,
};

static const struct {
    enum vm_entry id;
    const char *name;
} wanted[] = {
#define ENTRY(id, name) {VM_##id, name},
#define ALIAS ENTRY
#include "jvm/vmstructs.def"
};

struct tables {
    uint64_t of[SYM_CONSTANT_VALUE + 1]; /* the exported variables that give their own shape */
    char field_types[VM_ENTRIES][NAME_BYTES];
};

/* Returns its entry, or UNKNOWN. */
static int keep(struct vm *vm, const char *name, uint64_t value)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (*name == *wanted[i].name && !strcmp(name, wanted[i].name) && value <= INT64_MAX) {
            vm->entries[wanted[i].id] = (int64_t)value;
            return (int)wanted[i].id;
        }
    }
    return UNKNOWN;
}

static char *name_at(const struct vm *vm, uint64_t pointer, char *buffer)
{
    return memory_string(&vm->memory, memory_word(&vm->memory, pointer), buffer, NAME_BYTES);
}

static bool read_field(struct vm *vm, struct tables *tables, uint64_t entry)
{
    char type[NAME_BYTES], field[NAME_BYTES], name[2 * NAME_BYTES + 2];

    if (!name_at(vm, entry + tables->of[SYM_FIELD_TYPE], type) ||
        !name_at(vm, entry + tables->of[SYM_FIELD_NAME], field))
        return false;
    bool is_static = memory_number(&vm->memory, entry + tables->of[SYM_FIELD_IS_STATIC], 4);
    uint64_t value = memory_word(
        &vm->memory, entry + tables->of[is_static ? SYM_FIELD_ADDRESS : SYM_FIELD_OFFSET]);

    snprintf(name, sizeof(name), "%s::%s", type, field);
    int kept = is_static || value < MAX_OFFSET ? keep(vm, name, value) : UNKNOWN;

    if (kept == UNKNOWN)
        return true;
    vm->shapes[kept] = (struct field_shape){.is_static = is_static, .is_instance = !is_static};
    snprintf(tables->field_types[kept], NAME_BYTES, "%s",
             or_else(name_at(vm, entry + tables->of[SYM_FIELD_VALUE_TYPE], type), ""));
    return true;
}

static bool read_type(struct vm *vm, struct tables *tables, uint64_t entry)
{
    char name[NAME_BYTES];
    uint64_t size = memory_word(&vm->memory, entry + tables->of[SYM_TYPE_SIZE]);

    if (!name_at(vm, entry + tables->of[SYM_TYPE_NAME], name))
        return false;
    if (size < MAX_OFFSET)
        keep(vm, name, size);
    bool is_number = size <= sizeof(uint64_t) && __builtin_popcountll(size) == 1;

    for (size_t i = 0; is_number && i < VM_ENTRIES; i++)
        if (*name == *tables->field_types[i] && !strcmp(name, tables->field_types[i]))
            vm->shapes[i].bytes = (uint8_t)size;
    return true;
}

static bool read_constant(struct vm *vm, struct tables *tables, uint64_t entry)
{
    char name[NAME_BYTES];

    if (!name_at(vm, entry + tables->of[SYM_CONSTANT_NAME], name))
        return false;
    keep(vm, name, memory_number(&vm->memory, entry + tables->of[SYM_CONSTANT_VALUE], 4));
    return true;
}

static void walk(struct vm *vm, struct tables *tables, enum symbol table, enum symbol stride,
                 bool (*read)(struct vm *, struct tables *, uint64_t))
{
    uint64_t step = tables->of[stride];

    for (uint64_t i = 0; step && step <= MAX_ENTRY_BYTES && i < MAX_TABLE_ENTRIES; i++)
        if (!read(vm, tables, tables->of[table] + i * step))
            break;
}

void vm_read_tables(struct vm *vm, const uint64_t *symbols, uint64_t bias)
{
    struct tables *tables = must_alloc(sizeof(*tables));

    memset(vm->entries, UNKNOWN, sizeof(vm->entries));
    memory_start_caching(&vm->memory);
    for (size_t i = 0; i < COUNT_OF(tables->of); i++)
        tables->of[i] = symbols[i] ? memory_word(&vm->memory, symbols[i] + bias) : 0;
    walk(vm, tables, SYM_VM_STRUCTS, SYM_FIELD_STRIDE, read_field);
    walk(vm, tables, SYM_VM_TYPES, SYM_TYPE_STRIDE, read_type);
    walk(vm, tables, SYM_VM_CONSTANTS, SYM_CONSTANT_STRIDE, read_constant);
    memory_stop_caching(&vm->memory);
    free(tables);
}

static size_t flag_bytes(int flag)
{
    if (flag == FLAG_GC_WORKERS)
        return sizeof(uint32_t);
    return flag < FLAG_GC_WORKERS ? sizeof(bool) : sizeof(uint64_t);
}

void vm_read_flags(struct vm *vm)
{
    uint64_t flags = vm_static(vm, VM_FLAGS_TABLE, 8), count = vm_static(vm, VM_FLAG_COUNT, 8);
    char name[NAME_BYTES];

    memset(vm->flags, UNKNOWN, sizeof(vm->flags));
    memory_start_caching(&vm->memory);
    for (uint64_t i = 0; flags && i < count && i < MAX_TABLE_ENTRIES; i++) {
        uint64_t flag = flags + i * vm_entry(vm, VM_FLAG_SIZE);
        int which = name_index(vm_flag_names, name_at(vm, vm_field(vm, flag, VM_FLAG_NAME), name));
        uint64_t address = which == UNKNOWN ? 0 : vm_pointer(vm, flag, VM_FLAG_ADDRESS);

        if (address)
            vm->flags[which] = (int64_t)memory_number(&vm->memory, address, flag_bytes(which));
    }
    memory_stop_caching(&vm->memory);
}

uint64_t vm_entry(const struct vm *vm, enum vm_entry entry)
{
    return vm_has(vm, entry) ? (uint64_t)vm->entries[entry] : 0;
}

int32_t vm_constant(const struct vm *vm, enum vm_entry constant, int32_t otherwise)
{
    return vm_has(vm, constant) ? (int32_t)vm_entry(vm, constant) : otherwise;
}

uint64_t vm_bit(const struct vm *vm, enum vm_entry constant)
{
    return vm_has(vm, constant) && vm_entry(vm, constant) < 64
               ? UINT64_C(1) << vm_entry(vm, constant)
               : 0;
}

uint32_t vm_offset(const struct vm *vm, enum vm_entry field)
{
    return vm->shapes[field].is_static ? 0 : (uint32_t)vm_entry(vm, field);
}

uint64_t vm_address(const struct vm *vm, enum vm_entry field)
{
    return vm->shapes[field].is_instance ? 0 : vm_entry(vm, field);
}

static size_t bytes_of(const struct vm *vm, enum vm_entry field, size_t otherwise)
{
    return vm->shapes[field].bytes ? vm->shapes[field].bytes : otherwise;
}

uint64_t vm_field(const struct vm *vm, uint64_t object, enum vm_entry field)
{
    if (vm->shapes[field].is_static)
        return vm_address(vm, field);
    return object && vm_has(vm, field) ? object + vm_entry(vm, field) : 0;
}

uint64_t vm_number(const struct vm *vm, uint64_t object, enum vm_entry field, size_t bytes)
{
    return memory_number(&vm->memory, vm_field(vm, object, field), bytes_of(vm, field, bytes));
}

uint64_t vm_pointer(const struct vm *vm, uint64_t object, enum vm_entry field)
{
    return vm_number(vm, object, field, sizeof(uint64_t));
}

uint64_t vm_static(const struct vm *vm, enum vm_entry entry, size_t bytes)
{
    return memory_number(&vm->memory, vm_address(vm, entry), bytes_of(vm, entry, bytes));
}

/* HotSpot's UNSIGNED5: a byte of 192 or more has a successor. */
uint64_t vm_packed_number(const struct vm *vm, uint64_t *at)
{
    /* From JDK 20 on, each byte is stored plus one. Java 8 has HotSpot 25. */
    uint64_t bias = vm_has(vm, VM_SECURITY_VERSION) && vm_static(vm, VM_MAJOR_VERSION, 4) >= 20;
    uint64_t sum = 0;

    for (int i = 0; i < 5; i++) {
        uint64_t byte = memory_number(&vm->memory, (*at)++, 1);

        sum += (byte ? byte - bias : 0) << (6 * i);
        if (byte < 192)
            break;
    }
    return sum;
}

/* The JVM's UTF-8 gives a character beyond 16 bits as its two surrogates, three bytes each. */
static char *join_surrogates(char *text)
{
    for (char *at = text; (at = strchr(at, '\xed')); at++) {
        if (strnlen(at, 6) < 6 || (at[1] & 0xf0) != 0xa0 || at[3] != '\xed' ||
            (at[4] & 0xf0) != 0xb0)
            continue;
        int point =
            (at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 | (at[4] & 0xf) << 6 | (at[5] & 0x3f);

        memmove(at + utf8_encode((uint32_t)point + 0x10000, at), at + 6, strlen(at + 6) + 1);
    }
    return text;
}

char *vm_symbol(const struct vm *vm, uint64_t symbol, char *buffer, size_t size)
{
    size_t length = vm_number(vm, symbol, VM_SYMBOL_LENGTH, 2);

    if (!length || length >= size ||
        !memory_read(&vm->memory, vm_field(vm, symbol, VM_SYMBOL_BODY), buffer, length) ||
        memchr(buffer, '\0', length))
        return NULL;
    buffer[length] = '\0';
    return join_surrogates(buffer);
}

char *vm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index, char *buffer, size_t size)
{
    uint64_t entries = vm_field(vm, pool, VM_POOL_SIZE);

    if (!entries)
        return NULL;
    /* The lowest bit may be a tag. */
    return vm_symbol(vm,
                     memory_word(&vm->memory, entries + index * sizeof(uint64_t)) & ~UINT64_C(1),
                     buffer, size);
}
