/*
 * A JVM TI agent that writes the CLOCK_MONOTONIC time of each collection's start and finish.
 * With -Dagent.naps it also sleeps in each.
 */
#include <jvmti.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#define NAP_NS 50000000

static FILE *out;
static bool naps;

static void note(const char *what)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    fprintf(out, "%s %ld%09ld\n", what, now.tv_sec, now.tv_nsec);
    fflush(out);
}

static void JNICALL on_start(jvmtiEnv *jvmti)
{
    (void)jvmti;
    note("start");
    if (naps)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static void JNICALL on_finish(jvmtiEnv *jvmti)
{
    (void)jvmti;
    note("finish");
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *path, void *reserved)
{
    jvmtiCapabilities capabilities = {.can_generate_garbage_collection_events = 1};
    jvmtiEventCallbacks callbacks = {.GarbageCollectionStart = on_start,
                                     .GarbageCollectionFinish = on_finish};
    jvmtiEnv *jvmti;
    char *value;

    (void)reserved;
    out = fopen(path, "w");
    if (!out || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2))
        return JNI_ERR;
    naps = !(*jvmti)->GetSystemProperty(jvmti, "agent.naps", &value);
    return (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
}
