#include "jvm/layout.h"

#include "jvm/java_names.h"
#include "jvm/layout_heap.h"
#include "jvm/layout_outside.h"
#include "jvm/operations.h"
#include "jvm/sites.h"

#define FIX_NO_SYMBOLS                                                                             \
    "install the JDK's debug symbols (such as openjdk-17-dbg), or see --debug-dir"

/* Returns whether symbols give the moments of stopping and release. */
static bool plan_phases(struct jvm *jvm, bool old_order)
{
    struct jvm_layout *layout = &jvm->layout;
    bool times_stored = jvm_symbol(jvm, SYM_BEGIN_TIME) && jvm_symbol(jvm, SYM_REACHED_TIME);
    bool type_stored = !old_order && jvm_symbol(jvm, SYM_OPERATION_TYPE) &&
                       jvm_symbol(jvm, SYM_OPERATION) && jvm->operation_names.count;

    if ((!old_order && !has_function(jvm, SYM_RELEASE)) ||
        (!times_stored && !has_function(jvm, SYM_REACHED)) ||
        (!type_stored && !has_function(jvm, SYM_EVALUATE)))
        return false;
    if (!old_order)
        hook_function(jvm, SYM_RELEASE, HOOK_RELEASE);
    if (times_stored) {
        layout->begin_time = jvm_symbol(jvm, SYM_BEGIN_TIME);
        layout->reached_time = jvm_symbol(jvm, SYM_REACHED_TIME);
        layout->cleanup_time = jvm_symbol(jvm, SYM_CLEANUP_TIME);
    } else {
        hook_function(jvm, SYM_REACHED, HOOK_REACHED);
    }
    if (type_stored) {
        layout->operation_type = jvm_symbol(jvm, SYM_OPERATION_TYPE);
        layout->operation = jvm_symbol(jvm, SYM_OPERATION);
    } else {
        hook_function(jvm, SYM_EVALUATE, HOOK_EVALUATE);
    }
    return true;
}

static bool refuse_hooks(const struct jvm *jvm, enum hooks_choice choice, struct failure *failure)
{
    if (choice == HOOKS_USDT)
        return fail(failure, REFUSED_NO_HOOKS,
                    "its libjvm.so has no USDT probes; leave out --hooks usdt");
    if (jvm->library->has_symtab)
        return fail(
            failure, REFUSED_NO_HOOKS,
            "its libjvm.so lacks the functions that gcbpf hooks; use a JDK with USDT probes");
    if (choice == HOOKS_SYMBOLS)
        return fail(failure, REFUSED_NO_HOOKS, "its libjvm.so has no symbols; " FIX_NO_SYMBOLS);
    return fail(failure, REFUSED_NO_HOOKS,
                "its libjvm.so has neither USDT probes nor symbols; " FIX_NO_SYMBOLS);
}

static bool plan_safepoints(struct jvm *jvm, enum hooks_choice choice, struct failure *failure)
{
    const struct usdt_sites *sites = &jvm->library->usdt;
    bool usdt =
        choice != HOOKS_SYMBOLS && usdt_count(sites, HOOK_BEGIN) && usdt_count(sites, HOOK_END);
    /* The linked list of threads went away when the order of the end changed. */
    bool old_order = jvm->library->has_symtab ? has_function(jvm, SYM_OLD_END)
                                              : vm_has(&jvm->vm, VM_FIRST_THREAD);
    enum symbol begin = old_order ? SYM_OLD_BEGIN : SYM_BEGIN,
                end = old_order ? SYM_OLD_END : SYM_END;

    if (usdt) {
        hook_usdt(jvm, HOOK_BEGIN);
        hook_usdt(jvm, HOOK_END);
    } else if (choice != HOOKS_USDT && has_function(jvm, begin) && has_function(jvm, end)) {
        hook_function(jvm, begin, HOOK_BEGIN);
        hook_function(jvm, end, HOOK_END);
    }
    if (jvm->site_count < 2)
        return refuse_hooks(jvm, choice, failure);
    bool exact = plan_phases(jvm, old_order);

    if (!exact && usdt && usdt_count(sites, HOOK_VMOP_END)) {
        hook_usdt(jvm, HOOK_VMOP_BEGIN);
        hook_usdt(jvm, HOOK_VMOP_END);
    }
    jvm->layout.releases_early = !old_order;
    jvm->about.jvm.hooks = usdt ? "usdt" : "symbols";
    jvm->about.jvm.timing = exact ? "exact" : "estimated";
    jvm->exact = exact;
    return true;
}

static void plan_collections(struct jvm *jvm, enum hooks_choice choice)
{
    struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;
    bool concurrent = vm_flag_on(vm, FLAG_Z) || vm_flag_on(vm, FLAG_SHENANDOAH);
    size_t cycle_tracers = 0;

    layout->cause = jvm->perfdata.cause;
    layout->last_cause = jvm->perfdata.last_cause;
    layout->cause_outlasts_pauses = concurrent && !vm_is_generational_z(vm);
    layout->next_gc_id = jvm_symbol(jvm, SYM_NEXT_GC_ID);
    if (has_function(jvm, SYM_GC_START) && has_function(jvm, SYM_GC_END)) {
        hook_function(jvm, SYM_GC_START, HOOK_GC_START);
        /* The end's report always gets there, and its own first instruction is costly to probe. */
        hook_function(jvm, has_function(jvm, SYM_GC_EVENT) ? SYM_GC_EVENT : SYM_GC_END,
                      HOOK_GC_END);
    } else if (choice != HOOKS_SYMBOLS && !concurrent) {
        hook_usdt(jvm, HOOK_USDT_GC_BEGIN);
        hook_usdt(jvm, HOOK_USDT_GC_END);
        layout->minor_count = jvm->perfdata.full_count ? jvm->perfdata.minor_count : 0;
        layout->full_count = jvm->perfdata.full_count;
    }
    LIST_EACH (vtable, jvm->library->vtables) {
        const struct tracer_kind *tracer = tracer_named(vtable->class_name);

        if (tracer && tracer->kind == GC_OTHER && cycle_tracers < MAX_CYCLE_TRACERS)
            layout->cycle_tracers[cycle_tracers++] = vtable->address + jvm->bias;
    }
}

static void plan_requests(struct jvm *jvm)
{
    for (size_t code = 0; code < jvm->gc_causes.count && code < 64; code++)
        jvm->layout.requested_causes |= (uint64_t)gc_cause_has_a_caller(jvm->gc_causes.items[code])
                                        << code;
    /* Elsewhere the operation itself leads to the caller. */
    if (!jvm->exact || vm_flag_on(&jvm->vm, FLAG_Z) || vm_flag_on(&jvm->vm, FLAG_SHENANDOAH))
        hook_function(jvm, SYM_SYSTEM_GC, HOOK_SYSTEM_GC);
}

static void plan_samples(struct jvm *jvm)
{
    const struct region *code =
        libjvm_region(jvm->library, jvm->layout.sites[0].address - jvm->bias);

    jvm->layout.code_start = code ? code->address + jvm->bias : 0;
    jvm->layout.code_bytes = code ? code->bytes : 0;
}

static void plan_threads(struct jvm *jvm)
{
    struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;
    uint64_t anchor = vm_entry(vm, VM_ANCHOR);
    uint64_t after_known_fields = vm_entry(vm, VM_PROCESSED_THREAD) + sizeof(uint64_t);

    layout->threads_total = jvm_symbol(jvm, SYM_THREADS_TOTAL);
    if (!layout->threads_total)
        layout->threads_total = vm_entry(vm, VM_THREAD_COUNT);
    layout->threads_running = jvm_symbol(jvm, SYM_THREADS_RUNNING);
    layout->thread_from_pthread = threads_pthread_offset(jvm->threads);
    if (vm_has(vm, VM_OSTHREAD_TID)) {
        layout->osthread = (uint32_t)vm_entry(vm, VM_OSTHREAD);
        layout->osthread_tid = (uint32_t)vm_entry(vm, VM_OSTHREAD_TID);
    }
    /* _gc_id is not exported, but it is all that a NamedThread has after its exported fields. */
    if (vm_has(vm, VM_PROCESSED_THREAD) &&
        vm_entry(vm, VM_NAMED_THREAD_SIZE) == after_known_fields + sizeof(uint64_t))
        layout->thread_gc_id = (uint32_t)after_known_fields;
    else if (!vm_has(vm, VM_GENERATIONS))
        layout->next_gc_id = 0; /* only Java 8's tracers take the next id as they start */
    if (anchor && vm_has(vm, VM_POLL_PC) && vm_has(vm, VM_LAST_SP) && vm_has(vm, VM_LAST_PC) &&
        vm_has(vm, VM_LAST_FP)) {
        layout->thread_state = (uint32_t)vm_entry(vm, VM_THREAD_STATE);
        layout->poll_pc = (uint32_t)vm_entry(vm, VM_POLL_PC);
        layout->last_sp = (uint32_t)(anchor + vm_entry(vm, VM_LAST_SP));
        layout->last_pc = (uint32_t)(anchor + vm_entry(vm, VM_LAST_PC));
        layout->last_fp = (uint32_t)(anchor + vm_entry(vm, VM_LAST_FP));
        layout->stack_base = (uint32_t)vm_entry(vm, VM_STACK_BASE);
        layout->virtual_thread = (uint32_t)vm_entry(vm, VM_VIRTUAL_THREAD);
    }
}

bool plan_layout(struct jvm *jvm, struct libjvm_file file, const struct jvm_options *options,
                 struct failure *failure)
{
    if (!plan_safepoints(jvm, options->hooks, failure))
        return false;
    plan_collections(jvm, options->hooks);
    plan_threads(jvm);
    plan_requests(jvm);
    plan_stalls_and_phases(jvm, file);
    plan_heap(jvm);
    if (options->detail)
        plan_handshakes(jvm, file);
    move_to_cheap_instructions(jvm, file);
    plan_samples(jvm);
    jvm->layout.names = java_name_layout(&jvm->vm);
    return true;
}
