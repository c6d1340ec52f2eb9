#include "capture/latecomer.h"

#include <unistd.h>

#include "assemble/critical.h"
#include "assemble/open_pause.h"
#include "jvm/safepoint.h"
#include "kernel/open_pauses.h"

#define END_PROBE_US 20000 /* from the JVM's own end of a safepoint, on a busy host */

static bool has_begun_another(const struct onlooker *onlooker)
{
    return __atomic_load_n(&onlooker->slot->begun, __ATOMIC_SEQ_CST);
}

static bool is_in(const struct safepoint *safepoint, int64_t number)
{
    return safepoint->pause.phase != UNKNOWN && safepoint->number == number;
}

void find_collectors_wait(const struct onlooker *onlooker, bool is_found_late)
{
    int64_t now_ns = kernel_now_ns(onlooker->kernel);
    uint64_t holder;

    if (!jvm_awaits_critical_section(onlooker->jvm, &holder))
        return;
    note_collectors_wait(onlooker->assembly, now_ns, is_found_late);
    note_holder(onlooker->assembly, jvm_thread_at(onlooker->jvm, holder), 1);
}

int64_t find_what_was_missed(const struct onlooker *onlooker)
{
    struct safepoint safepoint = jvm_safepoint(onlooker->jvm);

    find_collectors_wait(onlooker, true);
    return safepoint.pause.phase == UNKNOWN || has_begun_another(onlooker) ? UNKNOWN
                                                                           : safepoint.number;
}

bool drop_if_over(const struct onlooker *onlooker, int64_t number, int64_t open_ns)
{
    struct safepoint safepoint = jvm_safepoint(onlooker->jvm);

    if (is_in(&safepoint, number) || !jvm_is_running(onlooker->jvm))
        return false;
    usleep(END_PROBE_US);
    if (kernel_abandon_pause(onlooker->kernel, onlooker->slot->pause.vm.head.slot, open_ns))
        end_open_pause(onlooker->assembly, open_ns, kernel_now_ns(onlooker->kernel),
                       ENDED_BY_RELEASE);
    return true;
}

bool adopt_if_long(const struct onlooker *onlooker, int64_t number, int64_t attached_ns)
{
    struct safepoint safepoint = jvm_safepoint(onlooker->jvm);
    int64_t age_ns = safepoint.pause.age_ns;

    if (!is_in(&safepoint, number) || safepoint.vm_ns_tid <= 0 || has_begun_another(onlooker))
        return false;
    if (most(age_ns, kernel_now_ns(onlooker->kernel) - attached_ns) < NOTABLE_OPEN_NS)
        return true;
    return !kernel_look(
        onlooker->kernel,
        &(struct look_request){.index = onlooker->slot->pause.vm.head.slot,
                               .pid = (__u32)onlooker->jvm->process.pid,
                               .vm_ns_tid = (__u32)safepoint.vm_ns_tid,
                               .is_reached = safepoint.pause.phase == PHASE_OPERATION,
                               .operation_type = safepoint.operation_type,
                               .unseen_ns = age_ns},
        NULL, NULL);
}
