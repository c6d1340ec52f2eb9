/* The findings about one part of the JVM's own work that makes pauses long. */
#include <inttypes.h>

#include "model/finding_words.h"

#define FIRST_WITH_CONCURRENT_DEFLATION 15

/* `doing` starts the sentence. */
static const char *say_work(const struct facts *facts, const char *doing, enum activity activity)
{
    const int64_t *work_ns = facts->tally->work.ns;
    int64_t all_ns = 0;

    for (int each = 0; each < ACTIVITIES; each++)
        add_known(&all_ns, work_ns[each]);
    return SAY(facts, "%s. That is %s of the work in %s, which took %s, the longest %s.", doing,
               brief_share(work_ns[activity], all_ns).text,
               say_count(facts, facts->sums.pauses, "pause"), say_cost(facts),
               brief_ns(facts->sums.longest_ns).text);
}

struct words explain_references(const struct facts *facts)
{
    const struct gc *gc = pause_last_gc(example_pause(facts));
    const char *histogram =
        SAY(facts, "`jcmd %s GC.class_histogram -all`", brief_count(facts->about->pid).text);
    bool are_finalizers = gc->finalizers > gc->references / 2;

    if (gc->references == UNKNOWN)
        return (struct words){
            say_work(
                facts,
                "Pause time goes to processing finalizers and weak, soft or phantom references",
                ACTIVITY_REFERENCES),
            SAY(facts,
                "Make fewer of them, and above all remove finalize() methods. %s counts each "
                "kind; look for Finalizer and *Reference.",
                histogram)};
    return (struct words){
        SAY(facts,
            "Pause time goes to copying and processing %s: %s took %s. The longest, of %s, found "
            "%" PRId64 " of them.",
            are_finalizers ? "objects with finalizers" : "weak, soft or phantom references",
            say_count(facts, facts->sums.pauses, "pause"), say_cost(facts),
            brief_ns(facts->sums.longest_ns).text,
            are_finalizers ? gc->finalizers : gc->references),
        SAY(facts, "%s In %s, look for %s.",
            are_finalizers ? "Remove finalize() from short-lived objects."
                           : "Make fewer of them: WeakHashMap, ThreadLocal and Cleaner use one for "
                             "each entry.",
            histogram,
            are_finalizers ? "a class that is as numerous as Finalizer" : "their classes")};
}

struct words explain_string_table(const struct facts *facts)
{
    int64_t strings = pause_last_gc(example_pause(facts))->interned_strings;
    const char *advice = "Stop calling String.intern() on data. Parsers may do so for field names; "
                         "a map of your own removes duplicates without this cost.";

    if (strings == UNKNOWN)
        return (struct words){say_work(facts,
                                       "Pause time goes to scanning the table of interned strings",
                                       ACTIVITY_STRING_TABLE),
                              advice};
    return (struct words){say_work(facts,
                                   SAY(facts,
                                       "Pause time goes to scanning weak roots, among them %" PRId64
                                       " interned strings",
                                       strings),
                                   ACTIVITY_OTHER_ROOTS),
                          advice};
}

struct words explain_thread_stacks(const struct facts *facts)
{
    int64_t threads = example_pause(facts)->safepoint.threads_total;

    return (struct words){
        say_work(facts,
                 SAY(facts, "Pause time goes to scanning the stacks of %s",
                     threads == UNKNOWN ? "threads" : say_count(facts, threads, "thread")),
                 ACTIVITY_THREAD_STACKS),
        "Run fewer threads, for example by shrinking pools: an idle thread's stack is scanned too, "
        "frame by "
        "frame."};
}

struct words explain_code_roots(const struct facts *facts)
{
    return (struct words){
        say_work(facts, "Pause time goes to scanning compiled methods", ACTIVITY_CODE_ROOTS),
        "Generate fewer classes, lambdas and method handles at run time: cache and reuse them."};
}

struct words explain_old_to_young(const struct facts *facts)
{
    return (struct words){
        say_work(facts, "Pause time goes to finding references from old objects to young ones",
                 ACTIVITY_OLD_TO_YOUNG),
        "Keep long-lived data that often changes together, in small arrays and "
        "maps. Wherever a new object is written into a large old one, that part "
        "is scanned, and by some collectors all of it."};
}

struct words explain_class_unloading(const struct facts *facts)
{
    return (struct words){
        say_work(facts, "Pause time goes to unloading classes", ACTIVITY_CLASS_UNLOADING),
        "Discard fewer class loaders: reuse generated classes, such as proxies and compiled "
        "scripts."};
}

struct words explain_serial_work(const struct facts *facts)
{
    return (struct words){
        say_work(facts, "GC workers idle while one of them follows a long chain of objects",
                 ACTIVITY_IDLE),
        "Look for a long linked list or queue. Keep it in an array, or clear the link of each node "
        "that is removed: one dead node in the old generation keeps all later ones alive."};
}

static const char *name_chief_task(const struct facts *facts)
{
    const struct pause *pause = example_pause(facts);
    const struct cleanup_task *task = pause_chief_task(pause);

    if (task)
        return SAY(facts, " Of that one, %s went to %s.", brief_ns(task->duration_ns).text,
                   task->name);
    return pause->safepoint.cleanup_tasks.count
               ? " No task that the JVM times took most of that one."
               : "";
}

struct words explain_cleanup(const struct facts *facts)
{
    long release = jvm_release(&facts->about->jvm);
    const struct safepoint_stats *stats = &example_pause(facts)->safepoint;
    const char *text = SAY(
        facts,
        "Pause time goes to the safepoint's own clean-up, whatever the operation: %s took %s, the "
        "longest %s.%s",
        say_count(facts, facts->sums.pauses, "pause"), say_cost(facts),
        brief_ns(facts->sums.longest_ns).text, name_chief_task(facts));

    if (release && release < FIRST_WITH_CONCURRENT_DEFLATION)
        return (struct words){
            text, SAY(facts,
                      "On this JDK that is a walk over idle monitors and all threads' stacks. JDK "
                      "17 does both outside pauses: move to it%s.",
                      stats->threads_total >= MANY_THREADS
                          ? SAY(facts, ", or run fewer than these %" PRId64 " threads",
                                stats->threads_total)
                          : "")};
    return (struct words){text, stats->cleanup_tasks.count
                                    ? "No flag shortens it on this JDK. JDK 25 has no clean-up."
                                    : "Trace it with --detail, to see which task it is."};
}
