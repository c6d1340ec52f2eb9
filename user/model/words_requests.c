/* The findings about pauses that a tool, a thread or the JVM asks for. */
#include <string.h>

#include "base/utf8.h"
#include "model/advice.h"
#include "model/finding_words.h"
#include "model/java_frames.h"
#include "model/purpose.h"

#define ONLY_ONCE "It was asked for once. Avoid that while the JVM serves users."
#define FIRST_TO_DEOPTIMIZE_BY_HANDSHAKE 14

static bool was_called_from(const struct pause *pause, const char *part_of_frame)
{
    LIST_EACH (frame, pause->requester.java.stack)
        if (*frame && strstr(*frame, part_of_frame))
            return true;
    return false;
}

/* `noun` is for one of its pauses. */
static const char *say_requests(const struct facts *facts, const char *noun, const char *did)
{
    int64_t count = facts->sums.pauses;

    return SAY(facts, "%s took %s%s.%s", say_count(facts, count, noun), say_cost(facts),
               count > 1 ? SAY(facts, ", the longest %s", brief_ns(facts->sums.longest_ns).text)
                         : "",
               say_requester(facts, did));
}

/* `once` is what there is to say of a single request. */
static const char *ask_less_often(const struct facts *facts, const char *once)
{
    const struct pause *pause = example_pause(facts);
    const char *name = pause_requester_name(pause);

    if (facts->sums.pauses == 1)
        return once;
    if (pause->requester.client.comm)
        return SAY(facts, "Run %s less often.", name);
    if (!name)
        return "Find what asks for them, such as an agent or a monitor, and have it ask less "
               "often.";
    return SAY(facts, "Have \"%s\" ask less often.", name);
}

static const char *advise_on_caller(const struct facts *facts)
{
    const struct pause *pause = example_pause(facts);
    const struct jvm_info *jvm = &facts->about->jvm;
    const char *frame = telling_frame(pause->requester.java.stack);
    const char *remove =
        SAY(facts, "Remove the call%s%s.", frame ? " from " : "", or_else(frame, ""));

    if (!pause_is_explicit_gc(pause))
        return ask_less_often(facts, ONLY_ONCE);
    if (was_called_from(pause, "GC$Daemon.run") ||
        ends_with(or_else(pause->requester.thread, ""), "GC Daemon"))
        return "That is RMI's timer. Make it daily: -Dsun.rmi.dgc.server.gcInterval=86400000 "
               "-Dsun.rmi.dgc.client.gcInterval=86400000";
    if (was_called_from(pause, "java.nio.Bits.reserveMemory")) {
        int64_t now_bytes = jvm->sizes.direct_max_bytes == UNKNOWN ? jvm->sizes.heap_max_bytes
                                                                   : jvm->sizes.direct_max_bytes;

        return SAY(
            facts,
            "The JDK calls it when direct buffers reach their limit, so do not disable "
            "it. Reuse the buffers, or %s.",
            now_bytes == UNKNOWN
                ? "raise -XX:MaxDirectMemorySize"
                : SAY(facts, "set %s (now %s)",
                      flag_with_size("-XX:MaxDirectMemorySize=", 4 * now_bytes, facts->arena),
                      say_size(facts, now_bytes)));
    }
    if ((same_text(jvm->collector, "G1") || same_text(jvm->collector, "CMS")) &&
        facts->sums.full_gcs && !jvm_has_flag(jvm, "ExplicitGCInvokesConcurrent"))
        return SAY(facts,
                   "%s Until then, -XX:+ExplicitGCInvokesConcurrent makes it a concurrent cycle.",
                   remove);
    return SAY(facts,
               "%s Until then, set -XX:+DisableExplicitGC, unless direct buffers depend on "
               "these collections to be freed.",
               remove);
}

struct words explain_explicit_gc(const struct facts *facts)
{
    bool is_system_gc = pause_is_explicit_gc(example_pause(facts));
    bool are_full = facts->sums.full_pauses == facts->sums.pauses;

    return (struct words){
        SAY(facts, "%s: %s", is_system_gc ? "System.gc() is called" : "A tool asks for collections",
            say_requests(facts, are_full ? "full collection" : "pause",
                         is_system_gc ? "called it" : "asked")),
        advise_on_caller(facts)};
}

struct words explain_heap_dump(const struct facts *facts)
{
    return (struct words){
        SAY(facts, "The JVM stands still while its heap is dumped: %s",
            say_requests(facts, "pause", "asked")),
        ask_less_often(facts, "It was dumped once. Take a JVM out of service before you dump it.")};
}

struct words explain_heap_inspection(const struct facts *facts)
{
    const struct pause *pause = example_pause(facts);
    bool collects = facts->sums.full_gcs && same_text(pause->operation, "GC_HeapInspection");
    const char *advice = ask_less_often(facts, ONLY_ONCE);

    return (struct words){
        SAY(facts, "The heap is walked, for a class histogram or the like%s: %s",
            collects ? ", after a full collection" : "", say_requests(facts, "pause", "asked")),
        collects
            ? SAY(facts, "%s A histogram with `-all`, or without `:live`, skips the collection.",
                  advice)
            : advice};
}

struct words explain_thread_dump(const struct facts *facts)
{
    int64_t threads = example_pause(facts)->safepoint.threads_total;

    return (struct words){
        SAY(facts, "Thread dumps and deadlock checks stop %s: %s",
            threads == UNKNOWN ? "all threads"
                               : SAY(facts, "all %s", say_count(facts, threads, "thread")),
            say_requests(facts, "pause", "asked")),
        ask_less_often(facts, "It was asked for once. With fewer threads it is quicker.")};
}

struct words explain_deoptimization(const struct facts *facts)
{
    long release = jvm_release(&facts->about->jvm);
    const char *advice = "Change call sites and load classes less often in code that is running.";

    return (struct words){
        SAY(facts, "Compiled code is thrown away: %s", say_requests(facts, "pause", "caused that")),
        release && release < FIRST_TO_DEOPTIMIZE_BY_HANDSHAKE
            ? SAY(facts, "%s JDK 17 does this without a pause.", advice)
            : ask_less_often(facts, advice)};
}

struct words explain_biased_locks(const struct facts *facts)
{
    return (struct words){SAY(facts,
                              "Biased locks are revoked as they pass between threads: %s took %s.",
                              say_count(facts, facts->sums.pauses, "pause"), say_cost(facts)),
                          "Set -XX:-UseBiasedLocking."};
}

static struct words explain_handshakes(const struct facts *facts)
{
    const struct handshake *longest = &facts->tally->wait.record->handshake;
    const char *thread = or_else(longest->requester.thread, "?");
    const total_list *by_name = &facts->summary->by_handshake;
    const char *costliest = by_name->count ? by_name->items->name : longest->name;

    return (struct words){
        SAY(facts,
            "Threads wait for handshakes with other threads, chiefly %s: %s took %s. The longest "
            "was for \"%s\".",
            or_else(costliest, "unknown ones"), say_count(facts, facts->sums.waits, "handshake"),
            say_cost(facts), thread),
        starts_with(costliest, "CloseScopedMemory")
            ? "Closing a shared arena takes a handshake. Use Arena.ofConfined(), or close fewer."
            : SAY(facts, "Have \"%s\" ask less often.", thread)};
}

struct words explain_vm_operation(const struct facts *facts)
{
    const struct pause *pause = example_pause(facts);

    if (facts->sums.waited_ns > facts->sums.paused_ns)
        return explain_handshakes(facts);
    return (struct words){SAY(facts, "Operations such as %s stop the JVM: %s",
                              or_else(pause->operation, "an unknown one"),
                              say_requests(facts, "pause", "asked")),
                          ask_less_often(facts, ONLY_ONCE)};
}
