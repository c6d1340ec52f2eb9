/* The findings about room: in the heap, in metaspace and in the code cache. */
#include <inttypes.h>

#include "base/utf8.h"
#include "model/advice.h"
#include "model/finding_words.h"

#define GB (1024 * MB)
#define COMPRESSED_OOPS_BYTES (31 * GB) /* above about 32, every reference doubles in size */
#define STEP_BYTES (16 * MB)
#define GROWTH_PERCENT 125
#define LEAST_REGIONS 64
#define LEAST_HUGE_REGIONS 512
#define FIRST_WITH_HUGE_REGIONS 18
#define LEAST_METASPACE_BYTES (256 * MB)
#define LARGEST_CODE_CACHE_BYTES (2 * GB)

static const struct jvm_sizes *sizes_of(const struct facts *facts)
{
    return &facts->about->jvm.sizes;
}

static const char *size_flag(const struct facts *facts, const char *flag, int64_t bytes)
{
    return flag_with_size(flag, bytes, facts->arena);
}

/* Keeps the advised heap small enough for compressed oops, unless it would then grow too little. */
static int64_t cap_for_compressed_oops(const struct facts *facts, int64_t heap_bytes)
{
    bool can_stay_small = sizes_of(facts)->heap_max_bytes <= COMPRESSED_OOPS_BYTES * 2 / 3 &&
                          !same_text(facts->about->jvm.collector, "ZGC");

    return can_stay_small ? least(heap_bytes, COMPRESSED_OOPS_BYTES) : heap_bytes;
}

/* -Xmx256m (now 128 MB) */
static const char *heap_flags(const struct facts *facts, int times)
{
    int64_t now_bytes = sizes_of(facts)->heap_max_bytes;

    if (now_bytes == UNKNOWN)
        return "a larger -Xmx";
    int64_t bytes = cap_for_compressed_oops(facts, now_bytes * times);
    const char *flags = size_flag(facts, "-Xmx", bytes);

    /* A heap that was fixed would otherwise start to grow in its pauses. */
    if (sizes_of(facts)->heap_initial_bytes >= now_bytes)
        flags = SAY(facts, "%s %s", size_flag(facts, "-Xms", bytes), flags);
    return SAY(facts, "%s (now %s)", flags, say_size(facts, now_bytes));
}

static const char *larger_heap(const struct facts *facts, int times)
{
    return SAY(facts, "Set %s, if the host or container has the memory.", heap_flags(facts, times));
}

/* 124 of 128 MB */
static const char *of_heap(const struct facts *facts, int64_t bytes)
{
    int64_t max_bytes = sizes_of(facts)->heap_max_bytes;

    if (max_bytes == UNKNOWN)
        return say_size(facts, bytes);
    return SAY(facts, "%" PRId64 " of %" PRId64 " MB", bytes / MB, max_bytes / MB);
}

/* 35 full collections and 80 other pauses */
static const char *what_it_took(const struct facts *facts)
{
    const struct sums *sums = &facts->sums;
    /* A concurrent collector's many tiny pauses would only distract from its stalls. */
    int64_t others = sums->paused_ns < sums->waited_ns / 20 ? 0 : sums->pauses - sums->full_pauses;
    const char *parts[] = {
        sums->full_gcs ? say_count(facts, sums->full_gcs, "full collection") : NULL,
        others ? say_count(facts, others, sums->full_gcs ? "other pause" : "pause") : NULL,
        sums->waits ? say_count(facts, sums->waits, "stall") : NULL};
    const char *text = NULL;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *separator = i == 1 && parts[2] ? ", " : " and ";

        if (parts[i])
            text = text ? SAY(facts, "%s%s%s", text, separator, parts[i]) : parts[i];
    }
    return SAY(facts, "%s took %s", or_else(text, "it"), say_cost(facts));
}

static const char *say_oom_dump(const struct facts *facts)
{
    if (!facts->tally->oom_dump_ns)
        return "";
    return SAY(facts, " An OutOfMemoryError followed, and its heap dump took %s of that.",
               brief_ns(facts->tally->oom_dump_ns).text);
}

static const char *what_was_left(const struct facts *facts)
{
    const struct heap_totals *heap = &facts->tally->heap;
    int64_t old_limit_bytes = old_max_bytes(&facts->about->jvm);
    const char *old = "";

    if (heap->sums.live_bytes == UNKNOWN)
        return "";
    if (old_limit_bytes != UNKNOWN && heap->old_after_bytes != UNKNOWN)
        old = SAY(facts, ", with the old generation %s full",
                  brief_share(least(heap->old_after_bytes, old_limit_bytes), old_limit_bytes).text);
    return SAY(facts, "%s left %s in use%s", facts->sums.waits ? ", and collections" : " and",
               of_heap(facts, heap->sums.live_bytes), old);
}

static const char *where_to_look(const struct facts *facts)
{
    bool dumps = jvm_has_flag(&facts->about->jvm, "HeapDumpOnOutOfMemoryError");

    if (facts->tally->oom_dump_ns)
        return "the heap dump shows what filled it";
    return SAY(facts, "`jcmd %s GC.class_histogram` shows what fills it, at the cost of a pause%s",
               brief_count(facts->about->pid).text,
               dumps ? "" : ", and so does -XX:+HeapDumpOnOutOfMemoryError once it dies");
}

/* Such a cache would fill a larger heap too. */
static struct words with_soft_cache(const struct facts *facts, const char *text)
{
    return (struct words){
        SAY(facts, "%s A collection that cleared %" PRId64 " soft references freed %s.", text,
            facts->heap->cleared_references, say_size(facts, facts->heap->cleared_bytes)),
        SAY(facts,
            "Limit the size of the cache that holds them. Until then, "
            "-XX:SoftRefLRUPolicyMSPerMB=0 "
            "clears them sooner. If it still fills up, look for a leak: %s.",
            where_to_look(facts))};
}

struct words explain_full_heap(const struct facts *facts)
{
    const struct heap_summary *heap = &facts->tally->heap.sums;
    const char *collector = facts->about->jvm.collector;
    /* These also need room for what is allocated during a cycle. */
    bool is_concurrent = same_text(collector, "ZGC") || same_text(collector, "Shenandoah");
    bool has_grown = heap->first_live_bytes != UNKNOWN &&
                     heap->live_bytes > scaled(heap->first_live_bytes, GROWTH_PERCENT, 100);
    const char *text = SAY(
        facts, "%s: %s%s.%s%s",
        facts->tally->heap.is_full ? "The heap is full" : "The JVM ran out of memory",
        what_it_took(facts), what_was_left(facts),
        has_grown ? SAY(facts, " That has grown from %s.", say_size(facts, heap->first_live_bytes))
                  : "",
        say_oom_dump(facts));

    /* A JVM clears all soft references before it gives up. */
    if (facts->heap->cleared_references && !facts->tally->oom_dump_ns)
        return with_soft_cache(facts, text);
    return (struct words){
        text, SAY(facts,
                  "If the application needs all that, set %s, memory permitting. If not, or if it "
                  "fills up again, look for a leak: %s.",
                  heap_flags(facts, is_concurrent ? 3 : 2), where_to_look(facts))};
}

struct words explain_evacuation_failure(const struct facts *facts)
{
    int64_t failures = facts->sums.failures, max_bytes = sizes_of(facts)->heap_max_bytes;

    return (struct words){
        SAY(facts, "%s finds no room to copy survivors into%s: %s, the longest %s.%s",
            or_else(facts->about->jvm.collector, "The collector"),
            max_bytes == UNKNOWN ? "" : SAY(facts, ", in a heap of %s", say_size(facts, max_bytes)),
            what_it_took(facts), brief_ns(facts->sums.longest_ns).text,
            failures ? SAY(facts, " Evacuation failed in %" PRId64 " of them.", failures) : ""),
        larger_heap(facts, 2)};
}

/* A larger G1 region size at which the object is not humongous, or UNKNOWN if there is none. */
static int64_t region_for(const struct facts *facts, int64_t object_bytes)
{
    int64_t heap_bytes = sizes_of(facts)->heap_max_bytes, bytes = MB;
    int64_t largest_bytes = least(32 * MB, heap_bytes / LEAST_REGIONS);

    if (jvm_release(&facts->about->jvm) >= FIRST_WITH_HUGE_REGIONS)
        largest_bytes = most(largest_bytes, least(512 * MB, heap_bytes / LEAST_HUGE_REGIONS));
    /* At just under half a region, two of them would still leave much of each one empty. */
    while (bytes <= largest_bytes && bytes < 4 * object_bytes)
        bytes *= 2;
    if (bytes > largest_bytes)
        bytes /= 2;
    return object_bytes > 0 && bytes > 2 * object_bytes && bytes > sizes_of(facts)->region_bytes
               ? bytes
               : UNKNOWN;
}

struct words explain_humongous(const struct facts *facts)
{
    const struct gc *gc = pause_last_gc(example_pause(facts));
    int64_t now_bytes = sizes_of(facts)->region_bytes;
    int64_t region_bytes = region_for(facts, gc->humongous_object_bytes);
    const char *text = SAY(facts, "Humongous objects force collections: %s.", what_it_took(facts));

    if (gc->humongous_object_bytes != UNKNOWN && now_bytes != UNKNOWN)
        text = SAY(facts,
                   "%s An object of %s takes whole regions of %s, and leaves %" PRId64
                   "%% of them empty.",
                   text, say_size(facts, gc->humongous_object_bytes), say_size(facts, now_bytes),
                   humongous_waste_percent(gc, &facts->about->jvm));
    if (gc->humongous_bytes >= MB)
        text = SAY(facts, "%s Such objects held %s.", text, of_heap(facts, gc->humongous_bytes));
    text = SAY(facts, "%s%s", text, say_requester(facts, "allocated one"));
    if (region_bytes == UNKNOWN)
        return (struct words){text, "Reuse these objects, or split them up."};
    return (struct words){text, SAY(facts, "Set %s, so that they are ordinary objects.",
                                    size_flag(facts, "-XX:G1HeapRegionSize=", region_bytes))};
}

static const char *allocation_rate(const struct facts *facts)
{
    const struct summary *summary = facts->summary;

    if (summary->heap.allocated_bytes <= 0 || summary->traced_ns <= 0)
        return "";
    return SAY(facts, " The application allocates %s a second.",
               say_size(facts, scaled(summary->heap.allocated_bytes, SECOND, summary->traced_ns)));
}

struct words explain_allocation_stall(const struct facts *facts)
{
    int64_t live_bytes = facts->tally->heap.sums.live_bytes;

    return (struct words){SAY(facts, "Threads wait for memory, as %s does not keep up: %s.%s%s",
                              or_else(facts->about->jvm.collector, "the collector"),
                              what_it_took(facts), allocation_rate(facts),
                              live_bytes == UNKNOWN
                                  ? ""
                                  : SAY(facts, " Up to %s are live.", of_heap(facts, live_bytes))),
                          larger_heap(facts, 4)};
}

/* G1 sizes the young generation for itself: to meet its pause goal, and as the room allows. */
static const char *larger_young_in_g1(const struct facts *facts)
{
    const struct heap_totals *heap = &facts->tally->heap;
    const struct jvm_sizes *sizes = sizes_of(facts);
    int64_t usual_ns = facts->sums.paused_ns / most(facts->sums.pauses, 1);

    if (sizes->pause_goal_ns == UNKNOWN || usual_ns < sizes->pause_goal_ns / 2 ||
        heap->eden_bytes >= (sizes->heap_max_bytes - heap->after_bytes) / 3)
        return SAY(facts, "Give objects time to die. %s", larger_heap(facts, 4));
    return SAY(facts,
               "G1 keeps the young generation small to meet its pause goal. If longer but fewer "
               "pauses will do, set -XX:MaxGCPauseMillis=%" PRId64 " (now %" PRId64 ").",
               4 * most(usual_ns, sizes->pause_goal_ns) / MS, sizes->pause_goal_ns / MS);
}

/* As much survives each young collection, however much was allocated before it. */
static const char *larger_young(const struct facts *facts)
{
    const struct jvm_sizes *sizes = sizes_of(facts);
    int64_t young_bytes = sizes->young_max_bytes, now_bytes = sizes->heap_max_bytes;

    if (young_bytes == UNKNOWN || now_bytes == UNKNOWN)
        return larger_heap(facts, 2);
    if (same_text(facts->about->jvm.collector, "G1") && sizes->young_min_bytes != young_bytes)
        return larger_young_in_g1(facts);
    int64_t bytes = cap_for_compressed_oops(
        facts,
        (now_bytes + least(3 * young_bytes, now_bytes) + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES);

    return SAY(facts,
               "Give objects time to die, in a larger young generation: %s %s %s (now %s at "
               "most), if the host or container has the memory.",
               size_flag(facts, "-Xmn", young_bytes + bytes - now_bytes),
               size_flag(facts, "-Xms", bytes), size_flag(facts, "-Xmx", bytes),
               say_size(facts, now_bytes));
}

struct words explain_survivors(const struct facts *facts)
{
    const struct heap_summary *heap = &facts->summary->heap;
    const char *rate = allocation_rate(facts);
    const char *promoted =
        *rate && heap->promoted_bytes >= MB && heap->allocated_bytes >= heap->promoted_bytes
            ? SAY(facts, " %s of that reaches the old generation.",
                  brief_share(heap->promoted_bytes, heap->allocated_bytes).text)
            : "";

    return (struct words){
        SAY(facts, "Ordinary collections take much of the time: %s, the longest %s.%s%s",
            what_it_took(facts), brief_ns(facts->sums.longest_ns).text, rate, promoted),
        larger_young(facts)};
}

struct words explain_metaspace(const struct facts *facts)
{
    const struct heap_totals *heap = &facts->tally->heap;
    const struct jvm_sizes *sizes = sizes_of(facts);
    int64_t used_bytes =
        heap->sums.metaspace_bytes == UNKNOWN ? UNKNOWN : heap->most_metaspace_bytes;
    int64_t wanted_bytes =
        most(LEAST_METASPACE_BYTES, 4 * most(used_bytes, sizes->metaspace_threshold_bytes));
    const char *use = "", *limit = "";

    if (used_bytes != UNKNOWN)
        use =
            SAY(facts, " Up to %s of it stayed in use%s.", say_size(facts, used_bytes),
                used_bytes > scaled(heap->first_metaspace_bytes, GROWTH_PERCENT, 100)
                    ? SAY(facts, ", from %s at first", say_size(facts, heap->first_metaspace_bytes))
                    : "");
    if (sizes->metaspace_max_bytes != UNKNOWN && sizes->metaspace_max_bytes < wanted_bytes)
        limit = SAY(facts, " %s (now limited to %s)",
                    size_flag(facts, "-XX:MaxMetaspaceSize=", wanted_bytes),
                    say_size(facts, sizes->metaspace_max_bytes));
    return (struct words){
        SAY(facts, "%s: %s.%s%s%s",
            heap->has_run_out_of_metaspace ? "Metaspace has reached its limit"
                                           : "Collections run for metaspace, and not for the heap",
            what_it_took(facts), use, say_oom_dump(facts), say_requester(facts, "loaded a class")),
        SAY(facts, "Set %s%s. If metaspace goes on growing, class loaders are leaking.",
            size_flag(facts, "-XX:MetaspaceSize=", wanted_bytes), limit)};
}

struct words explain_code_cache(const struct facts *facts)
{
    int64_t now_bytes = sizes_of(facts)->code_cache_bytes;
    const char *text =
        SAY(facts, "Collections run to free compiled code, and not for the heap: %s.",
            what_it_took(facts));

    if (now_bytes == UNKNOWN)
        return (struct words){text, "Raise -XX:ReservedCodeCacheSize."};
    if (now_bytes > LARGEST_CODE_CACHE_BYTES / 4)
        return (struct words){text, "Generate and load fewer classes."};
    return (struct words){
        text, SAY(facts, "Set %s (now %s).",
                  size_flag(facts, "-XX:ReservedCodeCacheSize=", most(4 * now_bytes, 240 * MB)),
                  say_size(facts, now_bytes))};
}
