/*
 * The smallest fake JVM with a stack to decode. Its thread has stopped at a poll in App.inner,
 * inlined in App.outer, called by the interpreted App.run, called through the VM by App.main.
 */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jvm/java_stack.h"

#define MODEL_START UINT64_C(4096)
#define CALL_STUB_RETURN in_memory(AT_INTERPRETER + 16)
#define MODEL_SP UINT64_C(0x700000)

/* Places in its memory, in words. A blob takes one segment of 32. */
enum {
    AT_STATICS = 0,
    AT_HEAP = 4,
    AT_SEGMENTS = 12,
    AT_POOL = 16,
    AT_KLASS = 24,
    AT_TEXTS = 28,
    AT_METHODS = 48,
    AT_POLL_BLOB = 96,
    AT_COMPILED = 128,
    AT_INTERPRETER = 160,
    MODEL_WORDS = 512,
};

/* And on its stack. */
enum {
    POLL_RETURN = 1,
    TRUE_PC = 3,
    RUN_FP = 18,
    WRAPPER = 22,
    ENTRY_FP = 32,
    MAIN_FP = 48,
};

struct model_jvm {
    struct vm vm;
    uint64_t memory[MODEL_WORDS];
    struct stack_event stack;
};

static inline uint64_t in_memory(size_t word)
{
    return MODEL_START + word * 8;
}

static inline uint64_t on_stack(size_t word)
{
    return MODEL_SP + word * 8;
}

static inline uint64_t model_method(size_t number)
{
    return in_memory(AT_METHODS + number * 8);
}

static inline void model_tables(struct vm *vm)
{
    static const int64_t entries[][2] = {{VM_CODE_HEAP, MODEL_START},
                                         {VM_CALL_STUB_RETURN, MODEL_START + 8},
                                         {VM_CODE_MEMORY, 0},
                                         {VM_SPACE_LOW, 0},
                                         {VM_SPACE_HIGH, 8},
                                         {VM_CODE_SEGMENT_MAP, 16},
                                         {VM_CODE_SEGMENT_SHIFT, 24},
                                         {VM_BLOCK_USED, 0},
                                         {VM_BLOCK_SIZE, 8},
                                         {VM_BLOB_NAME, 0},
                                         {VM_BLOB_FRAME_WORDS, 8},
                                         {VM_BLOB_METHOD, 16},
                                         {VM_CODE_OFFSET, 24},
                                         {VM_STUB_OFFSET, 32},
                                         {VM_TRUE_PC_OFFSET, 40},
                                         {VM_PLACES_OFFSET, 48},
                                         {VM_DEPENDENCIES_OFFSET, 56},
                                         {VM_SCOPES_OFFSET, 64},
                                         {VM_METADATA_OFFSET, 72},
                                         {VM_PLACE_SIZE, 16},
                                         {VM_PLACE_PC_OFFSET, 0},
                                         {VM_PLACE_SCOPE, 8},
                                         {VM_CONST_METHOD, 0},
                                         {VM_METHOD_CONSTANTS, 0},
                                         {VM_METHOD_NAME_INDEX, 8},
                                         {VM_CONST_METHOD_WORDS, 16},
                                         {VM_BYTECODE_BYTES, 24},
                                         {VM_CONST_METHOD_FLAGS, 32},
                                         {VM_POOL_HOLDER, 0},
                                         {VM_POOL_SIZE, 8},
                                         {VM_KLASS_NAME, 0},
                                         {VM_SYMBOL_LENGTH, 0},
                                         {VM_SYMBOL_BODY, 2},
                                         {VM_CALL_WRAPPER_SLOT, (uint32_t)-6},
                                         {VM_WRAPPER_ANCHOR, 0},
                                         {VM_LAST_SP, 0},
                                         {VM_LAST_PC, 8},
                                         {VM_LAST_FP, 16}};

    memset(vm->entries, UNKNOWN, sizeof(vm->entries));
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        vm->entries[entries[i][0]] = entries[i][1];
}

#define PUT(words, at, ...)                                                                        \
    memcpy(&(words)[at], (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static inline void model_memory(uint64_t *memory)
{
    static const char texts[][16] = {"\5\0inner", "\5\0outer",     "\3\0run", "\4\0main",
                                     "\3\0App",   "SafepointBlob", "nmethod", "Interpreter"};

    memcpy(&memory[AT_TEXTS], texts, sizeof(texts));
    PUT(memory, AT_STATICS, in_memory(AT_HEAP), CALL_STUB_RETURN);
    PUT(memory, AT_HEAP, in_memory(AT_POLL_BLOB), in_memory(AT_INTERPRETER + 32),
        in_memory(AT_SEGMENTS), 8);
    memory[AT_POOL] = in_memory(AT_KLASS);
    memory[AT_KLASS] = in_memory(AT_TEXTS + 8);
    for (size_t i = 0; i < 4; i++) {
        memory[AT_POOL + 1 + i] = in_memory(AT_TEXTS + 2 * i);
        PUT(memory, AT_METHODS + 8 * i, model_method(i) + 8, in_memory(AT_POOL), i, 7, 16);
    }
    PUT(memory, AT_POLL_BLOB, 1, in_memory(AT_TEXTS + 10), 2);
    /* Its header, one place, two scopes of two bytes, and their methods. */
    PUT(memory, AT_COMPILED, 1, in_memory(AT_TEXTS + 12), 4, model_method(1), 128, 200, 8, 80, 96,
        96, 104, 8, 1, 0x0200010300, model_method(0), model_method(1));
    PUT(memory, AT_INTERPRETER, 1, in_memory(AT_TEXTS + 14));
}

static inline void model_stack(struct stack_event *stack)
{
    uint64_t poll_pc = in_memory(AT_COMPILED + 1) + 128 + 8,
             interpreter = in_memory(AT_INTERPRETER + 8);

    *stack = (struct stack_event){
        .sp = MODEL_SP, .pc = in_memory(AT_POLL_BLOB + 8), .poll_pc = poll_pc, .bytes = 64 * 8};
    PUT(stack->words, POLL_RETURN, poll_pc, 0, poll_pc, on_stack(RUN_FP), interpreter);
    PUT(stack->words, RUN_FP - 7, model_method(2) + 56, 0, 0, 0, model_method(2), 0,
        on_stack(RUN_FP + 2), on_stack(ENTRY_FP), CALL_STUB_RETURN);
    PUT(stack->words, WRAPPER, on_stack(ENTRY_FP + 2), interpreter, on_stack(MAIN_FP), 0,
        on_stack(WRAPPER));
    PUT(stack->words, MAIN_FP - 7, model_method(3) + 56, 0, 0, 0, model_method(3));
}

static inline struct model_jvm *model_jvm_new(void)
{
    struct model_jvm *model = must_alloc(sizeof(*model));

    model->vm.memory.fd = memfd_create("model", MFD_CLOEXEC);
    model_tables(&model->vm);
    model_memory(model->memory);
    model_stack(&model->stack);
    return model;
}

static inline text_list model_jvm_decode(struct model_jvm *model, struct arena *arena)
{
    if (pwrite(model->vm.memory.fd, model->memory, sizeof(model->memory), MODEL_START) < 0)
        abort();
    return decode_java_stack(&model->vm, &model->stack, arena);
}

static inline void model_jvm_free(struct model_jvm *model)
{
    close(model->vm.memory.fd);
    free(model);
}
