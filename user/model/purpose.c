#include "model/purpose.h"

#include "base/utf8.h"

struct purpose {
    const char *prefix;
    int finding;
};

static const struct purpose of_causes[] = {
    {"System.gc()", FINDING_EXPLICIT_GC},
    {"Diagnostic Command", FINDING_EXPLICIT_GC},
    {"JvmtiEnv", FINDING_EXPLICIT_GC},
    {"Heap Dump", FINDING_HEAP_DUMP},
    {"Heap Inspection", FINDING_HEAP_INSPECTION},
    {"Metadata GC", FINDING_METASPACE},
    {"Last ditch", FINDING_METASPACE},
    {"CodeCache GC", FINDING_CODE_CACHE},
    {"G1 Humongous", FINDING_HUMONGOUS},
    {NULL, UNKNOWN},
};

static const struct purpose of_operations[] = {
    {"HeapDumper", FINDING_HEAP_DUMP},
    {"GC_HeapInspection", FINDING_HEAP_INSPECTION},
    {"HeapIterateOperation", FINDING_HEAP_INSPECTION},
    {"HeapWalkOperation", FINDING_HEAP_INSPECTION},
    {"JFROldObject", FINDING_HEAP_INSPECTION},
    {"CollectForMetadata", FINDING_METASPACE},
    {"CollectForCodeCache", FINDING_CODE_CACHE},
    {"ThreadDump", FINDING_THREAD_DUMP},
    {"PrintThreads", FINDING_THREAD_DUMP},
    {"PrintJNI", FINDING_THREAD_DUMP},
    {"FindDeadlocks", FINDING_THREAD_DUMP},
    {"GetAllStackTraces", FINDING_THREAD_DUMP},
    {"GetThreadListStackTraces", FINDING_THREAD_DUMP},
    {"GetMultipleStackTraces", FINDING_THREAD_DUMP},
    {"GetStackTrace", FINDING_THREAD_DUMP},
    {"Deoptimize", FINDING_DEOPTIMIZATION},
    {"RevokeBias", FINDING_BIASED_LOCKS},
    {"BulkRevokeBias", FINDING_BIASED_LOCKS},
    {"Cleanup", FINDING_CLEANUP},
    {"none", FINDING_CLEANUP},
    {NULL, UNKNOWN},
};

static int look_up(const struct purpose *table, const char *name)
{
    while (table->prefix && !starts_with(name, table->prefix))
        table++;
    return table->finding;
}

bool gc_cause_is_ordinary(const char *cause)
{
    static const char *const causes[] = {"Allocation Failure",
                                         "Ergonomics",
                                         "G1 Evacuation Pause",
                                         "G1 Compaction Pause",
                                         "CMS Initial Mark",
                                         "CMS Final Remark",
                                         "CMS Concurrent Mark",
                                         "Concurrent GC",
                                         "Warmup",
                                         "Allocation Rate",
                                         "Proactive",
                                         "High Usage",
                                         NULL};

    return !cause || name_index(causes, cause) != UNKNOWN;
}

bool is_last_resort_for_metaspace(const char *cause)
{
    return starts_with(cause, "Metadata GC Clear") || starts_with(cause, "Last ditch");
}

const char *pause_gc_cause(const struct pause *pause)
{
    LIST_EACH (gc, pause->gc)
        if (!gc_cause_is_ordinary(gc->cause))
            return gc->cause;
    return pause_last_gc(pause)->cause;
}

/* A GC operation may collect nothing: another has just run, or a JNI critical section blocks it. */
static bool is_gc_operation(const char *operation)
{
    static const char *const prefixes[] = {"G1", "GenCollect", "Serial", "Parallel", "CMS", "CGC"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(operation, prefixes[i]))
            return true;
    return false;
}

int pause_purpose(const struct pause *pause)
{
    int finding = look_up(of_operations, pause->operation);

    if (finding != UNKNOWN)
        return finding;
    if (pause->gc.count || pause_cause(pause) == CAUSE_GC_WORK || is_gc_operation(pause->operation))
        return look_up(of_causes, pause_gc_cause(pause));
    return FINDING_VM_OPERATION;
}

const char *pause_requester_name(const struct pause *pause)
{
    const struct requester *requester = &pause->requester;
    /* A cycle's own thread asks for its pauses, unless the caller was found. */
    bool is_the_collector = pause_kind(pause) == GC_OTHER && !requester->java.stack.count;

    if (requester->client.comm)
        return requester->client.comm;
    if (pause_purpose(pause) == UNKNOWN || is_the_collector || pause_is_mostly_cleanup(pause))
        return NULL;
    return requester->thread;
}
