#include "jvm/layout_shenandoah.h"

#include "jvm/machine_code.h"
#include "jvm/sites.h"

static void plan_phases(struct jvm *jvm)
{
    /* Where there are both, a phase is the whole cycle. */
    bool is_divided = has_function(jvm, SYM_SUBPHASE_START);

    if (hook_function(jvm, is_divided ? SYM_SUBPHASE_END : SYM_PHASE_END, HOOK_PHASE_END))
        hook_function(jvm, is_divided ? SYM_SUBPHASE_START : SYM_PHASE_START, HOOK_PHASE_START);
}

static void plan_collection_set(struct jvm *jvm)
{
    const struct vm *vm = &jvm->vm;
    struct evacuation_layout *layout = &jvm->layout.evacuation;
    uint64_t heap = vm_static(vm, VM_HEAP, 8);
    bool has_generations = memory_word(&vm->memory, heap) ==
                           jvm_symbol(jvm, SYM_GENERATIONAL_HEAP) + VTABLE_HEADER_BYTES;

    layout->collected_states =
        vm_bit(vm, VM_REGION_COLLECTED) | vm_bit(vm, VM_REGION_COLLECTED_PINNED);
    layout->region_count = (uint32_t)vm_number(vm, heap, VM_REGION_COUNT, 8);
    layout->state = vm_offset(vm, VM_REGION_STATE);
    layout->bottom = vm_offset(vm, VM_REGION_BOTTOM);
    layout->top = vm_offset(vm, VM_REGION_TOP);
    if (vm_has(vm, VM_REGION_COLLECTED) && layout->region_count && layout->state &&
        layout->bottom && layout->top &&
        hook_function(jvm, has_generations ? SYM_EVACUATE_GENERATION : SYM_EVACUATE, HOOK_EVACUATE))
        layout->regions = vm_pointer(vm, heap, VM_REGIONS);
}

void plan_shenandoah_cycles(struct jvm *jvm, struct libjvm_file file)
{
    struct machine_code function;

    plan_phases(jvm);
    plan_collection_set(jvm);
    if (vm_flag_on(&jvm->vm, FLAG_EVACUATION_TRACKING))
        jvm->layout.evacuation.thread_counts =
            loaded_field(read_function(file, SYM_COUNT_EVACUATION, &function));
    hook_function(jvm, SYM_ALLOC_FAILURE, HOOK_ALLOC_FAILURE);
    hook_function(jvm, SYM_ALLOC_FAILURE_MAY_BLOCK, HOOK_ALLOC_FAILURE_MAY_BLOCK);
    /* It runs only if statistics are logged, and then zeroes the threads' sums. */
    if (has_function(jvm, SYM_PACING_RESET))
        jvm->layout.paced_seconds = summed_field(read_function(file, SYM_PACING_SUM, &function));
    if (jvm->layout.paced_seconds)
        hook_function(jvm, SYM_PACING_RESET, HOOK_PACING_RESET);
}
