#include "jvm/layout_heap.h"

#include <stdlib.h>

#include "jvm/operations.h"
#include "jvm/sites.h"
#include "jvm/thread_lists.h"

#define WORD_BYTES 8
#define OLD_LIST_THREADS 16 /* in JDK 11's ThreadsList, which starts with its length */
#define Z_PARTITION_STRIDE 4096
#define SAME_FILE_BYTES 1024 /* one source file's statics lie this close together */

#define WORD(address) ((struct term){address, 1, TERM_WORD})
#define WORDS(address, factor) ((struct term){address, factor, TERM_WORD})
#define FILLED(pointer) ((struct term){pointer, 1, TERM_FILLED})
#define SIZE(pointer) ((struct term){pointer, 1, TERM_SIZE})
#define OLD ((struct term){.address = 1, 1, TERM_OLD})
#define SUM(jvm, figure, ...)                                                                      \
    set_sum(jvm, figure, (struct term[]){__VA_ARGS__}, COUNT_OF(((struct term[]){__VA_ARGS__})))

/* A sum that lacks a term is left as it was. */
static void set_sum(struct jvm *jvm, enum heap_figure figure, const struct term *terms,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!terms[i].address || !terms[i].factor)
            return;
    for (size_t i = 0; i < MAX_TERMS; i++)
        jvm->layout.heap.terms[figure][i] = i < count ? terms[i] : (struct term){0};
}

/* A field that is as wide as the JVM says. */
static struct term count_in(const struct vm *vm, uint64_t object, enum vm_entry field)
{
    size_t bytes = vm->shapes[field].bytes;

    if (bytes && bytes < sizeof(int32_t))
        return (struct term){0};
    return (struct term){vm_field(vm, object, field), 1,
                         bytes == sizeof(int32_t) ? TERM_INT : TERM_WORD};
}

/* The addresses of the pointers to them. The survivor space is the occupied one. */
struct spaces {
    uint64_t eden, survivor, old;
    enum vm_entry top, bottom, end;
};

static void plan_spaces(struct jvm *jvm, struct spaces spaces)
{
    struct heap_layout *heap = &jvm->layout.heap;
    const struct vm *vm = &jvm->vm;

    if (!vm_has(vm, spaces.top) || !vm_has(vm, spaces.bottom) || !vm_has(vm, spaces.end))
        return;
    heap->space_top = vm_offset(vm, spaces.top);
    heap->space_bottom = vm_offset(vm, spaces.bottom);
    heap->space_end = vm_offset(vm, spaces.end);
    SUM(jvm, HEAP_USED, FILLED(spaces.eden), FILLED(spaces.survivor), OLD);
    SUM(jvm, HEAP_COMMITTED, SIZE(spaces.eden), SIZE(spaces.survivor), SIZE(spaces.old));
}

/* CMS keeps no count of what is used, only of what is free. */
static void plan_free_lists(struct jvm *jvm, uint64_t pointer)
{
    const struct vm *vm = &jvm->vm;
    uint64_t space = memory_word(&vm->memory, pointer);
    uint64_t counts = vm_field(vm, vm_field(vm, space, VM_CMS_LISTS), VM_CMS_LIST_COUNT);

    jvm->layout.heap.free_list_bytes = (uint32_t)vm_entry(vm, VM_CMS_LIST_SIZE);
    SUM(jvm, HEAP_OLD, SIZE(pointer),
        WORDS(vm_field(vm, vm_pointer(vm, space, VM_CMS_DICTIONARY), VM_CMS_DICTIONARY_WORDS),
              -WORD_BYTES),
        WORDS(vm_field(vm, vm_field(vm, space, VM_CMS_BLOCK), VM_CMS_BLOCK_WORDS), -WORD_BYTES),
        {vm_has(vm, VM_CMS_LIST_SIZE) ? counts : 0, -WORD_BYTES, TERM_FREE_LISTS});
}

static void plan_serial_or_cms(struct jvm *jvm, uint64_t heap)
{
    const struct vm *vm = &jvm->vm;
    bool is_cms = vm_flag_on(vm, FLAG_CMS);
    uint64_t pair = vm_field(vm, heap, VM_GENERATIONS);
    uint64_t young = memory_word(&vm->memory, pair ? pair : vm_field(vm, heap, VM_YOUNG_GEN));
    uint64_t old =
        memory_word(&vm->memory, pair ? pair + WORD_BYTES : vm_field(vm, heap, VM_OLD_GEN));
    uint64_t old_space = vm_field(vm, old, is_cms ? VM_CMS_SPACE : VM_TENURED);

    plan_spaces(jvm, (struct spaces){vm_field(vm, young, VM_EDEN), vm_field(vm, young, VM_SURVIVOR),
                                     old_space, VM_TOP, VM_BOTTOM, VM_END});
    if (is_cms)
        plan_free_lists(jvm, old_space);
    else
        SUM(jvm, HEAP_OLD, FILLED(old_space));
}

static void plan_parallel(struct jvm *jvm, uint64_t heap)
{
    const struct vm *vm = &jvm->vm;
    uint64_t young = vm_pointer(vm, heap, VM_PS_YOUNG_GEN);
    uint64_t old_space = vm_field(vm, vm_pointer(vm, heap, VM_PS_OLD_GEN), VM_PS_TENURED);

    plan_spaces(jvm, (struct spaces){vm_field(vm, young, VM_PS_EDEN),
                                     vm_field(vm, young, VM_PS_SURVIVOR), old_space, VM_PS_TOP,
                                     VM_PS_BOTTOM, VM_PS_END});
    SUM(jvm, HEAP_OLD, FILLED(old_space));
    /* With NUMA eden has a part per node, and its top says little. */
    if (vm_flag_on(vm, FLAG_NUMA))
        jvm->layout.heap.terms[HEAP_USED][0].kind = TERM_NONE;
}

static struct term regions_in(const struct jvm *jvm, uint64_t heap, enum vm_entry set)
{
    const struct vm *vm = &jvm->vm;
    uint64_t count = vm_field(vm, vm_field(vm, heap, set), VM_G1_SET_LENGTH);

    /* JDK 8 counts a humongous object as one region, however many it takes. */
    if (vm_has(vm, VM_G1_SET_BYTES))
        return count_in(vm, count, VM_G1_SET_BYTES);
    return (struct term){
        count, (int32_t)least(most(jvm->about.jvm.sizes.region_bytes, 0), INT32_MAX), TERM_INT};
}

static void plan_g1(struct jvm *jvm, uint64_t heap)
{
    const struct vm *vm = &jvm->vm;
    uint64_t sizes = vm_pointer(vm, heap, VM_G1_MONITORING);

    SUM(jvm, HEAP_USED, count_in(vm, vm_pointer(vm, heap, VM_G1_ALLOCATOR), VM_G1_ALLOCATOR_USED));
    SUM(jvm, HEAP_USED, count_in(vm, heap, VM_G1_USED));
    SUM(jvm, HEAP_OLD, regions_in(jvm, heap, VM_G1_OLD_SET));
    SUM(jvm, HEAP_OLD, regions_in(jvm, heap, VM_G1_OLD_SET),
        regions_in(jvm, heap, VM_G1_ARCHIVE_SET));
    SUM(jvm, HEAP_HUMONGOUS, regions_in(jvm, heap, VM_G1_HUMONGOUS_SET));
    SUM(jvm, HEAP_COMMITTED, count_in(vm, sizes, VM_G1_EDEN_COMMITTED),
        count_in(vm, sizes, VM_G1_SURVIVOR_COMMITTED), count_in(vm, sizes, VM_G1_OLD_COMMITTED));
    hook_function(jvm, SYM_HUMONGOUS, HOOK_HUMONGOUS);
}

/* One for each NUMA node. */
static void plan_z_partitions(struct jvm *jvm, uint64_t allocator, enum heap_figure figure,
                              enum vm_entry field)
{
    const struct vm *vm = &jvm->vm;
    uint64_t first = vm_pointer(vm, vm_field(vm, allocator, VM_Z_PARTITIONS), VM_Z_FIRST_PARTITION);
    size_t count = vm_static(vm, VM_Z_PARTITION_COUNT, 4);
    struct term terms[MAX_TERMS];

    if (!first || count > MAX_TERMS)
        return;
    for (size_t i = 0; i < count; i++)
        terms[i] = count_in(vm, first + i * Z_PARTITION_STRIDE, field);
    set_sum(jvm, figure, terms, count);
}

static void plan_z(struct jvm *jvm, uint64_t heap)
{
    const struct vm *vm = &jvm->vm;
    /* A JVM that has both kinds of ZGC calls the older one X. */
    bool x = !vm_is_generational_z(vm) && vm_has(vm, VM_X_HEAP);
    uint64_t allocator = vm_field(vm, vm_field(vm, heap, x ? VM_X_HEAP : VM_Z_HEAP),
                                  x ? VM_X_ALLOCATOR : VM_Z_ALLOCATOR);

    SUM(jvm, HEAP_USED, count_in(vm, allocator, x ? VM_X_USED : VM_Z_USED));
    SUM(jvm, HEAP_COMMITTED,
        count_in(vm, vm_field(vm, allocator, VM_Z_PHYSICAL), VM_Z_PHYSICAL_CAPACITY));
    SUM(jvm, HEAP_COMMITTED, count_in(vm, allocator, x ? VM_X_CAPACITY : VM_Z_CAPACITY));
    plan_z_partitions(jvm, allocator, HEAP_USED, VM_Z_PARTITION_USED);
    plan_z_partitions(jvm, allocator, HEAP_COMMITTED, VM_Z_PARTITION_CAPACITY);
}

static void plan_shenandoah(struct jvm *jvm, uint64_t heap)
{
    const struct vm *vm = &jvm->vm;

    SUM(jvm, HEAP_USED,
        count_in(vm, vm_pointer(vm, heap, VM_SHENANDOAH_GENERATION),
                 VM_SHENANDOAH_GENERATION_USED));
    SUM(jvm, HEAP_USED, count_in(vm, heap, VM_SHENANDOAH_USED));
    SUM(jvm, HEAP_USED,
        count_in(vm, vm_pointer(vm, heap, VM_SHENANDOAH_FREE_SET), VM_SHENANDOAH_FREE_SET_USED));
    SUM(jvm, HEAP_COMMITTED, count_in(vm, heap, VM_SHENANDOAH_COMMITTED));
}

static void plan_metaspace(struct jvm *jvm)
{
    uint64_t pair = jvm_symbol(jvm, SYM_METASPACE_WORDS);

    SUM(jvm, HEAP_METASPACE, WORD(jvm->perfdata.metaspace));
    SUM(jvm, HEAP_METASPACE, WORDS(pair, WORD_BYTES), WORDS(pair + WORD_BYTES, WORD_BYTES));
    SUM(jvm, HEAP_METASPACE, WORDS(jvm_symbol(jvm, SYM_CLASS_WORDS), WORD_BYTES),
        WORDS(jvm_symbol(jvm, SYM_NONCLASS_WORDS), WORD_BYTES));
}

/* Only the JVMs whose samples cannot tell the string table from other roots have these symbols. */
static void plan_strings(struct jvm *jvm)
{
    const struct libjvm *library = jvm->library;
    uint64_t neighbour = library->symbols[SYM_STRING_STORAGE];

    for (size_t i = 0; neighbour && i < COUNT_OF(library->item_counts); i++)
        if (library->item_counts[i] - neighbour + SAME_FILE_BYTES < 2 * (uint64_t)SAME_FILE_BYTES)
            SUM(jvm, HEAP_STRINGS, WORD(library->item_counts[i] + jvm->bias));
}

/* JDK 11 has the array of later releases, but exports only its linked list, which must agree. */
static void plan_unexported_threads(struct jvm *jvm)
{
    const struct memory *memory = &jvm->vm.memory;
    uint64_t place = jvm_symbol(jvm, SYM_THREAD_LIST);
    thread_list linked = {0};

    read_java_threads(&jvm->vm, &linked);
    uint64_t array = memory_word(memory, memory_word(memory, place) + OLD_LIST_THREADS);
    uint64_t oldest = memory_word(memory, array);

    LIST_EACH (thread, linked) {
        if (*thread == oldest) {
            jvm->layout.heap.thread_list = place;
            jvm->layout.heap.list_threads = OLD_LIST_THREADS;
        }
    }
    free(linked.items);
}

static void plan_allocations(struct jvm *jvm)
{
    struct heap_layout *heap = &jvm->layout.heap;
    const struct vm *vm = &jvm->vm;

    heap->thread_bytes = vm_offset(vm, VM_ALLOCATED_BYTES);
    heap->list_length = vm_offset(vm, VM_LIST_LENGTH);
    heap->list_threads = vm_offset(vm, VM_LIST_THREADS);
    heap->exited_bytes = jvm_symbol(jvm, SYM_EXITED_BYTES);
    if (heap->thread_bytes && vm_has(vm, VM_LIST_LENGTH) && vm_has(vm, VM_LIST_THREADS))
        heap->thread_list = vm_address(vm, VM_THREAD_LIST);
    else if (heap->thread_bytes && vm_has(vm, VM_FIRST_THREAD))
        plan_unexported_threads(jvm);
}

static void plan_cycle_operations(struct jvm *jvm)
{
    for (size_t type = 0; type < jvm->operation_names.count && type < MAX_OPERATION_TYPES; type++)
        if (cycle_operation_kind(jvm->operation_names.items[type]) != GC_NONE)
            jvm->layout.heap.cycle_operations[type / 64] |= UINT64_C(1) << type % 64;
}

static void plan_failures(struct jvm *jvm, enum symbol report)
{
    jvm->tells_failures = has_function(jvm, report) && has_function(jvm, SYM_GC_START);
    if (jvm->tells_failures)
        hook_function(jvm, report, HOOK_EVACUATION_FAILURE);
}

/* Where releases keep a figure in different places, the last sum that this JVM has counts. */
void plan_heap(struct jvm *jvm)
{
    struct heap_layout *layout = &jvm->layout.heap;
    const struct term *used = layout->terms[HEAP_USED];
    const struct vm *vm = &jvm->vm;
    uint64_t heap = vm_static(vm, VM_HEAP, WORD_BYTES);
    bool is_concurrent = vm_flag_on(vm, FLAG_Z) || vm_flag_on(vm, FLAG_SHENANDOAH);

    if (vm_flag_on(vm, FLAG_SERIAL) || vm_flag_on(vm, FLAG_CMS))
        plan_serial_or_cms(jvm, heap);
    else if (vm_flag_on(vm, FLAG_PARALLEL))
        plan_parallel(jvm, heap);
    else if (vm_flag_on(vm, FLAG_G1))
        plan_g1(jvm, heap);
    else if (vm_flag_on(vm, FLAG_Z))
        plan_z(jvm, heap);
    else if (vm_flag_on(vm, FLAG_SHENANDOAH))
        plan_shenandoah(jvm, heap);
    if (is_concurrent) {
        plan_allocations(jvm);
    } else {
        plan_failures(jvm, vm_flag_on(vm, FLAG_G1) ? SYM_EVACUATION_FAILED : SYM_PROMOTION_FAILED);
        hook_function(jvm, SYM_REFERENCE_STATS, HOOK_REFERENCES);
    }
    plan_metaspace(jvm);
    plan_strings(jvm);
    plan_cycle_operations(jvm);
    layout->used = used[0].kind == TERM_WORD && !used[1].kind ? used[0].address : 0;
    layout->has_cycles = is_concurrent || vm_flag_on(vm, FLAG_G1) || vm_flag_on(vm, FLAG_CMS);
}
