/* A JVM's memory, read through its own description of its layout. */
#pragma once

#include "jvm/libjvm.h"
#include "jvm/memory.h"

enum vm_entry {
#define ENTRY(id, name) VM_##id,
#define ALIAS(id, name)
#include "jvm/vmstructs.def"
    VM_ENTRIES,
};

enum vm_flag {
    FLAG_SERIAL,
    FLAG_PARALLEL,
    FLAG_CMS,
    FLAG_G1,
    FLAG_Z,
    FLAG_SHENANDOAH,
    FLAG_EPSILON,
    FLAG_PAR_NEW,
    FLAG_Z_GENERATIONAL,
    FLAG_EVACUATION_TRACKING,
    FLAG_NUMA,
    FLAG_COMPRESSED_OOPS,
    FLAG_COMPRESSED_CLASSES,
    FLAG_COMPACT_HEADERS,
    FLAG_PRETOUCH,
    FLAG_LOOP_SAFEPOINTS,
    FLAG_CONCURRENT_EXPLICIT_GC,
    FLAG_DUMP_ON_OOM,
    FLAG_GC_WORKERS, /* the flags before this are booleans, and those after it are sizes */
    FLAG_HEAP_INITIAL,
    FLAG_HEAP_MAX,
    FLAG_YOUNG_MIN,
    FLAG_YOUNG_MAX,
    FLAG_METASPACE_THRESHOLD,
    FLAG_METASPACE_MAX,
    FLAG_CODE_CACHE,
    FLAG_DIRECT_MAX,
    FLAG_PAUSE_GOAL,
    VM_FLAGS,
};

extern const char *const vm_flag_names[];

struct vm {
    struct memory memory;
    int64_t entries[VM_ENTRIES]; /* UNKNOWN where this JVM has none */
    int64_t flags[VM_FLAGS];     /* likewise */
    struct field_shape {
        bool is_static, is_instance;
        uint8_t bytes; /* 0 unless it is a number whose size the tables give */
    } shapes[VM_ENTRIES];
};

/* `bias` is what the loader added to the library's addresses. */
void vm_read_tables(struct vm *vm, const uint64_t *symbols, uint64_t bias);
void vm_read_flags(struct vm *vm);

static inline bool vm_has(const struct vm *vm, enum vm_entry entry)
{
    return vm->entries[entry] != UNKNOWN;
}

static inline bool vm_flag_on(const struct vm *vm, enum vm_flag flag)
{
    return vm->flags[flag] > 0;
}

/* Releases with only one kind of ZGC have no ZGenerational flag, and UNKNOWN counts as true. */
static inline bool vm_is_generational_z(const struct vm *vm)
{
    return vm_flag_on(vm, FLAG_Z) && vm_has(vm, VM_Z_LOAD_SHIFT) && vm->flags[FLAG_Z_GENERATIONAL];
}

/* Whether a JNI critical section pins its object, instead of holding off collections. */
static inline bool vm_pins_objects(const struct vm *vm)
{
    return vm_flag_on(vm, FLAG_SHENANDOAH) || vm_flag_on(vm, FLAG_EPSILON) ||
           (vm_flag_on(vm, FLAG_G1) && vm_has(vm, VM_G1_PINNED_COUNT));
}

/* These give 0 when anything on the way is missing, so that they can be chained. */
uint64_t vm_entry(const struct vm *vm, enum vm_entry entry);   /* a size, or a constant */
uint32_t vm_offset(const struct vm *vm, enum vm_entry field);  /* of an instance's field */
uint64_t vm_address(const struct vm *vm, enum vm_entry field); /* of a static one */
uint64_t vm_bit(const struct vm *vm, enum vm_entry constant);  /* 1 << constant */
/* The address of a field of either kind. */
uint64_t vm_field(const struct vm *vm, uint64_t object, enum vm_entry field);
uint64_t vm_pointer(const struct vm *vm, uint64_t object, enum vm_entry field);
/* `bytes` counts only where the tables do not give the size. */
uint64_t vm_number(const struct vm *vm, uint64_t object, enum vm_entry field, size_t bytes);
uint64_t vm_static(const struct vm *vm, enum vm_entry entry, size_t bytes);
uint64_t vm_packed_number(const struct vm *vm, uint64_t *at); /* moves `at` past it */
/* For a constant that the oldest releases do not export. */
int32_t vm_constant(const struct vm *vm, enum vm_entry constant, int32_t otherwise);
/* The text of a HotSpot Symbol, or NULL if it cannot be read or does not fit. */
char *vm_symbol(const struct vm *vm, uint64_t symbol, char *buffer, size_t size);
char *vm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index, char *buffer, size_t size);
