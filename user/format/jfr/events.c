#include "format/jfr/events.h"

/* clang-format off */
/* Each ends with the JVM, since one file may hold several. */
#define FIELDS(...) (const struct jfr_field[]){                                                    \
    __VA_ARGS__, {"pid", "Process Identifier", JFR_LONG}, {"jvmId", "JVM Identifier", JFR_TEXT}, {0}}
#define LASTING(...) FIELDS(__VA_ARGS__), false
#define INSTANT(...) FIELDS(__VA_ARGS__), true
#define GC(group) {"Java Virtual Machine", "GC", group}
#define RUNTIME(group) {"Java Virtual Machine", "Runtime", group}
#define OURS {"gcbpf"}

#define GC_ID {"gcId", "GC Identifier", JFR_GC_ID}
#define SAFEPOINT_ID {"safepointId", "Safepoint Identifier", JFR_SAFEPOINT_ID}
#define EVENT_THREAD {"eventThread", "Event Thread", JFR_THREAD}
#define NAME {"name", "Name", JFR_TEXT}
#define ENDED_BY {"endedBy", "Ended By", JFR_TEXT}
#define TIME_LOST {"timeLost", "Time Lost", JFR_TIMESPAN}
#define JUDGEMENT                                                                                  \
    SAFEPOINT_ID, {"operation", "Operation", JFR_TEXT}, {"cause", "Cause", JFR_TEXT},              \
    {"share", "Share of the Pause", JFR_PERCENTAGE}, {"finding", "Finding", JFR_TEXT},             \
    {"culprit", "Culprit", JFR_TEXT}, {"kernelStack", "Kernel Stack", JFR_TEXT},                   \
    {"javaStack", "Java Stack", JFR_TEXT}, {"notes", "Notes", JFR_TEXT},                           \
    {"requester", "Requester", JFR_THREAD}, {"requesterStack", "Requester's Stack", JFR_TEXT},     \
    {"client", "Tool That Asked", JFR_TEXT}, {"cpuTime", "CPU Time", JFR_TIMESPAN},                \
    {"work", "Work", JFR_TIMESPAN}, {"straggler", "Late Thread", JFR_TIMESPAN},                    \
    {"cpuWait", "CPU Wait", JFR_TIMESPAN}, {"throttled", "Throttled", JFR_TIMESPAN},               \
    {"blocked", "Blocked", JFR_TIMESPAN}, {"stopped", "Stopped", JFR_TIMESPAN},                    \
    {"other", "Unexplained", JFR_TIMESPAN}
#define WAIT                                                                                       \
    EVENT_THREAD, {"kind", "Kind", JFR_TEXT}, {"holder", "Thread Waited For", JFR_THREAD},         \
    {"file", "File", JFR_TEXT}, {"threads", "Waiting Threads", JFR_COUNT}

/* The JDK's events lack the few numbers that are never known, which viewers would take for real. */
const struct jfr_type jfr_types[JFR_EVENTS + 1] = {
    [EVENT_GARBAGE_COLLECTION] = {"jdk.GarbageCollection", "Garbage Collection", GC("Collector"), LASTING(
        EVENT_THREAD, GC_ID, NAME, {"cause", "Cause", JFR_TEXT},
        {"sumOfPauses", "Sum of Pauses", JFR_PAUSE_TIME},
        {"longestPause", "Longest Pause", JFR_PAUSE_TIME})},
    [EVENT_YOUNG_COLLECTION] = {"jdk.YoungGarbageCollection", "Young Garbage Collection",
        GC("Collector"), LASTING(GC_ID)},
    [EVENT_OLD_COLLECTION] = {"jdk.OldGarbageCollection", "Old Garbage Collection",
        GC("Collector"), LASTING(GC_ID)},
    [EVENT_HEAP_SUMMARY] = {"jdk.GCHeapSummary", "Heap Summary", GC("Heap"), INSTANT(
        GC_ID, {"when", "When", JFR_TEXT}, {"heapSpace", "Heap Space", JFR_SPACE},
        {"heapUsed", "Heap Used", JFR_HEAP_USED})},
    [EVENT_PHASE_PAUSE] = {"jdk.GCPhasePause", "GC Phase Pause", GC("Phases"), LASTING(
        EVENT_THREAD, GC_ID, NAME)},
    [EVENT_PHASE_CONCURRENT] = {"jdk.GCPhaseConcurrent", "GC Phase Concurrent", GC("Phases"), LASTING(
        EVENT_THREAD, GC_ID, NAME, {"workerCpuTime", "GC Workers' CPU Time", JFR_TIMESPAN},
        {"mutatorCpuTime", "Application's CPU Time", JFR_TIMESPAN})},
    [EVENT_SUBPHASE_CONCURRENT] = {"jdk.GCPhaseConcurrentLevel1", "GC Phase Concurrent Level 1",
        GC("Phases"), LASTING(EVENT_THREAD, GC_ID, NAME)},
    [EVENT_GC_CPU_TIME] = {"jdk.GCCPUTime", "GC CPU Time", GC("Detailed"), LASTING(
        GC_ID, {"userTime", "User Time", JFR_CPU_TIME}, {"systemTime", "System Time", JFR_CPU_TIME},
        {"realTime", "Real Time", JFR_CPU_TIME}, {"splitEstimated", "Split Is Estimated", JFR_BOOLEAN})},
    [EVENT_SAFEPOINT_BEGIN] = {"jdk.SafepointBegin", "Safepoint Begin", RUNTIME("Safepoint"), LASTING(
        EVENT_THREAD, SAFEPOINT_ID, {"totalThreadCount", "Total Threads", JFR_INT},
        {"jniCriticalThreadCount", "JNI Critical Threads", JFR_INT})},
    [EVENT_SAFEPOINT_SYNCHRONIZATION] = {"jdk.SafepointStateSynchronization",
        "Safepoint State Synchronization", RUNTIME("Safepoint"), LASTING(
        EVENT_THREAD, SAFEPOINT_ID, {"initialThreadCount", "Initial Threads", JFR_INT})},
    [EVENT_SAFEPOINT_CLEANUP] = {"jdk.SafepointCleanup", "Safepoint Cleanup", RUNTIME("Safepoint"), LASTING(
        EVENT_THREAD, SAFEPOINT_ID)},
    [EVENT_SAFEPOINT_END] = {"jdk.SafepointEnd", "Safepoint End", RUNTIME("Safepoint"), LASTING(
        EVENT_THREAD, SAFEPOINT_ID)},
    [EVENT_VM_OPERATION] = {"jdk.ExecuteVMOperation", "VM Operation", RUNTIME(NULL), LASTING(
        EVENT_THREAD, {"operation", "Operation", JFR_TEXT},
        {"safepoint", "At Safepoint", JFR_BOOLEAN}, {"blocking", "Caller Blocked", JFR_BOOLEAN},
        {"caller", "Caller", JFR_CALLER}, SAFEPOINT_ID)},

    [EVENT_VERDICT] = {"gcbpf.Verdict", "Pause Verdict", OURS, LASTING(
        JUDGEMENT, {"timeToSafepoint", "Time to Safepoint", JFR_TIMESPAN})},
    [EVENT_WORK] = {"gcbpf.Work", "Work by Activity", OURS, INSTANT(
        SAFEPOINT_ID, {"activity", "Activity", JFR_TEXT}, {"time", "Time", JFR_TIMESPAN},
        {"samples", "Samples in the Pause", JFR_COUNT})},
    [EVENT_HEAP] = {"gcbpf.Heap", "Heap After a Pause", OURS, INSTANT(
        GC_ID, SAFEPOINT_ID, {"used", "Used", JFR_SIZE}, {"committed", "Committed", JFR_SIZE},
        {"old", "Old Generation", JFR_SIZE}, {"promoted", "Promoted", JFR_SIZE},
        {"humongous", "Humongous", JFR_SIZE}, {"metaspace", "Metaspace", JFR_SIZE},
        {"references", "References", JFR_COUNT}, {"internedStrings", "Interned Strings", JFR_COUNT},
        {"evacuation", "Evacuation", JFR_TEXT})},
    [EVENT_CYCLE] = {"gcbpf.Cycle", "Concurrent Cycle", OURS, LASTING(
        GC_ID, NAME, {"outcome", "Outcome", JFR_TEXT},
        {"concurrentCpuTime", "CPU Time Outside Pauses", JFR_TIMESPAN},
        {"allocated", "Allocated", JFR_SIZE}, {"live", "Live", JFR_SIZE},
        {"collectionSet", "Collection Set", JFR_SIZE},
        {"workersEvacuated", "Evacuated by Workers", JFR_SIZE},
        {"workersAbandoned", "Abandoned by Workers", JFR_SIZE},
        {"mutatorsEvacuated", "Evacuated by Mutators", JFR_SIZE},
        {"mutatorsAbandoned", "Abandoned by Mutators", JFR_SIZE})},
    [EVENT_OPEN_PAUSE] = {"gcbpf.OpenPause", "Pause That Has Not Ended", OURS, LASTING(
        JUDGEMENT, {"age", "Age", JFR_TIMESPAN}, {"traced", "Traced", JFR_TIMESPAN},
        {"phase", "Phase", JFR_TEXT}, ENDED_BY)},
    [EVENT_STALL] = {"gcbpf.Stall", "Stall Outside Pauses", OURS, LASTING(
        WAIT, TIME_LOST, {"span", "Span", JFR_TIMESPAN}, ENDED_BY)},
    [EVENT_OPEN_STALL] = {"gcbpf.OpenStall", "Stall That Has Not Ended", OURS, INSTANT(
        WAIT, {"age", "Age", JFR_TIMESPAN})},
    [EVENT_HOLDUP] = {"gcbpf.Holdup", "Held Up Outside Pauses", OURS, LASTING(
        {"kind", "Kind", JFR_TEXT}, TIME_LOST, {"culprit", "Culprit", JFR_TEXT},
        {"periods", "Throttled Periods", JFR_COUNT}, ENDED_BY)},
    [EVENT_HANDSHAKE] = {"gcbpf.Handshake", "Handshake", OURS, LASTING(
        EVENT_THREAD, NAME, {"slowest", "Slowest Thread", JFR_THREAD})},
    [EVENT_LOST] = {"gcbpf.Lost", "Lost Data", OURS, LASTING(
        {"pauses", "Pauses", JFR_LONG}, {"threads", "Thread Records", JFR_LONG},
        {"gcEvents", "GC Events", JFR_LONG}, {"evidence", "Details of Waits", JFR_LONG},
        {"samples", "Stack Samples", JFR_LONG}, {"outputRecords", "Records Not Written", JFR_LONG},
        {"historyRecords", "Records Not Kept", JFR_LONG})},
    [EVENT_JVM] = {"gcbpf.Jvm", "Traced JVM", OURS, LASTING(
        {"host", "Host", JFR_TEXT}, NAME, {"javaVersion", "Java Version", JFR_TEXT},
        {"collector", "Collector", JFR_TEXT}, {"heapInitial", "Initial Heap Size", JFR_SIZE},
        {"heapMax", "Maximum Heap Size", JFR_SIZE}, {"pauseGoal", "Pause Goal", JFR_TIMESPAN},
        {"namespace", "Namespace", JFR_TEXT}, {"pod", "Pod", JFR_TEXT},
        {"podUid", "Pod UID", JFR_TEXT}, {"container", "Container", JFR_TEXT},
        {"containerId", "Container Identifier", JFR_TEXT}, {"unit", "Unit", JFR_TEXT},
        {"update", "Repeated with New Names", JFR_BOOLEAN})},
    [EVENT_FINDING] = {"gcbpf.Finding", "Finding", OURS, LASTING(
        {"code", "Code", JFR_TEXT}, TIME_LOST, {"text", "What Is Wrong", JFR_TEXT},
        {"advice", "What to Do", JFR_TEXT}, {"firstSeen", "First Seen", JFR_TEXT},
        {"lastSeen", "Last Seen", JFR_TEXT})},
};
/* clang-format on */
