#include "jvm/stack_copy.h"

#include "jvm/code_cache.h"
#include "jvm/java_names.h"
#include "jvm/java_stack.h"

#define WORD ((uint64_t)sizeof(uint64_t))

bool copy_java_stack(const struct jvm *jvm, uint64_t thread, const struct sighting *seen,
                     struct stack_event *stack)
{
    const struct jvm_layout *layout = &jvm->layout;
    const struct memory *memory = &jvm->vm.memory;

    if (!thread || !layout->stack_base)
        return false;
    stack->thread = thread;
    stack->ns_tid = ns_tid_of(&jvm->vm, thread);
    stack->sp = memory_word(memory, thread + layout->last_sp);
    stack->fp = memory_word(memory, thread + layout->last_fp);
    stack->pc = memory_word(memory, thread + layout->last_pc);
    stack->poll_pc = memory_word(memory, thread + layout->poll_pc);
    stack->is_carrier = carries_virtual_thread(&jvm->vm, layout, thread);
    stack->is_running = !stack->sp && seen;
    if (seen && !stack->sp) {
        stack->sp = seen->sp;
        stack->fp = seen->fp;
        stack->pc = seen->pc;
    } else if (!stack->pc) {
        stack->pc = memory_word(memory, stack->sp - WORD);
    }
    uint64_t base = memory_word(memory, thread + layout->stack_base);

    stack->bytes = (__u16)min_u64(sub_or_zero(base, stack->sp), STACK_COPY_BYTES);
    return stack->sp && memory_read(memory, stack->sp, stack->words, stack->bytes);
}

void place_arrival(const struct jvm *jvm, const struct stack_event *stack, struct arrival *arrival)
{
    arrival->poll_pc = stack->poll_pc;
    arrival->last_pc = stack->pc;
    arrival->stub_caller_pc = stack_word(stack, stack->sp, 1);
    arrival->frame_caller_pc = stack_word(stack, stack->fp, 1);
    arrival->interpreted_method = stack_word(stack, stack->fp, interpreter_method_slot(&jvm->vm));
}
