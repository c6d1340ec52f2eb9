/*
 * Samples a paused JVM's threads on the scheduler's tick, which the host pays for anyway.
 *
 * The tick is one high-resolution timer among many. Its function has another name in every few
 * kernels, and a hardened host hides its address. So it is found by what it does: it is the timer
 * inside which RCU hears of a scheduler tick.
 */
#pragma once

#include "ring.h"
#include "thread_table.h"
#include "tick_choice.h"

#define LARGEST_LEAF_BYTES 4096

const volatile __u64 tick_ns = 1;

/* The loader takes this off again as soon as the tick is known. */
SEC("raw_tp/rcu_utilization")
int find_tick(__u64 *arguments)
{
    struct cpu_state *here = gate.tick_function ? NULL : cpu_at(bpf_get_smp_processor_id());
    char event[8] = {};

    bpf_probe_read_kernel(event, sizeof(event), (void *)arguments[0]);
    if (here && STARTS_WITH(event, "Start sc"))
        here->in_tick = true;
    return 0;
}

/* The tick has just been charged to the mode that it interrupted. */
INLINE bool was_in_kernel(struct thread_entry *entry, struct task_struct *task)
{
    __u64 system_ns = BPF_CORE_READ(task, stime);

    if (!entry || !entry->counting || system_ns <= entry->at_switch_in.system_ticks_ns ||
        system_ns <= entry->sampled_system_ns)
        return false;
    entry->sampled_system_ns = system_ns;
    return true;
}

/*
 * Frame pointers skip the caller of a function that has no frame, as memcpy() has none. Returns the
 * address in libjvm that such a function will return to, or 0 if there is any doubt.
 */
INLINE __u64 skipped_caller(const struct jvm_layout *layout, struct task_struct *task)
{
    __u64 pc = task_register(task, REG_IP);
    bool is_foreign = pc - layout->code_start >= layout->code_bytes;
#ifdef __TARGET_ARCH_x86
    __u64 caller = user_word(task_register(task, REG_SP));
    __u64 callee = direct_callee(caller, user_word(caller - sizeof(__u64)));
    bool fits = callee && (is_foreign || pc - callee < LARGEST_LEAF_BYTES);
#else
    __u64 caller = task_register(task, REG_LINK);
    bool fits = is_foreign;
#endif

    return fits && caller - layout->code_start < layout->code_bytes ? caller : 0;
}

INLINE void read_user_stack(void *context, __u64 *stack, __u64 caller)
{
    if (caller)
        bpf_get_stack(context, stack + 1, (MAX_NATIVE_DEPTH - 1) * sizeof(*stack),
                      BPF_F_USER_STACK);
    if (caller && stack[2] != caller) { /* or it was not skipped after all */
        stack[0] = stack[1];
        stack[1] = caller;
    } else {
        bpf_get_stack(context, stack, MAX_NATIVE_DEPTH * sizeof(*stack), BPF_F_USER_STACK);
    }
}

/* The C library keeps no frame pointers, so the stack may not tell. */
INLINE enum sample_manner manner_of(struct task_struct *task)
{
    __s32 nr = task_syscall(task, PROBED);

    if (nr == NR_SCHED_YIELD)
        return SAMPLE_YIELDS;
    return nr == NR_FUTEX ? SAMPLE_HANDS_OVER : SAMPLE_WORKS;
}

INLINE int take_sample(void *context, struct hrtimer *timer)
{
    struct task_struct *task = current_task();
    __u64 ids = bpf_get_current_pid_tgid();
    struct jvm_slot *slot = slot_if_paused(task, (__u32)(ids >> 32));
    __u64 begin = slot ? slot->open_ns : 0;

    if (!slot || !begin || clock_released(&slot->pause.clock))
        return 0;
    struct thread_entry *entry = find_entry(slot, (__u32)ids, begin);
    bool in_kernel = was_in_kernel(entry, task);
    __u32 tick = (__u32)((__u64)timer->_softexpires / tick_ns);
    __u32 halvings = slot->samples / SAMPLES_PER_RATE;
    __u32 stride = 1U << min_u64(halvings, SAMPLE_RATES);

    if (entry)
        save_numa_faults(task, entry);
    /* All CPUs skip the same ticks, so one that is kept still shows who worked beside whom. */
    if (!is_tick_kept(tick, stride))
        return 0;
    struct sample_event *sample =
        halvings < SAMPLE_RATES ? reserve(slot, EVENT_SAMPLE, sizeof(*sample), DETAIL) : NULL;

    if (!sample) {
        __sync_fetch_and_add(&slot->pause.lost.samples, 1);
        return 0;
    }
    __sync_fetch_and_add(&slot->samples, 1);
    sample->head.tid = visible_tid(task, (__u32)ids);
    sample->head.pause_ns = begin;
    sample->at_ns = elapsed_ns(begin, bpf_ktime_get_ns());
    sample->tick = tick;
    sample->ticks = (__u16)stride;
    sample->in_kernel = in_kernel;
    sample->manner = manner_of(task);
    read_user_stack(context, sample->stack, skipped_caller(&slot->layout, task));
    if (in_kernel)
        bpf_get_stack(context, sample->kernel_stack, sizeof(sample->kernel_stack), 0);
    bpf_ringbuf_submit(sample, wakeup_flag());
    return 0;
}

static __noinline int after_timer(__u64 *arguments)
{
    struct hrtimer *timer = (void *)arguments[0];
    __u64 function = (__u64)BPF_CORE_READ(timer, function); /* it may have freed itself */

    if (gate.tick_function)
        return function == gate.tick_function ? take_sample(arguments, timer) : 0;
    struct cpu_state *here = cpu_at(bpf_get_smp_processor_id());

    if (here && here->in_tick)
        gate.tick_function = function;
    return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int on_timer(__u64 *arguments)
{
    return gate.open_pauses || !gate.tick_function ? after_timer(arguments) : 0;
}
