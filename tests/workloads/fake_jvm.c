/* A library that poses as libjvm.so, with the least that gets it traced, and then lies. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define ENTRIES 100000

struct entry {
    const char *type, *field;
    uint64_t is_static, value;
};

struct thread {
    struct thread *next, *osthread;
    int id;
};

static struct entry entries[ENTRIES];
static struct thread thread, *first_thread, *threads[1 << 16];
static struct {
    uint64_t length;
    struct thread **threads;
} list = {0, threads}, *thread_list = &list;
static int thread_count = 2;
static const char *command = "Impostor";

struct entry *gHotSpotVMStructs = entries;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct entry, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, field);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct entry, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, value);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, value);

void begin(void) __asm__("_ZN14RuntimeService22record_safepoint_beginEv");
void end(void) __asm__("_ZN14RuntimeService20record_safepoint_endEv");

void begin(void)
{
    __asm__ volatile("nop");
}

void end(void)
{
    __asm__ volatile("nop; nop");
}

void pose(const char *lie)
{
    const struct entry table[] = {
        {"Arguments", "_java_command", 1, (uintptr_t)&command},
        {"Threads", "_thread_list", 1, (uintptr_t)&first_thread},
        {"JavaThread", "_next", 0, offsetof(struct thread, next)},
        {"JavaThread", "_osthread", 0, offsetof(struct thread, osthread)},
        {"OSThread", "_thread_id", 0, offsetof(struct thread, id)},
        {"ThreadsSMRSupport", "_java_thread_list", 1, (uintptr_t)&thread_list},
        {"ThreadsList", "_length", 0, 0},
        {"ThreadsList", "_threads", 0, sizeof(uint64_t)},
        {"Threads", "_number_of_threads", 1, (uintptr_t)&thread_count},
    };
    size_t count = sizeof(table) / sizeof(table[0]);

    thread = (struct thread){&thread, &thread, getpid()};
    for (size_t i = 0; i < sizeof(threads) / sizeof(threads[0]); i++)
        threads[i] = &thread;
    if (!strcmp(lie, "looping list"))
        first_thread = &thread;
    else if (!strcmp(lie, "longest list"))
        list.length = sizeof(threads) / sizeof(threads[0]);
    else if (!strcmp(lie, "impossible list"))
        list.length = UINT32_MAX;
    for (size_t i = 0; i < (strcmp(lie, "endless table") ? count : ENTRIES); i++)
        entries[i] = table[i % count];
}

void pause_often(long count)
{
    for (; count > 0; count--) {
        begin();
        end();
    }
}
