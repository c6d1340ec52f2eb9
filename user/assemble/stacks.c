#include "assemble/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "model/kernel_tasks.h"

#define MAX_PROFILE_STACKS 512
#define MAX_COMPARED_SAMPLES 256
#define KERNEL_SUFFIX "_[k]" /* as flame graphs have it */

static text_list new_stack(struct assembly *assembly, size_t room)
{
    return (text_list){arena_alloc(&assembly->arena, room * sizeof(char *)), 0};
}

/*
 * The first `exact` addresses are not return addresses. The rest are looked up one byte back, since
 * a return address may be the first of the next function.
 */
static text_list kernel_stack(struct assembly *assembly, const __u64 *addresses, size_t room,
                              size_t exact)
{
    text_list stack = new_stack(assembly, room);

    for (size_t depth = 0; depth < room && depth < MAX_STACK_DEPTH && addresses[depth]; depth++) {
        const char *name =
            resolve(assembly, KERNEL_FUNCTION_AT, addresses[depth] - (depth >= exact));

        if (name)
            stack.items[stack.count++] = name;
    }
    return stack;
}

text_list stack_of_wait(struct assembly *assembly, const struct evidence_event *evidence)
{
    return kernel_stack(assembly, evidence->stack, MAX_STACK_DEPTH, 0);
}

static bool enters_interrupt(const char *function)
{
    return starts_with(function, "asm_sysvec_") || starts_with(function, "asm_fred_entrypoint") ||
           same_text(function, "asm_common_interrupt") ||
           same_text(function, "asm_exc_xen_hypervisor_callback") ||
           same_text(function, "el1h_64_irq") || same_text(function, "el1_irq");
}

static text_list interrupted_stack(struct assembly *assembly, const struct sample_event *sample)
{
    const __u64 *addresses = sample->kernel_stack;

    for (size_t depth = 0; sample->in_kernel && depth < MAX_INTERRUPTED_DEPTH && addresses[depth];
         depth++)
        if (enters_interrupt(resolve(assembly, KERNEL_FUNCTION_AT, addresses[depth] - 1)))
            return kernel_stack(assembly, addresses + depth + 1, MAX_INTERRUPTED_DEPTH - depth - 1,
                                1);
    return (text_list){0};
}

/* gcbpf's own, as a rule: no fault of the JVM's. */
static bool is_in_a_probe(text_list stack)
{
    LIST_EACH (frame, stack)
        if (strstr(*frame, "uprobe"))
            return true;
    return false;
}

/* First by task, since one such as compaction is spread over many functions. */
text_list commonest_kernel_stack(struct assembly *assembly, const struct pause_parts *parts)
{
    text_list stacks[MAX_COMPARED_SAMPLES], best = {0};
    enum kernel_task tasks[MAX_COMPARED_SAMPLES], commonest = 0;
    size_t of_task[KERNEL_TASKS] = {0};
    size_t count = 0, step = parts->samples.count / MAX_COMPARED_SAMPLES + 1, best_count = 0;

    for (size_t i = 0; i < parts->samples.count; i += step) {
        const struct sample_event *event = parts->samples.items[i].event;

        stacks[count] =
            event->manner != SAMPLE_WORKS ? (text_list){0} : interrupted_stack(assembly, event);
        if (!stacks[count].count || is_in_a_probe(stacks[count]))
            continue;
        tasks[count] = kernel_task_of(stacks[count]);
        if (++of_task[tasks[count]] > of_task[commonest])
            commonest = tasks[count];
        count++;
    }
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;

        for (size_t j = i; tasks[i] == commonest && j < count; j++)
            alike += tasks[j] == commonest && same_text(stacks[j].items[0], stacks[i].items[0]);
        if (alike > best_count) {
            best = stacks[i];
            best_count = alike;
        }
    }
    return best;
}

static text_list whole_stack(struct assembly *assembly, const struct sample_event *sample)
{
    text_list in_kernel = interrupted_stack(assembly, sample);
    text_list stack = new_stack(assembly, in_kernel.count + MAX_NATIVE_DEPTH);

    LIST_EACH (frame, in_kernel)
        stack.items[stack.count++] = arena_printf(&assembly->arena, "%s" KERNEL_SUFFIX, *frame);
    for (size_t depth = 0; depth < MAX_NATIVE_DEPTH && sample->stack[depth]; depth++) {
        const char *name = or_else(
            resolve(assembly, NATIVE_FUNCTION_AT, sample->stack[depth] - (depth > 0)), "[unknown]");

        /* A row of frames that have only their library's name says no more than one does. */
        if (*name != '[' || !stack.count || !same_text(name, stack.items[stack.count - 1]))
            stack.items[stack.count++] = name;
    }
    return stack;
}

static int by_frames(const void *a, const void *b)
{
    const struct sampled_stack *left = a, *right = b;
    int order = left->role != right->role ? left->role - right->role
                                          : (int)left->stack.count - (int)right->stack.count;

    for (size_t i = 0; !order && i < left->stack.count; i++)
        order = strcmp(left->stack.items[i], right->stack.items[i]);
    return order;
}

static int commonest_first(const void *a, const void *b)
{
    const struct sampled_stack *left = a, *right = b;

    return left->count != right->count ? (left->count < right->count) - (left->count > right->count)
                                       : by_frames(a, b);
}

void add_profile(struct assembly *assembly, const struct pause_parts *parts)
{
    struct sampled_stack *stacks =
        arena_alloc(&assembly->arena, parts->samples.count * sizeof(*stacks));
    size_t count = 0, distinct = 0;

    LIST_EACH (sample, parts->samples)
        stacks[count++] = (struct sampled_stack){(int)sample->thread->role, sample->event->ticks,
                                                 whole_stack(assembly, sample->event)};
    qsort(stacks, count, sizeof(*stacks), by_frames);
    for (size_t i = 0; i < count; i++) {
        if (distinct && !by_frames(&stacks[distinct - 1], &stacks[i]))
            stacks[distinct - 1].count += stacks[i].count;
        else
            stacks[distinct++] = stacks[i];
    }
    qsort(stacks, distinct, sizeof(*stacks), commonest_first);
    for (; distinct > MAX_PROFILE_STACKS; distinct--)
        assembly->lost.samples += stacks[distinct - 1].count;
    parts->pause->profile.items = stacks;
    parts->pause->profile.count = distinct;
}
