#include "capture/thread_pointers.h"

#include <stdlib.h>

#include "kernel/open_pauses.h"

#define WITNESSES 8
#define ATTEMPTS 3
#define UNKNOWN_SINCE "late threads' methods and stacks are unknown, since "

struct survey {
    struct {
        pid_t ns_tid;
        uint64_t pthread_id;
    } witnesses[WITNESSES];
    size_t count, agreeing, seen;
    int64_t distance; /* from the thread pointer to the pthread_t */
};

static void choose_witnesses(struct survey *survey, const struct vm *vm)
{
    thread_list threads = {0};

    read_java_threads(vm, &threads);
    for (size_t i = 0; i < threads.count; i += threads.count / WITNESSES + 1) {
        survey->witnesses[survey->count].ns_tid = ns_tid_of(vm, threads.items[i]);
        survey->witnesses[survey->count++].pthread_id = pthread_id_of(vm, threads.items[i]);
    }
    free(threads.items);
}

static void compare(void *context, const struct sighting *sighting)
{
    struct survey *survey = context;

    for (size_t i = 0; i < survey->count; i++) {
        if (survey->witnesses[i].ns_tid != (pid_t)sighting->thread.ns_tid)
            continue;
        int64_t distance = (int64_t)(survey->witnesses[i].pthread_id - sighting->thread.pthread);

        if (!survey->seen++)
            survey->distance = distance;
        survey->agreeing += distance == survey->distance;
    }
}

const char *measure_thread_pointers(struct kernel *kernel, struct jvm *jvm, struct jvm_slot *slot)
{
    struct look_request request = {.index = slot->pause.vm.head.slot,
                                   .pid = (__u32)jvm->process.pid};
    int32_t key_offset = threads_key_offset(jvm->threads);
    struct survey survey = {0};

    for (int attempt = 0; key_offset && !survey.seen && attempt < ATTEMPTS; attempt++) {
        survey = (struct survey){0};
        choose_witnesses(&survey, &jvm->vm);
        kernel_look(kernel, &request, compare, &survey);
    }
    if (key_offset && !survey.seen)
        return UNKNOWN_SINCE
            "the kernel did not show its threads, perhaps because gcbpf is short of descriptors";
    if (!key_offset || survey.agreeing < survey.seen || survey.distance != (int16_t)survey.distance)
        return UNKNOWN_SINCE "its C library keeps threads in a way that is new to gcbpf";
    slot->layout.thread_from_pthread = jvm->layout.thread_from_pthread =
        key_offset + (int32_t)survey.distance;
    threads_set_pthread_offset(jvm->threads, jvm->layout.thread_from_pthread);
    return NULL;
}
