#include "jvm/operations.h"

#include <string.h>

#include "base/arena.h"
#include "base/utf8.h"

const struct tracer_kind *tracer_named(const char *class_name)
{
    static const struct tracer_kind tracers[] = {
        {"DefNewTracer", "DefNew", GC_MINOR},
        {"ParNewTracer", "ParNew", GC_MINOR},
        {"ParallelScavengeTracer", "ParallelScavenge", GC_MINOR},
        {"G1NewTracer", "G1New", GC_MINOR},
        {"SerialOldTracer", "SerialOld", GC_FULL},
        {"ParallelOldTracer", "ParallelOld", GC_FULL},
        {"G1FullGCTracer", "G1Full", GC_FULL},
        {"G1OldTracer", "G1Old", GC_OTHER},
        {"CMSTracer", "ConcurrentMarkSweep", GC_OTHER},
        {"ZTracer", "Z", GC_OTHER},
        {"XTracer", "Z", GC_OTHER},
        {"ZMinorTracer", "ZGC Minor", GC_OTHER},
        {"ZMajorTracer", "ZGC Major", GC_OTHER},
        {"ShenandoahTracer", "Shenandoah", GC_OTHER},
    };

    for (size_t i = 0; i < COUNT_OF(tracers); i++)
        if (same_text(class_name, tracers[i].class_name))
            return &tracers[i];
    return NULL;
}

const char *operation_as_logged(const char *name)
{
    static const char *const spellings[][2] = {
        {"Shenandoah Init Marking", "ShenandoahInitMark"},
        {"Shenandoah Final Mark and Start Evacuation", "ShenandoahFinalMarkStartEvac"},
        {"Shenandoah Init Update References", "ShenandoahInitUpdateRefs"},
        {"Shenandoah Final Update References", "ShenandoahFinalUpdateRefs"},
        {"Shenandoah Final Roots", "ShenandoahFinalRoots"},
        {"Shenandoah Degenerated GC", "ShenandoahDegeneratedGC"},
        {"Shenandoah Full GC", "ShenandoahFullGC"},
        {"full garbage-first collection", "G1CollectFull"},
        {"garbage-first incremental collection pause", "G1IncCollectionPause"},
        {"garbage-first collection to satisfy allocation", "G1CollectForAllocation"},
        {"concurrent gc", "CGC_Operation"},
        {"JfrVMOperation", "JFRCheckpoint"},
        {"OldObjectVMOperation", "JFROldObject"},
        {"ClassLoaderStatsVMOperation", "ClassLoaderStatsOperation"},
        {"JfrClassLoaderStatsVMOperation", "ClassLoaderStatsOperation"},
        {"ClassLoaderHierarchyVMOperation", "ClassLoaderHierarchyOperation"},
        {"VM_GC_SendObjectCountEvent", "GC_HeapInspection"},
        {"VM_G1SendHeapRegionInfoEvents", "HeapIterateOperation"},
        {"VM_GetReceiver", "GetOrSetLocal"},
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (same_text(name, spellings[i][0]))
            return spellings[i][1];
    return starts_with(name, "VM_") ? name + strlen("VM_") : name;
}

enum gc_kind cycle_operation_kind(const char *operation)
{
    static const char *const prefixes[] = {
        "CGC_Operation",
        "G1Concurrent",
        "G1PauseRemark",
        "G1PauseCleanup",
        "CMS_",
        "ZOperation",
        "ZMarkStart",
        "ZMarkEnd",
        "ZRelocateStart",
        "XMarkStart",
        "XMarkEnd",
        "XRelocateStart",
        "ShenandoahInit",
        "ShenandoahFinal",
        "ShenandoahDegeneratedGC",
    };

    if (same_text(operation, "ShenandoahFullGC"))
        return GC_FULL;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(operation, prefixes[i]))
            return GC_OTHER;
    return GC_NONE;
}

bool operation_serves_a_tool(const char *operation)
{
    static const char *const operations[] = {"HeapDumper", "GC_HeapInspection",
                                             "HeapIterateOperation", "HeapWalkOperation", NULL};

    return name_index(operations, operation) != UNKNOWN;
}

bool operation_is_for_allocation(const char *operation)
{
    return ends_with(or_else(operation, ""), "Allocation") ||
           same_text(operation, "G1IncCollectionPause");
}

bool operation_collects(const char *operation)
{
    static const char *const operations[] = {"GenCollectFull",        "GenCollectFullConcurrent",
                                             "SerialGCCollect",       "ParallelGCSystemGC",
                                             "ParallelGCCollect",     "G1CollectFull",
                                             "G1TryInitiateConcMark", NULL};

    return name_index(operations, operation) != UNKNOWN || operation_is_for_allocation(operation) ||
           cycle_operation_kind(operation) != GC_NONE;
}

bool gc_cause_has_a_caller(const char *cause)
{
    static const char *const causes[] = {"System.gc()",
                                         "Diagnostic Command",
                                         "Heap Dump Initiated GC",
                                         "Heap Inspection Initiated GC",
                                         "JvmtiEnv ForceGarbageCollection",
                                         "G1 Humongous Allocation",
                                         "Metadata GC Threshold",
                                         NULL};

    return name_index(causes, cause) != UNKNOWN;
}
