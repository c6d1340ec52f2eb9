/*
 * A JVM TI agent that writes the CLOCK_MONOTONIC time of each collection's start and finish.
 * With -Dagent.naps it also sleeps in each, and with -Dagent.syncs=FILE it syncs a page of that.
 */
#include <fcntl.h>
#include <jvmti.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define NAP_NS 50000000

static FILE *out;
static bool naps;
static char *page;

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
    if (page) {
        ++*page;
        msync(page, 1, MS_SYNC);
    }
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
    if (!(*jvmti)->GetSystemProperty(jvmti, "agent.syncs", &value))
        page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(value, O_RDWR), 0);
    return page == MAP_FAILED || (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
}
