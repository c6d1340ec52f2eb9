#include "model/finding_rules.h"

#include <string.h>

#include "base/utf8.h"
#include "model/purpose.h"
#include "model/work.h"

#define TELLING_PERCENT 40     /* of the time for which workers were busy */
#define CHAIN_BUSY_PERCENT 150 /* of one worker: others steal the chain now and then */
#define REFERENCES_PERCENT 15  /* copying them costs several times as much again */
#define CARDS_ALONE_PERCENT 66 /* beside many references, which dirty cards themselves */
#define MANY_REFERENCES 10000
#define REFERENCE_BYTES 40
#define CHAIN_NS (10 * MS) /* in a shorter pause, workers idle as they start and end */
#define POOLED_SAMPLES 60
#define ENOUGH_SAMPLES 15
#define MANY_STRINGS 200000
#define LEAST_OLD_BYTES (8 << 20)
#define MUCH_HUMONGOUS_PERCENT 33
#define MUCH_WASTE_PERCENT 25

static int finding_of_activity(int activity, const struct pause *pause)
{
    const struct gc *gc = pause_last_gc(pause);

    /* Newer JVMs scan the string table along with their other weak roots. */
    if (activity == ACTIVITY_OTHER_ROOTS)
        return gc->interned_strings >= MANY_STRINGS ? FINDING_STRING_TABLE : UNKNOWN;
    /* Some collectors go through the cards of an empty old generation too. */
    if (activity == ACTIVITY_OLD_TO_YOUNG && gc->old_after_bytes != UNKNOWN &&
        gc->old_after_bytes < LEAST_OLD_BYTES)
        return UNKNOWN;
    return name_index(finding_names, activity_names[activity]);
}

static struct mix mix_of(const struct pause *pause)
{
    struct mix mix = {.samples = most(pause->samples, 0)};

    for (int activity = 0; activity < ACTIVITIES; activity++)
        mix.ns[activity] = most(pause->work[activity], 0);
    mix.ns[ACTIVITY_CLEANUP] = 0; /* it is timed, and charged by that */
    return mix;
}

void mix_add(struct mix *mix, const struct pause *pause)
{
    struct mix fresh = mix_of(pause);
    int64_t kept = least(mix->samples, most(POOLED_SAMPLES - fresh.samples, 0));

    for (int activity = 0; activity < ACTIVITIES; activity++) {
        mix->ns[activity] = scaled(mix->ns[activity], kept, mix->samples);
        add_known(&mix->ns[activity], fresh.ns[activity]);
    }
    mix->samples = kept + fresh.samples;
}

static int64_t busy_ns_of(const struct mix *mix)
{
    int64_t ns = 0;

    for (int activity = 0; activity < ACTIVITIES; activity++)
        add_known(&ns, activity == ACTIVITY_IDLE ? 0 : mix->ns[activity]);
    return ns;
}

/* With many workers some idling is usual. For a chain, nearly all must be idle. */
static bool follows_a_chain(const struct pause *pause, const struct mix *mix,
                            const struct jvm_info *jvm)
{
    int64_t workers = 0, busy_ns = busy_ns_of(mix), all_ns = busy_ns;

    add_known(&all_ns, mix->ns[ACTIVITY_IDLE]);
    LIST_EACH (thread, pause->threads)
        workers += thread->role == ROLE_GC && thread->ns[ON_CPU] > 0;
    workers = jvm->gc_workers == UNKNOWN ? workers : least(workers, jvm->gc_workers);
    return workers > 1 && !pause_has_note(pause, "workers_exceed_cpus") &&
           pause->duration_ns >= CHAIN_NS &&
           most(mix->ns[ACTIVITY_COPY], mix->ns[ACTIVITY_MARK]) > busy_ns / 2 &&
           busy_ns <= most(scaled(all_ns, CHAIN_BUSY_PERCENT, 100 * workers), all_ns / 4);
}

/* Samples show only the processing of references, but they may also be much of what is copied. */
static bool keeps_many_references(const struct gc *gc)
{
    int64_t survived_bytes = gc->heap_after_bytes;

    if (gc->references < MANY_REFERENCES || survived_bytes == UNKNOWN)
        return false;
    if (gc->kind == GC_MINOR)
        survived_bytes += most(gc->promoted_bytes, 0) - most(gc->old_after_bytes, 0);
    return gc->references >= survived_bytes / 4 / REFERENCE_BYTES;
}

int finding_of_work(const struct pause *pause, const struct situation *situation)
{
    struct mix mix = pause_kind(pause) == GC_MINOR ? *situation->young : mix_of(pause);
    int64_t busy_ns = busy_ns_of(&mix), best_ns = scaled(busy_ns, TELLING_PERCENT, 100);
    int best = UNKNOWN;

    if (mix.samples < ENOUGH_SAMPLES && !has_enough_samples(pause))
        return UNKNOWN;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        if (mix.ns[activity] > best_ns && finding_of_activity(activity, pause) != UNKNOWN) {
            best = finding_of_activity(activity, pause);
            best_ns = mix.ns[activity];
        }
    }
    bool has_many_references = keeps_many_references(pause_last_gc(pause));

    if (best == FINDING_OLD_TO_YOUNG && has_many_references &&
        best_ns < scaled(busy_ns, CARDS_ALONE_PERCENT, 100))
        return FINDING_REFERENCES;
    if (best != UNKNOWN)
        return best;
    if (has_many_references ||
        mix.ns[ACTIVITY_REFERENCES] > scaled(busy_ns, REFERENCES_PERCENT, 100))
        return FINDING_REFERENCES;
    return follows_a_chain(pause, &mix, situation->jvm) ? FINDING_SERIAL_WORK : UNKNOWN;
}

bool mix_leans_to(const struct mix *mix, enum finding finding)
{
    int activity = name_index(activity_names, finding_names[finding]);
    int percent = finding == FINDING_REFERENCES ? REFERENCES_PERCENT : TELLING_PERCENT;

    if (finding == FINDING_SERIAL_WORK)
        activity = ACTIVITY_IDLE;
    return activity != UNKNOWN && mix->ns[activity] > scaled(busy_ns_of(mix), percent / 2, 100);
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

    if (situation->heap->is_full) {
        bool is_full_of_waste =
            is_largely_humongous(gc, jvm) && humongous_waste_percent(gc, jvm) >= MUCH_WASTE_PERCENT;

        return is_full_of_waste ? FINDING_HUMONGOUS : FINDING_HEAP_FULL;
    }
    if (pause_purpose(pause) == FINDING_HUMONGOUS ||
        ((is_full_gc || has_failed) && is_largely_humongous(gc, jvm)))
        return FINDING_HUMONGOUS;
    /* For G1 a full collection is the last resort, when it has no free region to copy into. */
    if (has_failed ||
        (is_full_gc && same_text(jvm->collector, "G1") && !starts_with(gc->cause, "G1 Periodic")))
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
    if (situation->jvm->sizes.heap_max_bytes == UNKNOWN)
        return situation->heap->is_full;
    return jvm_has_flag(situation->jvm, "HeapDumpOnOutOfMemoryError") &&
           (requester->java.stack.count || situation->heap->is_full ||
            situation->last_purpose == FINDING_METASPACE);
}

int find_reason(const struct pause *pause, const struct situation *situation)
{
    int purpose = pause_purpose(pause);
    bool may_blame_classes = pause_kind(pause) == GC_OTHER
                                 ? purpose != FINDING_EXPLICIT_GC
                                 : purpose == FINDING_HUMONGOUS && !situation->heap->is_full;

    if (dumps_for_lack_of_memory(pause, situation))
        return situation->last_purpose == FINDING_METASPACE ? FINDING_METASPACE : FINDING_HEAP_FULL;
    /* Dead classes take as long to unload, whether a cycle or a large object sets that off. */
    if (may_blame_classes && finding_of_work(pause, situation) == FINDING_CLASS_UNLOADING)
        return FINDING_CLASS_UNLOADING;
    if (purpose != UNKNOWN && purpose != FINDING_HUMONGOUS)
        return purpose;
    return pause->gc.count ? find_shortage(pause, situation) : UNKNOWN;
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
