#include "jvm/layout_threads.h"

#include "jvm/code_cache.h"
#include "jvm/java_names.h"

static void plan_classes(struct jvm *jvm)
{
    struct thread_class *classes = jvm->layout.thread_classes;
    size_t count = 0;

    LIST_EACH (vtable, jvm->library->vtables) {
        const struct thread_kind *kind = kind_of_class(vtable->class_name);

        if (!kind || (kind->role != ROLE_GC && kind->role != ROLE_JAVA) ||
            count == MAX_THREAD_CLASSES)
            continue;
        /* The commonest is tried first. */
        size_t place = kind->role == ROLE_JAVA ? 0 : count;

        classes[count++] = classes[place];
        classes[place] =
            (struct thread_class){vtable->address + jvm->bias, cpu_class_of(kind), kind->is_pooled};
    }
}

static bool plan_states(struct jvm *jvm)
{
    const struct vm *vm = &jvm->vm;
    struct thread_states *states = &jvm->layout.states;

    states->native = vm_bit(vm, VM_IN_NATIVE);
    states->blocked = vm_bit(vm, VM_BLOCKED);
    states->unsafe = vm_bit(vm, VM_IN_VM) | vm_bit(vm, VM_LEAVING_VM) | vm_bit(vm, VM_IN_JAVA) |
                     vm_bit(vm, VM_LEAVING_JAVA);
    states->running =
        states->native | vm_bit(vm, VM_LEAVING_NATIVE) | states->unsafe | states->blocked;
    return states->native && states->blocked && vm_bit(vm, VM_IN_VM) && vm_bit(vm, VM_IN_JAVA);
}

static void plan_last_frame(struct jvm *jvm)
{
    struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;
    uint32_t anchor = vm_offset(vm, VM_ANCHOR);

    if (!anchor || !vm_has(vm, VM_POLL_PC) || !vm_has(vm, VM_LAST_SP) || !vm_has(vm, VM_LAST_PC) ||
        !vm_has(vm, VM_LAST_FP))
        return;
    if (plan_states(jvm))
        layout->thread_state = vm_offset(vm, VM_THREAD_STATE);
    layout->poll_pc = vm_offset(vm, VM_POLL_PC);
    layout->last_sp = anchor + vm_offset(vm, VM_LAST_SP);
    layout->last_pc = anchor + vm_offset(vm, VM_LAST_PC);
    layout->last_fp = anchor + vm_offset(vm, VM_LAST_FP);
    layout->method_from_fp = interpreter_method_slot(vm) * (int32_t)sizeof(uint64_t);
    layout->stack_base = vm_offset(vm, VM_STACK_BASE);
    layout->virtual_thread = vm_offset(vm, VM_VIRTUAL_THREAD);
}

void plan_threads(struct jvm *jvm)
{
    struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;
    uint64_t after_known_fields = vm_offset(vm, VM_PROCESSED_THREAD) + sizeof(uint64_t);

    if (vm_has(vm, VM_OSTHREAD_TID)) {
        layout->osthread = vm_offset(vm, VM_OSTHREAD);
        layout->osthread_tid = vm_offset(vm, VM_OSTHREAD_TID);
    }
    /* _gc_id is not exported, but it is all that a NamedThread has after its exported fields. */
    if (vm_has(vm, VM_PROCESSED_THREAD) &&
        vm_entry(vm, VM_NAMED_THREAD_SIZE) == after_known_fields + sizeof(uint64_t))
        layout->thread_gc_id = (uint32_t)after_known_fields;
    else if (!vm_has(vm, VM_GENERATIONS))
        layout->next_gc_id = 0; /* only Java 8's tracers take the next id as they start */
    plan_classes(jvm);
    plan_last_frame(jvm);
    layout->names = java_name_layout(vm);
}
