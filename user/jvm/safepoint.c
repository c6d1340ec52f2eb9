#include "jvm/safepoint.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "jvm/operations.h"

static uint64_t read_symbol(const struct jvm *jvm, enum symbol symbol, size_t bytes)
{
    return memory_number(&jvm->vm.memory, jvm_symbol(jvm, symbol), bytes);
}

bool jvm_tells_safepoints(const struct jvm *jvm)
{
    return jvm_symbol(jvm, SYM_SAFEPOINT_STATE) && jvm_symbol(jvm, SYM_VM_THREAD);
}

static bool shares_our_clock(const struct jvm *jvm)
{
    struct stat ours = {0}, its = {0};

    fstatat(AT_FDCWD, "/proc/self/ns/time", &ours, 0);
    fstatat(jvm->process.directory, "ns/time", &its, 0);
    return ours.st_ino == its.st_ino;
}

static int64_t age_ns(const struct jvm *jvm)
{
    uint64_t begin_ns = read_symbol(jvm, SYM_BEGIN_TIME, 8);
    uint64_t since_origin_ns = read_symbol(jvm, SYM_OLD_BEGIN_TIME, 8);
    uint64_t origin_ns = read_symbol(jvm, SYM_OLD_TIME_ORIGIN, 8);
    uint64_t now_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);

    if (!begin_ns && origin_ns && since_origin_ns)
        begin_ns = origin_ns + since_origin_ns;
    return begin_ns && begin_ns <= now_ns && shares_our_clock(jvm) ? (int64_t)(now_ns - begin_ns)
                                                                   : UNKNOWN;
}

/* Newer JVMs begin their clock before they wait for the collector's threads, and arm after it. */
static int phase_of(const struct jvm *jvm, uint64_t state)
{
    if (state == SAFEPOINT_REACHED)
        return PHASE_OPERATION;
    if (state == SAFEPOINT_REACHING ||
        (jvm_symbol(jvm, SYM_END_TIME) && jvm_reached_ns(jvm) == NOT_YET &&
         read_symbol(jvm, SYM_BEGIN_TIME, 8) > read_symbol(jvm, SYM_END_TIME, 8)))
        return PHASE_REACHING;
    return UNKNOWN;
}

static void read_operation(const struct jvm *jvm, struct safepoint *safepoint)
{
    const struct memory *memory = &jvm->vm.memory;
    struct operation_entry *operation = &safepoint->operation;
    uint64_t type = read_symbol(jvm, SYM_OPERATION_TYPE, 4);

    operation->address = read_symbol(jvm, SYM_OPERATION, 8);
    operation->identity = memory_word(memory, operation->address);
    operation->requester =
        operation->address ? memory_word(memory, operation->address + CALLING_THREAD_OFFSET) : 0;
    operation->requester_ns_tid = ns_tid_of(&jvm->vm, operation->requester);
    operation->requester_gc_id = -1;
    safepoint->operation_type = (int32_t)type;
    if (!jvm_symbol(jvm, SYM_OPERATION_TYPE))
        safepoint->pause.operation =
            operation_as_logged(libjvm_class_of(jvm->library, operation->identity - jvm->bias));
    else if (type < jvm->operation_names.count)
        safepoint->pause.operation = jvm->operation_names.items[type];
}

struct safepoint jvm_safepoint(const struct jvm *jvm)
{
    struct safepoint safepoint = {.pause = not_paused, .number = jvm_safepoint_count(jvm)};
    uint64_t state = read_symbol(jvm, SYM_SAFEPOINT_STATE, 4);

    safepoint.pause.phase = phase_of(jvm, state);
    if (safepoint.pause.phase == UNKNOWN)
        return safepoint;
    safepoint.pause.age_ns = age_ns(jvm);
    safepoint.is_armed = state == SAFEPOINT_REACHING;
    safepoint.vm_ns_tid = ns_tid_of(&jvm->vm, read_symbol(jvm, SYM_VM_THREAD, 8));
    read_operation(jvm, &safepoint);
    return safepoint;
}

struct found_pause jvm_long_pause(const struct jvm *jvm)
{
    struct safepoint safepoint = jvm_safepoint(jvm);
    int64_t age_ns = safepoint.pause.age_ns;

    /* A JVM that its program has destroyed stays in its last safepoint, with no VM thread. */
    if (safepoint.pause.phase == UNKNOWN || (age_ns != UNKNOWN && age_ns < NOTABLE_OPEN_NS) ||
        !threads_identify(jvm->threads, (struct thread_clues){.ns_tid = safepoint.vm_ns_tid}))
        return not_paused;
    return safepoint.pause;
}

uint64_t jvm_reached_ns(const struct jvm *jvm)
{
    uint64_t reached_ns = read_symbol(jvm, SYM_REACHED_TIME, 8);
    uint64_t begin_ns = read_symbol(jvm, SYM_BEGIN_TIME, 8);

    return begin_ns && reached_ns >= begin_ns ? reached_ns - begin_ns : NOT_YET;
}

struct running_handshake jvm_running_handshake(const struct jvm *jvm)
{
    const struct memory *memory = &jvm->vm.memory;
    uint64_t address = read_symbol(jvm, SYM_OPERATION, 8);

    if (!address ||
        !starts_with(libjvm_class_of(jvm->library, memory_word(memory, address) - jvm->bias),
                     "VM_Handshake"))
        return (struct running_handshake){0};
    return (struct running_handshake){address, memory_word(memory, address + CALLING_THREAD_OFFSET),
                                      memory_word(memory, jvm->perfdata.operations_time)};
}

uint64_t jvm_only_unsafe_thread(const struct jvm *jvm)
{
    struct thread_search found =
        threads_find(jvm->threads, jvm->layout.thread_state, jvm->layout.states.unsafe);

    return jvm->layout.thread_state && found.count == 1 ? found.first : 0;
}

const struct thread_identity *jvm_thread_at(const struct jvm *jvm, uint64_t thread)
{
    return threads_identify(
        jvm->threads,
        (struct thread_clues){.ns_tid = ns_tid_of(&jvm->vm, thread), .address = thread});
}

bool jvm_awaits_critical_section(const struct jvm *jvm, uint64_t *holder)
{
    const struct jvm_layout *layout = &jvm->layout;
    int32_t count = (int32_t)memory_number(&jvm->vm.memory, layout->critical_count, 4);
    /* Generational ZGC turns its count negative, and takes one more off. */
    bool is_wanted =
        layout->gc_wanted ? memory_number(&jvm->vm.memory, layout->gc_wanted, 1) : count < -1;

    *holder = is_wanted && layout->critical_depth
                  ? threads_find(jvm->threads, layout->critical_depth, ~UINT64_C(1)).first
                  : 0;
    return is_wanted && (*holder || count);
}
