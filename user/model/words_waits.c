/* The findings about what keeps the JVM waiting, in its pauses and outside them. */
#include "base/utf8.h"
#include "model/advice.h"
#include "model/breakdown.h"
#include "model/culprit_line.h"
#include "model/finding_words.h"
#include "model/loss_words.h"

#define FIRST_WITH_PINNING_IN_G1 22
#define SOLE_RIVAL_PERCENT 80
#define NOTABLE_RIVAL_NS (10 * MS)

static const char *const headlines[FINDINGS] = {
    [FINDING_CPU_THROTTLED] = "The JVM is out of CPU quota",
    [FINDING_BLOCKED_IO] = "The JVM waits for I/O",
    [FINDING_SWAPPING] = "The JVM waits for memory that was swapped out",
    [FINDING_STOPPED] = "The process is being stopped",
    [FINDING_SLOW_SAFEPOINT] = "A thread is slow to stop, and the others wait for it",
    [FINDING_MEMORY_PRESSURE] = "The JVM waits for the kernel to find memory",
    [FINDING_CPU_CONTENTION] = "The JVM waits for a CPU",
    [FINDING_CPU_STEAL] = "The hypervisor takes the CPU away",
    [FINDING_KERNEL_WORK] = "Pause time goes to work in the kernel",
    [FINDING_UNKNOWN] = "Time is lost for no reason that could be seen",
};

static const char *where_it_was_lost(const struct facts *facts)
{
    const struct sums *sums = &facts->sums;
    const char *pauses = say_count(facts, sums->pauses, "pause");

    if (!sums->waited_ns)
        return SAY(facts, "in %s", pauses);
    if (!sums->paused_ns)
        return "outside pauses";
    return SAY(facts, "%s of it in %s and %s outside", brief_ns(sums->paused_ns).text, pauses,
               brief_ns(sums->waited_ns).text);
}

static struct words of_pause(const struct facts *facts, const struct pause *pause)
{
    const char *blamed = culprit_line(pause, facts->about->pid, facts->arena);

    LIST_EACH (note, pause->verdict.notes)
        if (same_text(note->code, "kernel_wait") || same_text(note->code, "slow_wakeup") ||
            starts_with(note->code, "workers_exceed"))
            blamed = blamed ? SAY(facts, "%s; %s", blamed, or_else(note->text, "?")) : note->text;
    /* Where nobody is named, the line has one pause's figures. */
    if (blamed && facts->sums.pauses > 1 &&
        !(cause_traits(pause->verdict.cause)->culprit_fields & ~(unsigned)NAMES_STACK))
        blamed = SAY(facts, "in the longest pause, %s", blamed);
    return (struct words){blamed, advise_on_pause(pause, facts->about, facts->arena)};
}

static struct words of_holdup(const struct facts *facts, const struct holdup *holdup)
{
    return (struct words){SAY(facts, "%s%s",
                              or_else(holdup_line(holdup->kind, &holdup->blame, facts->arena),
                                      "its cause is unknown"),
                              still_going_on(holdup->blame.ended_by)),
                          advise_on_holdup(holdup, facts->about, facts->arena)};
}

static struct words of_stall(const struct facts *facts, const struct stall *stall)
{
    return (struct words){SAY(facts, "it waited for %s%s",
                              awaited_in(stall->kind, &stall->holder, stall->file, facts->arena),
                              still_going_on(stall->ended_by)),
                          advise_on_stall(stall, facts->about, facts->arena)};
}

/* The rival that cost the most in pauses. Outside them, the kernel does not tell who it was. */
static struct words of_rivals(const struct facts *facts, const struct rival_total *chief)
{
    struct words words = of_pause(facts, &chief->longest->pause);
    int64_t all_ns = facts->rivals->total_ns;

    if (chief->total_ns < scaled(all_ns, SOLE_RIVAL_PERCENT, 100))
        words.text = SAY(facts, "%s for %s of the wait in pauses, and others for the rest",
                         culprit_line(&chief->longest->pause, facts->about->pid, facts->arena),
                         brief_share(chief->total_ns, all_ns).text);
    return words;
}

struct words explain_wait(const struct facts *facts)
{
    const struct example *wait = &facts->tally->wait;
    struct words words = of_pause(facts, example_pause(facts));
    const struct rival_total *chief =
        facts->finding == FINDING_CPU_CONTENTION ? chief_rival(facts->rivals) : NULL;
    bool has_ended = wait->ns != INT64_MAX; /* as add_wait() in findings.c marks it */
    /* A pause has more evidence than a holdup or a stall, so it is the usual example. */
    bool waits_lead = wait->record && (!words.text || !has_ended ||
                                       facts->sums.waited_ns > 4 * facts->sums.paused_ns);

    if (waits_lead)
        words = wait->record->type == RECORD_HOLDUP ? of_holdup(facts, &wait->record->holdup)
                                                    : of_stall(facts, &wait->record->stall);
    if (chief && !waits_lead)
        words = of_rivals(facts, chief);
    else if (chief && chief->total_ns >= NOTABLE_RIVAL_NS)
        words.text = SAY(facts, "%s; in its pauses, %s", words.text, of_rivals(facts, chief).text);
    words.text =
        SAY(facts, "%s%s%s. It lost %s, %s.", headlines[facts->finding], words.text ? ": " : "",
            or_else(words.text, ""), say_cost(facts), where_it_was_lost(facts));
    return words;
}

struct words explain_jni_critical(const struct facts *facts)
{
    const struct stall *stall = &facts->tally->wait.record->stall;
    const struct jvm_info *jvm = &facts->about->jvm;
    const char *holder =
        stall->holder.thread ? SAY(facts, "\"%s\"", stall->holder.thread) : "the thread";

    return (struct words){
        SAY(facts,
            "No collection can start while a thread is in a JNI critical section: %s lost %s. "
            "The longest, of %s, was for %s%s.",
            say_count(facts, facts->sums.waits, "stall"), say_cost(facts),
            brief_ns(stall->duration_ns).text,
            awaited_in(stall->kind, &stall->holder, NULL, facts->arena),
            still_going_on(stall->ended_by)),
        SAY(facts,
            "Have %s pass arrays to native code, such as Deflater and Inflater, in small pieces.%s",
            holder,
            same_text(jvm->collector, "G1") && jvm_release(jvm) < FIRST_WITH_PINNING_IN_G1
                ? " On JDK 25, G1 does not wait."
                : "")};
}

/* A late thread that is short of CPU may still have had enough to stop. More would not help. */
static struct words of_open_pause(const struct facts *facts, const struct open_pause *open)
{
    struct pause pause = open->so_far;
    struct words words = of_pause(facts, &pause);
    int64_t ran_ns = pause.breakdown[PART_STRAGGLER];

    if (open->phase != PHASE_REACHING || !pause_has_note(&pause, "late_thread") ||
        ran_ns < ENOUGH_TO_STOP_NS)
        return words;
    pause.verdict.cause = CAUSE_SLOW_SAFEPOINT;
    return (struct words){SAY(facts, "%s%sbut %s, and has had %s of CPU time without stopping",
                              or_else(words.text, ""), words.text ? "; " : "",
                              culprit_line(&pause, facts->about->pid, facts->arena),
                              brief_ns(ran_ns).text),
                          advise_on_pause(&pause, facts->about, facts->arena)};
}

struct words explain_frozen(const struct facts *facts)
{
    if (!facts->tally->pause.record)
        return (struct words){SAY(facts, "A pause had lasted %s when the trace ended.",
                                  brief_ns(facts->sums.paused_ns).text),
                              "This recording is too old to say why. Trace the JVM again."};
    const struct open_pause *open = &facts->tally->pause.record->open_pause;
    const struct pause *pause = &open->so_far;
    struct words words = of_open_pause(facts, open);
    const char *asked = cause_is_healthy(pause->verdict.cause)
                            ? requester_in_words(pause, "asked for it", facts->arena)
                            : NULL;
    const char *blamed = or_else(words.text, asked);

    words.text =
        SAY(facts, "%s: %s, %s old: %s%s%s.",
            open->ended_by == ENDED_BY_EXIT ? "The JVM died in a pause"
                                            : "The JVM is frozen in a pause that has not ended",
            or_else(pause->operation, "operation unknown"), age_in_words(open, facts->arena),
            why_so_far(open, facts->arena), blamed ? "; " : "", or_else(blamed, ""));
    if (!words.advice && cause_is_healthy(pause->verdict.cause))
        words.advice =
            open->ended_by == ENDED_BY_EXIT
                ? "It was still working. If a health check killed it, allow for such a pause."
                : "It is still working, and will resume when it is done. Trace it again to check.";
    return words;
}
