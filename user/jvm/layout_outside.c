#include "jvm/layout_outside.h"

#include "jvm/machine_code.h"
#include "jvm/sites.h"

#define MAX_ENDINGS 3

static void plan_z(struct jvm *jvm)
{
    bool has_generations = vm_is_generational_z(&jvm->vm);
    /* A JVM that has both kinds of ZGC calls the older one X. */
    bool x = !has_generations && has_function(jvm, SYM_X_STALL);

    hook_function(jvm, x ? SYM_X_STALL : SYM_Z_STALL, HOOK_Z_STALL);
    if (!x)
        hook_function(jvm, SYM_Z_STALL_WITH_TIMER, HOOK_Z_STALL_WITH_TIMER);
    jvm->layout.allocation_stall = jvm_symbol(jvm, x ? SYM_X_ALLOCATION : SYM_Z_ALLOCATION);
    jvm->layout.relocation_stall = jvm_symbol(jvm, x ? SYM_X_RELOCATION : SYM_Z_RELOCATION);
    jvm->layout.critical_stall = jvm_symbol(jvm, has_generations ? SYM_Z_CRITICAL : SYM_Z_LOCKER);
}

static void plan_critical_sections(struct jvm *jvm, struct libjvm_file file)
{
    struct jvm_layout *layout = &jvm->layout;
    const struct vm *vm = &jvm->vm;
    bool spins = has_function(jvm, SYM_CRITICAL_ENTER);
    struct machine_code function;

    if (vm_pins_objects(vm))
        return;
    layout->critical_depth = incremented_field(
        read_function(file, spins ? SYM_CRITICAL_ENTER : SYM_CRITICAL_LOCK, &function));
    if (vm_is_generational_z(vm)) {
        layout->critical_count = jvm_symbol(jvm, SYM_Z_CRITICAL_COUNT);
        hook_function(jvm, SYM_Z_CRITICAL_BLOCK, HOOK_CRITICAL_BLOCK);
        return;
    }
    layout->gc_wanted = jvm_symbol(jvm, SYM_GC_WANTED);
    layout->critical_count = jvm_symbol(jvm, SYM_CRITICAL_COUNT);
    hook_function(jvm, SYM_CRITICAL_WAIT, HOOK_CRITICAL_WAIT);
    hook_function(jvm, SYM_CRITICAL_LOCK, HOOK_CRITICAL_WAIT);
    hook_function(jvm, SYM_CRITICAL_UNLOCK, HOOK_CRITICAL_LEAVE);
    hook_function(jvm, SYM_CRITICAL_ENTER, HOOK_CRITICAL_ENTER);
    if (spins && layout->critical_depth) /* only a holder tells this spinning from others */
        hook_function(jvm, SYM_SPIN_YIELD, HOOK_CRITICAL_SPIN);
}

void plan_stalls(struct jvm *jvm, struct libjvm_file file)
{
    if (vm_flag_on(&jvm->vm, FLAG_Z))
        plan_z(jvm);
    plan_critical_sections(jvm, file);
}

static bool hook_request(struct jvm *jvm, struct libjvm_file file, enum symbol symbol)
{
    struct machine_code function;
    uint64_t endings[MAX_ENDINGS];
    size_t count = find_endings(read_function(file, symbol, &function),
                                jvm->library->symbols[SYM_EXECUTE], endings, MAX_ENDINGS);

    if (!count || count > MAX_ENDINGS)
        return false;
    hook_function(jvm, symbol, HOOK_HANDSHAKE_BEGIN);
    for (size_t i = 0; i < count; i++)
        add_site(jvm, (struct hook_site){.address = endings[i],
                                         .hook = HOOK_HANDSHAKE_END,
                                         .argument_kind = ARGUMENT_UNKNOWN});
    return true;
}

void plan_handshakes(struct jvm *jvm, struct libjvm_file file)
{
    bool with_all = hook_request(jvm, file, SYM_HANDSHAKE_ALL);
    /* Where there are both, the shorter only passes the request on. */
    bool with_one = hook_request(jvm, file,
                                 has_function(jvm, SYM_HANDSHAKE_LISTED) ? SYM_HANDSHAKE_LISTED
                                                                         : SYM_HANDSHAKE_ONE);

    jvm->has_handshakes = with_all && with_one;
    if (with_all || with_one)
        hook_function(jvm, SYM_HANDSHAKE_TURN, HOOK_HANDSHAKE_TURN);
}
