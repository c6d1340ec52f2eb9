/*
 * The walks from a JVM's tables to its threads, names and methods. Random bytes are never valid
 * pointers, so each byte of the input becomes a word: a small number, or a pointer to another word.
 */
#include "fuzz.h"
#include "jvm/describe.h"
#include "jvm/java_names.h"
#include "jvm/methods.h"

#define WORDS 192
#define SMALL 64
#define TEXTS 4

static uint64_t word_of(uint8_t byte)
{
    return byte < SMALL ? byte : MEMORY_START + (uint64_t)(byte - SMALL) * sizeof(uint64_t);
}

static void walk_from(struct jvm *jvm, uint64_t address)
{
    struct arrival arrival = {.poll_pc = address + 8,
                              .last_pc = address,
                              .stub_caller_pc = address + 16,
                              .frame_caller_pc = address + 24,
                              .interpreted_method = address + 32};
    pid_t tid =
        (pid_t)vm_number(&jvm->vm, vm_pointer(&jvm->vm, address, VM_OSTHREAD), VM_OSTHREAD_TID, 4);
    char name[40];

    stopped_at_poll(&jvm->vm, &arrival);
    arrival_method(&jvm->vm, &arrival, &jvm->arena);
    java_thread_name(
        &jvm->vm, &(struct name_layout){.name = 8, .value = 16, .coder = address & 24, .eetop = 24},
        address, name, sizeof(name));
    threads_identify(jvm->threads,
                     (struct thread_clues){1, tid, "java", address, address, true, false});
    threads_learn(jvm->threads, &(struct name_event){.thread = address,
                                                     .ns_tid = tid,
                                                     .chars = (uint16_t)(address % 300),
                                                     .wide = address & 8,
                                                     .bytes = "name"});
    java_name_layout(&jvm->vm);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char texts[TEXTS][16] = {"nmethod", "SafepointBlob", "Interpreter", "name"};
    static const struct libjvm library = {.symbols[SYM_OTHER_THREADS] = MEMORY_START + 64};
    uint64_t words[WORDS];

    if (size < WORDS + VM_ENTRIES + VM_FLAGS)
        return 0;
    for (size_t i = 0; i < WORDS; i++)
        words[i] = word_of(*data++);
    memcpy(words, texts, sizeof(texts));
    struct jvm *jvm = must_alloc(sizeof(*jvm));

    *jvm = (struct jvm){
        .process.directory = -1, .library_handle = -1, .vm = unknown_vm(words, sizeof(words))};
    for (size_t i = 0; i < VM_ENTRIES; i++, data++)
        jvm->vm.entries[i] = *data == UINT8_MAX ? UNKNOWN : (int64_t)word_of(*data);
    for (size_t i = 0; i < VM_FLAGS; i++)
        jvm->vm.flags[i] = *data++ % 3 - 1;
    jvm->threads =
        threads_new((struct thread_sources){&jvm->process, &jvm->vm, &library, 0}, 3 * SECOND);
    threads_set_pthread_offset(jvm->threads, threads_key_offset(jvm->threads));
    describe_vm(jvm);
    require_text(jvm->about.jvm.name);
    require_text(jvm->about.jvm.java_version);
    for (int byte = SMALL; byte <= UINT8_MAX; byte += 7)
        walk_from(jvm, word_of((uint8_t)byte));
    jvm_free(jvm);
    return 0;
}
