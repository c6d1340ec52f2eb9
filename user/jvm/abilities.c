#include "jvm/abilities.h"

#include <stdlib.h>

#include "jvm/java_stack.h"
#include "jvm/safepoint.h"
#include "jvm/sites.h"
#include "jvm/stack_copy.h"

#define NEEDS_SYMBOLS "install the JDK's debug symbols, or see --debug-dir"
#define NEW_LAYOUT "unknown: this JVM's layout is new to gcbpf"
#define TRIED_THREADS 16

static void add(abilities *list, const char *topic, bool works, const char *gives,
                const char *why_not)
{
    *APPEND(*list) = (struct ability){topic, works, works ? gives : why_not};
}

static const char *for_symbols(const struct jvm *jvm)
{
    return jvm->library->has_symtab ? NEW_LAYOUT : "unknown; " NEEDS_SYMBOLS;
}

/* Every JVM has threads that wait in Java code, such as the reference handler. */
static bool decodes_a_stack(const struct jvm *jvm)
{
    struct stack_event *stack = must_alloc(sizeof(*stack));
    struct arena arena = {0};
    thread_list threads = {0};
    bool has_decoded = false;

    read_java_threads(&jvm->vm, &threads);
    for (size_t i = 0; !has_decoded && i < threads.count; i += threads.count / TRIED_THREADS + 1)
        for (size_t end = 0; !has_decoded && end < 2; end++)
            has_decoded =
                copy_java_stack(jvm, threads.items[end ? threads.count - 1 - i : i], NULL, stack) &&
                decode_java_stack(&jvm->vm, stack, &arena).count > 1;
    free(threads.items);
    arena_free(&arena);
    free(stack);
    return has_decoded;
}

static void add_of_threads(abilities *list, const struct jvm *jvm)
{
    const struct jvm_layout *layout = &jvm->layout;
    const struct statistics_layout *counts = &layout->statistics;
    bool has_stacks = threads_key_offset(jvm->threads) && decodes_a_stack(jvm);

    add(list, "thread names", layout->names.eetop, "read in full",
        "cut to 15 bytes: this JVM's layout is new to gcbpf");
    add(list, "thread roles", layout->thread_classes[1].vtable, "known from their classes",
        jvm->library->has_symtab ? "known only from their names"
                                 : "known only from their names; " NEEDS_SYMBOLS);
    add(list, "thread counts",
        counts->threads_waited_for && counts->state &&
            (counts->threads_jni_critical || vm_pins_objects(&jvm->vm)),
        "known", for_symbols(jvm));
    add(list, "Java stacks", has_stacks, "readable", NEW_LAYOUT);
    add(list, "late threads", has_stacks && layout->thread_state, "named, with their method",
        "their method is " NEW_LAYOUT);
}

static bool has_figure(const struct jvm *jvm, enum heap_figure figure)
{
    const struct term *terms = jvm->layout.heap.terms[figure];

    for (size_t i = 0; i < MAX_TERMS; i++)
        if (terms[i].kind == TERM_OLD && !jvm->layout.heap.terms[HEAP_OLD][0].kind)
            return false;
    return terms[0].kind;
}

static void add_of_heap(abilities *list, const struct jvm *jvm, bool is_concurrent)
{
    const struct heap_layout *heap = &jvm->layout.heap;
    bool has_parts = vm_flag_on(&jvm->vm, FLAG_PARALLEL) && vm_flag_on(&jvm->vm, FLAG_NUMA);

    add(list, "heap sizes", has_figure(jvm, HEAP_USED) && has_figure(jvm, HEAP_COMMITTED), "known",
        has_parts || vm_flag_on(&jvm->vm, FLAG_EPSILON)
            ? "unknown: this collector keeps no count that can be read from outside"
            : NEW_LAYOUT);
    add(list, "metaspace", has_figure(jvm, HEAP_METASPACE), "known",
        jvm->perfdata.cause ? for_symbols(jvm) : "unknown with -XX:-UsePerfData");
    if (is_concurrent) {
        add(list, "allocation", heap->thread_list && heap->exited_bytes, "known", for_symbols(jvm));
    } else if (!vm_flag_on(&jvm->vm, FLAG_EPSILON)) {
        add(list, "old generation", has_figure(jvm, HEAP_OLD), "known", NEW_LAYOUT);
        add(list, "failures", jvm->tells_failures, "of evacuation or promotion are seen",
            for_symbols(jvm));
        add(list, "references", has_hook(jvm, HOOK_REFERENCES), "counted", for_symbols(jvm));
    }
}

static void add_of_cycles(abilities *list, const struct jvm *jvm)
{
    const struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;

    if (layout->heap.has_cycles)
        add(list, "cycles", has_hook(jvm, HOOK_GC_START) && layout->cycle_tracers[0], "seen",
            for_symbols(jvm));
    if (vm_flag_on(vm, FLAG_Z))
        add(list, "stalls",
            (has_hook(jvm, HOOK_Z_STALL) || has_hook(jvm, HOOK_Z_STALL_WITH_TIMER)) &&
                layout->allocation_stall,
            "seen", for_symbols(jvm));
    if (!vm_flag_on(vm, FLAG_SHENANDOAH))
        return;
    add(list, "stalls",
        has_hook(jvm, HOOK_ALLOC_FAILURE) || has_hook(jvm, HOOK_ALLOC_FAILURE_MAY_BLOCK), "seen",
        for_symbols(jvm));
    add(list, "cycles' phases", has_hook(jvm, HOOK_PHASE_START), "timed", for_symbols(jvm));
    add(list, "collection set", layout->evacuation.regions, "known", for_symbols(jvm));
    if (vm_flag_on(vm, FLAG_EVACUATION_TRACKING))
        add(list, "evacuated bytes", layout->evacuation.thread_counts, "known", for_symbols(jvm));
}

abilities list_abilities(const struct jvm *jvm)
{
    const struct jvm_layout *layout = &jvm->layout;
    abilities list = {0};

    add(&list, "phases", jvm->exact, "exact",
        jvm->library->has_symtab ? "estimated: this JVM's layout is new to gcbpf"
                                 : "estimated from USDT probes; " NEEDS_SYMBOLS);
    add(&list, "GC ids", layout->next_gc_id && has_hook(jvm, HOOK_GC_START), "known",
        for_symbols(jvm));
    add(&list, "GC causes", layout->cause || jvm->gc_causes.count, "known", for_symbols(jvm));
    add_of_heap(&list, jvm, vm_flag_on(&jvm->vm, FLAG_Z) || vm_flag_on(&jvm->vm, FLAG_SHENANDOAH));
    add_of_cycles(&list, jvm);
    add(&list, "activities", jvm->library->has_symtab, "recognised from its symbols",
        for_symbols(jvm));
    add_of_threads(&list, jvm);
    add(&list, "a pause at attach", jvm_tells_safepoints(jvm), "seen", for_symbols(jvm));
    return list;
}
