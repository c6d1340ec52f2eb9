/*
 * gcbpf's kernel side. Probes in libjvm open and close a pause; while one is open the scheduler's
 * tracepoints add up each thread's time in maps, and its tick samples stacks; the end probe sends
 * the sums. User space looks at a pause that does not end, and polls for what holds a whole process
 * up between pauses.
 *
 * It keeps to Linux 5.10: hash maps, bounded loops and plain atomic adds.
 * Its weak spot: a thread that has no event in a pause is seen only if it is on a run queue at the
 * end, which a thread throttled throughout on a kernel that throttles task by task is not. After a
 * short pause on a large host, only the queues of CPUs that have run the JVM are looked at.
 */
#include "hold.h"
#include "holdups.h"
#include "jvm_hooks.h"
#include "look.h"
#include "sched_hooks.h"
#include "ticks.h"

/* The kernel lends its tracing helpers only to programs that declare this. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define SMALLEST_STACK_BYTES (16 << 10)

/* They lie at the top of the stack, or just below it, and show the system call that runs us. */
INLINE void find_registers(struct task_struct *task)
{
    for (__u64 size = SMALLEST_STACK_BYTES; size <= 4 * SMALLEST_STACK_BYTES; size *= 2) {
        for (__u64 padding = 0; padding <= 16; padding += 16) {
            registers_offset = size - padding - bpf_core_type_size(struct pt_regs);
            if (task_syscall(task, PROBED) == NR_BPF &&
                task_syscall_argument(task) == BPF_PROG_TEST_RUN)
                return;
        }
    }
    registers_offset = 0;
}

/* The loader runs this in its own context. */
SEC("raw_tp")
int introspect(void *context __attribute__((unused)))
{
    struct task_struct *task = current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);

    host.pid_level = BPF_CORE_READ(pid, level);
    struct upid *number = pid_number(pid, host.pid_level);

    host.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
    host.loader_tgid = (__u32)(bpf_get_current_pid_tgid() >> 32);
    host.has_run_queues = task_run_queue(task, PROBED) != NULL;
    host.has_throttling = kernel_throttles();
    find_registers(task);
    find_quota_timers(task);
    host.now_ns = bpf_ktime_get_ns();
    return 0;
}

/* And this once on each CPU. */
SEC("raw_tp")
int find_run_queue(void *context __attribute__((unused)))
{
    struct cpu_state *here = cpu_at(bpf_get_smp_processor_id());

    if (!here)
        return 0;
    note_cpu(here, current_task());
    host.has_steal_clock |= stolen_ns((struct rq *)here->run_queue, PROBED) != 0;
    return 0;
}

/* It fires at each step of a CPU's way offline or back. */
SEC("raw_tp/cpuhp_exit")
int on_cpu_change(void *context __attribute__((unused)))
{
    __sync_fetch_and_add(&host.cpu_changes, 1);
    return 0;
}
