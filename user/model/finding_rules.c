#include "model/finding_rules.h"

#include <string.h>

#include "base/utf8.h"
#include "model/purpose.h"
#include "model/work.h"

#define TELLING_PERCENT 40 /* of the time for which workers were busy */
#define CHAIN_PERCENT 70   /* of the idleness that one busy worker would leave */
#define MANY_STRINGS 200000
#define MUCH_HUMONGOUS_PERCENT 33
#define MUCH_WASTE_PERCENT 25

static int finding_of_activity(int activity, const struct pause *pause)
{
    /* Newer JVMs scan the string table along with their other weak roots. */
    if (activity == ACTIVITY_OTHER_ROOTS)
        return pause_last_gc(pause)->interned_strings >= MANY_STRINGS ? FINDING_STRING_TABLE
                                                                      : UNKNOWN;
    return name_index(finding_names, activity_names[activity]);
}

/* With many workers some idling is usual. For a chain, all but one must be idle. */
static bool follows_a_chain(const struct pause *pause, const struct jvm_info *jvm)
{
    int64_t workers = 0, work_ns = pause->breakdown[PART_WORK];
    int64_t idle_ns = most(pause->work[ACTIVITY_IDLE], 0);
    int64_t tracing_ns = most(pause->work[ACTIVITY_COPY], pause->work[ACTIVITY_MARK]);

    LIST_EACH (thread, pause->threads)
        workers += thread->role == ROLE_GC && thread->ns[ON_CPU] > 0;
    workers = jvm->gc_workers == UNKNOWN ? workers : least(workers, jvm->gc_workers);
    return workers > 1 && !pause_has_note(pause, "workers_exceed_cpus") &&
           tracing_ns > (work_ns - idle_ns) / 2 &&
           idle_ns >= scaled(work_ns, CHAIN_PERCENT * (workers - 1), 100 * workers);
}

static int finding_of_work(const struct pause *pause, const struct jvm_info *jvm)
{
    int64_t busy_ns = pause->breakdown[PART_WORK] - most(pause->work[ACTIVITY_IDLE], 0);
    int64_t best_ns = scaled(busy_ns, TELLING_PERCENT, 100);
    int best = UNKNOWN;

    if (!has_enough_samples(pause))
        return UNKNOWN;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        if (pause->work[activity] > best_ns && finding_of_activity(activity, pause) != UNKNOWN) {
            best = finding_of_activity(activity, pause);
            best_ns = pause->work[activity];
        }
    }
    return best == UNKNOWN && follows_a_chain(pause, jvm) ? FINDING_SERIAL_WORK : best;
}

int64_t humongous_waste_percent(const struct gc *gc, const struct jvm_info *jvm)
{
    int64_t region_bytes = jvm->sizes.region_bytes, bytes = gc->humongous_object_bytes;

    if (region_bytes <= 0 || bytes <= 0)
        return 0;
    int64_t empty_bytes = (region_bytes - bytes % region_bytes) % region_bytes;

    return scaled(100, empty_bytes, bytes + empty_bytes);
}

static bool is_largely_humongous(const struct gc *gc, const struct jvm_info *jvm)
{
    return jvm->sizes.heap_max_bytes > 0 &&
           gc->humongous_bytes >= scaled(jvm->sizes.heap_max_bytes, MUCH_HUMONGOUS_PERCENT, 100);
}

/* Why the collector ran short of room, if it did. */
static int find_shortage(const struct pause *pause, const struct situation *situation)
{
    const struct gc *gc = pause_last_gc(pause);
    const struct jvm_info *jvm = situation->jvm;
    bool is_full_gc = pause_kind(pause) == GC_FULL, has_failed = pause_failed_evacuation(pause);

    if (situation->heap->is_full)
        return is_largely_humongous(gc, jvm) &&
                       humongous_waste_percent(gc, jvm) >= MUCH_WASTE_PERCENT
                   ? FINDING_HUMONGOUS
                   : FINDING_HEAP_FULL;
    if (pause_purpose(pause) == FINDING_HUMONGOUS ||
        ((is_full_gc || has_failed) && is_largely_humongous(gc, jvm)))
        return FINDING_HUMONGOUS;
    if (has_failed || (is_full_gc && situation->last_shortage == FINDING_EVACUATION_FAILURE))
        return FINDING_EVACUATION_FAILURE;
    if (pause_has_note(pause, "degenerated_gc") || pause_has_note(pause, "full_gc"))
        return FINDING_ALLOCATION_STALL;
    return UNKNOWN;
}

bool dumps_for_lack_of_memory(const struct pause *pause, const struct situation *situation)
{
    const struct requester *requester = &pause->requester;
    const char *frame = requester->java.stack.count ? requester->java.stack.items[0] : "";

    if (!same_text(pause->operation, "HeapDumper") || pause->gc.count || requester->client.comm ||
        same_text(requester->thread, "Attach Listener") ||
        strstr(or_else(frame, ""), ".management."))
        return false;
    /* Older recordings have neither the flag nor the maximum. */
    return situation->jvm->sizes.heap_max_bytes == UNKNOWN
               ? situation->heap->is_full
               : jvm_has_flag(situation->jvm, "HeapDumpOnOutOfMemoryError");
}

/* Why the pause need not have been, or UNKNOWN for an ordinary collection. */
static int find_reason(const struct pause *pause, const struct situation *situation)
{
    int purpose = pause_purpose(pause);

    if (pause_is_mostly_cleanup(pause))
        return FINDING_CLEANUP;
    if (dumps_for_lack_of_memory(pause, situation))
        return situation->last_shortage == FINDING_METASPACE ? FINDING_METASPACE
                                                             : FINDING_HEAP_FULL;
    /* Dead classes take as long to unload, whatever has started the cycle. */
    if (pause_kind(pause) == GC_OTHER && purpose != FINDING_EXPLICIT_GC &&
        finding_of_work(pause, situation->jvm) == FINDING_CLASS_UNLOADING)
        return FINDING_CLASS_UNLOADING;
    if (purpose != UNKNOWN && purpose != FINDING_HUMONGOUS)
        return purpose;
    return pause->gc.count ? find_shortage(pause, situation) : UNKNOWN;
}

struct charges charge_pause(const struct pause *pause, const struct situation *situation)
{
    enum cause cause = pause_cause(pause);
    struct charge reason = {find_reason(pause, situation), pause->duration_ns}, none = {UNKNOWN, 0};

    if (!cause_is_healthy((int)cause)) {
        struct charge wait = {name_index(finding_names, cause_names[cause]), pause->duration_ns};

        if (reason.finding == UNKNOWN || pause_cause_ns(pause) == UNKNOWN)
            return (struct charges){{wait, none}};
        wait.ns = least(pause_cause_ns(pause), pause->duration_ns);
        reason.ns -= wait.ns;
        return wait.ns >= reason.ns ? (struct charges){{wait, reason}}
                                    : (struct charges){{reason, wait}};
    }
    if (reason.finding == UNKNOWN)
        reason.finding = finding_of_work(pause, situation->jvm);
    if (reason.finding == UNKNOWN && cause == CAUSE_GC_WORK)
        reason.finding = FINDING_SURVIVORS;
    return (struct charges){{reason, none}};
}

int finding_of_stall(const struct stall *stall, const struct situation *situation)
{
    int kind = name_index(stall_kind_names, stall->kind);

    if (kind == UNKNOWN)
        return UNKNOWN;
    switch ((enum stall_kind)kind) {
    case STALL_ALLOCATION:
    case STALL_RELOCATION:
    case STALL_PACING:
        return situation->heap->is_full ? FINDING_HEAP_FULL : FINDING_ALLOCATION_STALL;
    case STALL_JNI_CRITICAL:
        return FINDING_JNI_CRITICAL;
    case STALL_HANDSHAKE:
        return FINDING_SLOW_SAFEPOINT;
    case STALL_LOG:
        return FINDING_BLOCKED_IO;
    case STALL_RELEASE:
    case STALL_KINDS:
        break;
    }
    return FINDING_UNKNOWN;
}
