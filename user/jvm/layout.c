#include "jvm/layout.h"

#include "jvm/layout_heap.h"
#include "jvm/layout_outside.h"
#include "jvm/layout_shenandoah.h"
#include "jvm/layout_threads.h"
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
    layout->abandons_collections = vm_flag_on(vm, FLAG_SERIAL) || vm_flag_on(vm, FLAG_CMS);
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

static void plan_statistics(struct jvm *jvm)
{
    struct statistics_layout *statistics = &jvm->layout.statistics;

    statistics->threads_total = jvm_symbol(jvm, SYM_THREADS_TOTAL);
    if (!statistics->threads_total)
        statistics->threads_total = vm_address(&jvm->vm, VM_THREAD_COUNT);
    statistics->threads_running = jvm_symbol(jvm, SYM_THREADS_RUNNING);
    /* Newer JVMs wait for each thread that they find running. */
    statistics->threads_waited_for = statistics->threads_running
                                         ? statistics->threads_running
                                         : jvm_symbol(jvm, SYM_THREADS_WAITED_FOR);
    if (!vm_pins_objects(&jvm->vm))
        statistics->threads_jni_critical = jvm_symbol(jvm, SYM_THREADS_JNI_CRITICAL);
    statistics->table = jvm_symbol(jvm, SYM_STATISTICS);
    statistics->table_row = jvm_symbol(jvm, SYM_STATISTICS_ROW);
    if (jvm_symbol(jvm, SYM_SAFEPOINT_STATE) && hook_function(jvm, SYM_PAGE_TRAP, HOOK_PAGE_TRAP))
        statistics->state = jvm_symbol(jvm, SYM_SAFEPOINT_STATE);
}

static void plan_cleanup_tasks(struct jvm *jvm)
{
    enum symbol timer = has_function(jvm, SYM_LOGGED_TIMER) ? SYM_LOGGED_TIMER : SYM_PRINTED_TIMER;

    if (jvm->exact && has_function(jvm, SYM_CLEANUP) &&
        hook_function(jvm, SYM_TIMER_END, HOOK_TASK_END))
        hook_function(jvm, timer, HOOK_TASK_BEGIN);
}

bool plan_layout(struct jvm *jvm, struct libjvm_file file, const struct jvm_options *options,
                 struct failure *failure)
{
    if (!plan_safepoints(jvm, options->hooks, failure))
        return false;
    plan_collections(jvm, options->hooks);
    plan_threads(jvm);
    plan_requests(jvm);
    plan_statistics(jvm);
    if (vm_flag_on(&jvm->vm, FLAG_SHENANDOAH))
        plan_shenandoah_cycles(jvm, file);
    else
        plan_stalls(jvm, file);
    plan_heap(jvm);
    if (options->detail) {
        plan_handshakes(jvm, file);
        plan_cleanup_tasks(jvm);
    }
    move_to_cheap_instructions(jvm, file);
    plan_samples(jvm);
    return true;
}
