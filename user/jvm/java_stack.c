/*
 * Compiled code keeps no frame pointer, but its blob knows the size of its frame. The interpreter
 * keeps one, and a call from the VM into Java saves the way back to the Java frames below it.
 *
 * The copy is older than the code and classes that it points to, which may have been freed. So a
 * compiled frame must return to a call site, and an interpreted one stand in its method's
 * bytecodes.
 */
#include "jvm/java_stack.h"

#include "base/utf8.h"
#include "jvm/code_cache.h"
#include "jvm/methods.h"

#define MAX_STEPS 512
#define WORD ((uint64_t)sizeof(uint64_t))

/* In words from the frame pointer. */
enum {
    SAVED_FP = 0,
    RETURN_PC = 1,
    JAVA_8_CALLER_SP = -1,
    FIRST_BYTECODE_POINTER = -7, /* its place varies with the release */
    LAST_BYTECODE_POINTER = -11,
    ARM64_CALL_WRAPPER = -8, /* only x86 builds export theirs */
};

struct frame {
    uint64_t sp, fp, pc;
};

struct walk {
    const struct vm *vm;
    const struct stack_event *stack;
    struct frame frame;
    uint64_t poll_pc; /* while the frame at hand is the one under a poll's handler */
    bool is_running;  /* the frame at hand was interrupted, or has called an intrinsic */
    text_list frames;
    struct arena *arena;
};

uint64_t stack_word(const struct stack_event *stack, uint64_t base, int64_t words)
{
    uint64_t place = (base + (uint64_t)words * WORD - stack->sp) / WORD;

    return place < stack->bytes / WORD && place < COUNT_OF(stack->words) ? stack->words[place] : 0;
}

/* This and the steps below return whether the walk goes on. */
static bool add_method(struct walk *walk, uint64_t method)
{
    const char *name = method_name(walk->vm, method, walk->arena);

    /* Below this lie the carrier's own frames, which are no part of the virtual thread. */
    if (!name || starts_with(name, "jdk.internal.vm.Continuation.enter"))
        return false;
    if (!method_is_hidden(walk->vm, method))
        walk->frames.items[walk->frames.count++] = name;
    return walk->frames.count < MAX_JAVA_FRAMES;
}

static bool stands_in(const struct walk *walk, uint64_t method)
{
    uint64_t constant = vm_pointer(walk->vm, method, VM_CONST_METHOD);
    uint64_t bytes = vm_number(walk->vm, constant, VM_CONST_METHOD_WORDS, 4) * WORD;

    for (int slot = FIRST_BYTECODE_POINTER; slot >= LAST_BYTECODE_POINTER; slot--)
        if (stack_word(walk->stack, walk->frame.fp, slot) - constant < bytes)
            return true;
    return method_is_native(walk->vm, method);
}

static bool leave_interpreted(struct walk *walk)
{
    uint64_t fp = walk->frame.fp,
             method = stack_word(walk->stack, fp, interpreter_method_slot(walk->vm));

    if (!stands_in(walk, method) || !add_method(walk, method))
        return false;
    walk->frame = (struct frame){
        stack_word(walk->stack, fp, vm_constant(walk->vm, VM_CALLER_SP_SLOT, JAVA_8_CALLER_SP)),
        stack_word(walk->stack, fp, SAVED_FP), stack_word(walk->stack, fp, RETURN_PC)};
    return true;
}

static bool leave_blob(struct walk *walk, const struct blob *blob)
{
    uint64_t sp = walk->frame.sp + blob->frame_words * WORD;

    walk->frame =
        (struct frame){sp, stack_word(walk->stack, sp, -2), stack_word(walk->stack, sp, -1)};
    return blob->frame_words > 0;
}

static bool leave_compiled(struct walk *walk, const struct blob *blob)
{
    uint64_t methods[MAX_JAVA_FRAMES];
    size_t count = methods_at(walk->vm, blob, walk->frame.pc, methods, COUNT_OF(methods));

    for (size_t i = 0; i < count; i++)
        if (i == COUNT_OF(methods) || !add_method(walk, methods[i]))
            return false;
    return count && leave_blob(walk, blob);
}

static bool leave_call_from_vm(struct walk *walk)
{
    const struct vm *vm = walk->vm;
    int32_t slot = vm_constant(vm, VM_CALL_WRAPPER_SLOT, ARM64_CALL_WRAPPER);
    uint64_t wrapper = stack_word(walk->stack, walk->frame.fp, slot);
    uint64_t anchor = vm_field(vm, wrapper, VM_WRAPPER_ANCHOR);
    uint64_t sp = stack_word(walk->stack, vm_field(vm, anchor, VM_LAST_SP), 0);
    uint64_t pc = stack_word(walk->stack, vm_field(vm, anchor, VM_LAST_PC), 0);

    walk->frame = (struct frame){sp, stack_word(walk->stack, vm_field(vm, anchor, VM_LAST_FP), 0),
                                 pc ? pc : stack_word(walk->stack, sp, -1)};
    return sp;
}

/* A frame that is to be deoptimised returns to a stub, and keeps its true address aside. */
static void undo_deoptimisation(struct walk *walk, const struct blob *blob)
{
    const struct vm *vm = walk->vm;

    if (blob->kind == BLOB_COMPILED &&
        walk->frame.pc - blob->address >= vm_number(vm, blob->address, VM_STUB_OFFSET, 4))
        walk->frame.pc = stack_word(
            walk->stack, walk->frame.sp + vm_number(vm, blob->address, VM_TRUE_PC_OFFSET, 4), 0);
}

static bool leave_native_wrapper(struct walk *walk, const struct blob *blob)
{
    return leave_blob(walk, blob) && blob_at(walk->vm, walk->frame.pc).kind != BLOB_NONE &&
           add_method(walk, blob->method);
}

/* A poll on the way out of a method finds that method's frame gone already. */
static bool add_returning_method(struct walk *walk)
{
    uint64_t poll_pc = walk->poll_pc;

    walk->poll_pc = 0;
    if (!poll_pc || poll_pc == walk->frame.pc)
        return true;
    struct blob returning = blob_at(walk->vm, poll_pc);

    return walk->frame.pc && returning.kind == BLOB_COMPILED && add_method(walk, returning.method);
}

/* No debug information tells what was inlined there. The next frame shows if its size was right. */
static bool leave_running(struct walk *walk, const struct blob *blob)
{
    uint64_t fp = walk->frame.fp;

    if (blob->kind == BLOB_INTRINSICS) {
        walk->frame = (struct frame){fp + 2 * WORD, stack_word(walk->stack, fp, SAVED_FP),
                                     stack_word(walk->stack, fp, RETURN_PC)};
        return true;
    }
    walk->is_running = false;
    return blob->kind == BLOB_COMPILED && add_method(walk, blob->method) && leave_blob(walk, blob);
}

static bool step(struct walk *walk)
{
    struct blob blob = blob_at(walk->vm, walk->frame.pc);

    walk->is_running &= blob.kind != BLOB_INTERPRETER;
    if (walk->is_running)
        return leave_running(walk, &blob);
    undo_deoptimisation(walk, &blob);
    if (blob.kind == BLOB_NONE || !add_returning_method(walk))
        return false;
    if (walk->frame.pc == vm_static(walk->vm, VM_CALL_STUB_RETURN, 8))
        return leave_call_from_vm(walk);
    switch (blob.kind) {
    case BLOB_INTERPRETER:
        return leave_interpreted(walk);
    case BLOB_COMPILED:
        return leave_compiled(walk, &blob);
    case BLOB_NATIVE_WRAPPER:
        return leave_native_wrapper(walk, &blob);
    case BLOB_POLL_HANDLER:
        walk->poll_pc = walk->stack->poll_pc;
        return leave_blob(walk, &blob);
    case BLOB_STUB:
        return leave_blob(walk, &blob);
    case BLOB_INTRINSICS:
    case BLOB_NONE:
        break;
    }
    return false;
}

text_list decode_java_stack(const struct vm *vm, const struct stack_event *stack,
                            struct arena *arena)
{
    struct walk walk = {.vm = vm,
                        .stack = stack,
                        .frame = {stack->sp, stack->fp, stack->pc},
                        .is_running = stack->is_running,
                        .frames.items = arena_alloc(arena, MAX_JAVA_FRAMES * sizeof(char *)),
                        .arena = arena};

    for (int steps = 0; steps < MAX_STEPS; steps++) {
        uint64_t sp = walk.frame.sp;

        if (!step(&walk) || walk.frame.sp <= sp)
            break;
    }
    return walk.frames;
}
