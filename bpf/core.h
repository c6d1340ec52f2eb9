/* One accessor for each thing that differs between kernels or architectures. */
#pragma once

#include "vmlinux.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "shared.h"

#define INLINE static __always_inline
/* Verified once, whoever calls it: the way to afford nested loops without bpf_loop. */
#define GLOBAL __noinline int

#if defined(__TARGET_ARCH_x86)
enum {
    REG_IP = 16,
    REG_SP = 19,
    REG_FP = 4,
    REG_ARG0 = 14,
    REG_ARG1 = 13,
    REG_ARG2 = 12,
    REG_ARG3 = 11
};
#define SYSCALL_NUMBER orig_ax
enum {
    NR_SCHED_YIELD = 24,
    NR_NANOSLEEP = 35,
    NR_FUTEX = 202,
    NR_RESTART = 219,
    NR_CLOCK_NANOSLEEP = 230,
    NR_BPF = 321
};
/* poll, select, accept, wait4, epoll_wait, waitid, pselect6, ppoll, epoll_pwait, accept4 */
#define AWAITS_EVENT(nr)                                                                           \
    ((nr) == 7 || (nr) == 23 || (nr) == 43 || (nr) == 61 || (nr) == 232 || (nr) == 247 ||          \
     (nr) == 270 || (nr) == 271 || (nr) == 281 || (nr) == 288)
#elif defined(__TARGET_ARCH_arm64)
enum {
    REG_IP = 32,
    REG_SP = 31,
    REG_LINK = 30,
    REG_FP = 29,
    REG_ARG0 = 0,
    REG_ARG1 = 1,
    REG_ARG2 = 2,
    REG_ARG3 = 3
};
#define SYSCALL_NUMBER syscallno
enum {
    NR_SCHED_YIELD = 124,
    NR_NANOSLEEP = 101,
    NR_FUTEX = 98,
    NR_RESTART = 128,
    NR_CLOCK_NANOSLEEP = 115,
    NR_BPF = 280
};
/* epoll_pwait, pselect6, ppoll, waitid, accept, accept4, wait4 */
#define AWAITS_EVENT(nr)                                                                           \
    ((nr) == 22 || (nr) == 72 || (nr) == 73 || (nr) == 95 || (nr) == 202 || (nr) == 242 ||         \
     (nr) == 260)
#else
#error "gcbpf supports x86-64 and arm64"
#endif
enum {
    NR_EPOLL_PWAIT2 = 441,
    NR_FUTEX_WAITV = 449,
    NR_FUTEX_WAIT = 455
};

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_FROZEN 0x8000
#define SIGABRT 6
#define SIGKILL 9
#define SIGCONT 18
#define SIGSTOP 19
#define PF_EXITING 0x4
#define PF_FROZEN 0x10000 /* until the freezer's rewrite; later reused for kernel threads only */

#define HAS_HELPER(name) bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_##name)
#define entry_of(pointer, type, member)                                                            \
    ((type *)((__u64)(pointer)-bpf_core_field_offset(type, member)))

struct host_facts host;
/* From a task's stack to its saved registers: by introspect, or else from a uprobe's context. */
__u64 registers_offset;

INLINE __u64 kernel_word(__u64 address)
{
    __u64 word = 0;

    bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
    return word;
}

INLINE __u64 user_word(__u64 address)
{
    __u64 word = 0;

    if (address)
        bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

INLINE __s32 user_int(__u64 address)
{
    __s32 value;

    return !address || bpf_probe_read_user(&value, sizeof(value), (void *)address) ? -1 : value;
}

/* The verifier allows no arithmetic on a pointer until it has passed through memory. */
INLINE __u64 as_number(const void *pointer)
{
    __u64 number = 0;

    bpf_probe_read_kernel(&number, sizeof(number), &pointer);
    return number;
}

#define STARTS_WITH(comm, text) (!compare_prefix(comm, text, sizeof(text) - 1))

INLINE __u64 compare_prefix(const char *comm, const char *text, const int length)
{
    __u64 difference = 0;

#pragma unroll
    for (int i = 0; i < length; i++)
        difference |= (__u8)(comm[i] ^ text[i]);
    return difference;
}

INLINE struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

/* A task that the verifier knows as one is read with plain loads, and not a call for each field. */
enum access {
    PROBED,
    DIRECT,
};

#define READ(access, pointer, member)                                                              \
    ((access) == DIRECT ? (pointer)->member : BPF_CORE_READ(pointer, member))
#define READ_BITS(access, pointer, member)                                                         \
    ((access) == DIRECT ? BPF_CORE_READ_BITFIELD(pointer, member)                                  \
                        : BPF_CORE_READ_BITFIELD_PROBED(pointer, member))

/* Calls function(task, access, ...) for the current task, which Linux 5.11 lets any program read
 * directly. */
#define FOR_CURRENT(function, ...)                                                                 \
    (HAS_HELPER(get_current_task_btf)                                                              \
         ? function(bpf_get_current_task_btf(), DIRECT, ##__VA_ARGS__)                             \
         : function(current_task(), PROBED, ##__VA_ARGS__))

INLINE void read_comm(struct task_struct *task, enum access access, char comm[COMM_BYTES])
{
    if (access == PROBED) {
        bpf_core_read(comm, COMM_BYTES, &task->comm);
        return;
    }
    for (__u32 at = 0; at < COMM_BYTES; at += sizeof(__u32))
        *(__u32 *)(comm + at) = *(__u32 *)((char *)&task->comm + at);
}

INLINE __u32 task_state(struct task_struct *task, enum access access)
{
    if (bpf_core_field_exists(task->__state))
        return READ(access, task, __state);
    return (__u32)READ(access, (struct task_struct___before_5_14 *)task, state);
}

INLINE bool task_is_stopped(struct task_struct *task, enum access access)
{
    return task_state(task, access) & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ||
           READ(access, task, flags) & PF_FROZEN || READ_BITS(access, task, frozen);
}

INLINE __u64 task_registers(struct task_struct *task, enum access access)
{
    return (__u64)READ(access, task, stack) + registers_offset;
}

INLINE __u64 task_register(struct task_struct *task, __u32 index)
{
    return kernel_word(task_registers(task, PROBED) + index * sizeof(__u64));
}

/* Negative in a fault or an interrupt. */
INLINE __s32 task_syscall(struct task_struct *task, enum access access)
{
    if (access == DIRECT && HAS_HELPER(task_pt_regs))
        return (__s32)((struct pt_regs *)bpf_task_pt_regs(task))->SYSCALL_NUMBER;
    struct pt_regs *registers = (struct pt_regs *)task_registers(task, access);

    return (__s32)BPF_CORE_READ(registers, SYSCALL_NUMBER);
}

INLINE __u64 task_syscall_argument(struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
    return task_register(task, REG_ARG0);
#else
    struct pt_regs *registers = (struct pt_regs *)task_registers(task, PROBED);

    return BPF_CORE_READ(registers, orig_x0);
#endif
}

/* The thread pointer, which any C library keeps a fixed distance from the thread's keys. */
INLINE __u64 pthread_of(struct task_struct *task, enum access access)
{
#ifdef __TARGET_ARCH_x86
    return READ(access, task, thread.fsbase);
#else
    return READ(access, task, thread.uw.tp_value);
#endif
}

/* The address of its mask of the CPUs that may be running it. arm64 leaves that empty. */
INLINE __u64 cpus_of_process(struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);

    if (bpf_core_field_exists(mm->cpu_bitmap))
        return (__u64)mm + bpf_core_field_offset(struct mm_struct, cpu_bitmap);
    if (bpf_core_field_exists(mm->flexible_array))
        return (__u64)mm + bpf_core_field_offset(struct mm_struct, flexible_array);
    return 0;
}

INLINE struct rq *task_run_queue(struct task_struct *task, enum access access)
{
    if (!bpf_core_field_exists(struct cfs_rq, rq))
        return NULL;
    struct cfs_rq *queue = READ(access, task, se.cfs_rq);

    return READ(access, queue, rq);
}

INLINE __u32 task_cpu(struct task_struct *task, enum access access)
{
    struct rq *queue = task_run_queue(task, access);

    return queue ? (__u32)READ(access, queue, cpu) : bpf_get_smp_processor_id();
}

INLINE bool kernel_throttles(void)
{
    return bpf_core_field_exists(struct cfs_rq, throttle_count);
}

/* Newer kernels throttle each task on its way to user mode; older ones, a whole queue at once. */
INLINE bool task_throttled(struct task_struct *task, enum access access)
{
    if (bpf_core_field_exists(task->throttled))
        return READ(access, task, throttled);
    if (!kernel_throttles())
        return false;
    struct cfs_rq *queue = READ(access, task, se.cfs_rq);

    return READ(access, queue, throttle_count) > 0;
}

/* Some kernels bring it up to date at each switch, and others only at each tick. It stays 0 where
 * the hypervisor has no steal clock. */
INLINE __u64 stolen_ns(struct rq *queue, enum access access)
{
    __u64 ns = 0;

    if (queue && bpf_core_field_exists(queue->prev_steal_time_rq))
        ns = READ(access, queue, prev_steal_time_rq);
    if (queue && !ns && bpf_core_field_exists(queue->prev_steal_time))
        ns = READ(access, queue, prev_steal_time);
    return ns;
}

INLINE void read_numa_counters(struct task_struct *task, enum access access,
                               struct cpu_counters *counters)
{
    counters->numa_faults = counters->numa_scan = counters->numa_restarts = 0;
    if (!bpf_core_field_exists(task->numa_scan_seq))
        return;
    counters->numa_faults =
        READ(access, task, numa_faults_locality[0]) + READ(access, task, numa_faults_locality[1]);
    counters->numa_scan = (__u32)READ(access, task, numa_scan_seq);
    counters->numa_restarts = !READ(access, task, numa_faults_locality[2]); /* failed migrations */
}

INLINE void read_counters(struct task_struct *task, enum access access,
                          struct cpu_counters *counters)
{
    counters->user_ticks_ns = READ(access, task, utime);
    counters->system_ticks_ns = READ(access, task, stime);
    counters->minor_faults = READ(access, task, min_flt);
    counters->major_faults = READ(access, task, maj_flt);
    read_numa_counters(task, access, counters);
    counters->steal_ns = host.has_steal_clock ? stolen_ns(task_run_queue(task, access), access) : 0;
}

INLINE struct upid *pid_number(struct pid *pid, __u32 level)
{
    return (struct upid *)((__u64)pid + bpf_core_field_offset(struct pid, numbers) +
                           (__u64)level * bpf_core_type_size(struct upid));
}

/* The id as gcbpf's PID namespace sees it, or 0 for a task outside that namespace. */
INLINE __u32 visible_number(struct pid *pid)
{
    struct upid *number = pid_number(pid, host.pid_level);

    if (BPF_CORE_READ(pid, level) < host.pid_level ||
        (__u64)BPF_CORE_READ(number, ns) != host.pid_namespace)
        return 0;
    return (__u32)BPF_CORE_READ(number, nr);
}

/* NULL once it has exited. */
INLINE struct task_struct *task_of_pid(struct pid *pid)
{
    __u64 link = kernel_word((__u64)pid + bpf_core_field_offset(struct pid, tasks));

    return link ? entry_of(link, struct task_struct, pid_links) : NULL;
}

INLINE __u32 visible_id(struct task_struct *task)
{
    return visible_number(BPF_CORE_READ(task, thread_pid));
}

INLINE __u32 innermost_id(struct task_struct *task, enum access access)
{
    struct pid *pid = READ(access, task, thread_pid);
    __u32 level = READ(access, pid, level);

    if (pid && !level) /* a thread that has exited has none */
        return (__u32)READ(access, task, pid);
    struct upid *number = pid_number(BPF_CORE_READ(task, thread_pid), level);

    return (__u32)BPF_CORE_READ(number, nr);
}

INLINE __u32 visible_tid(struct task_struct *task, __u32 tid)
{
    return host.pid_level ? visible_id(task) : tid;
}

INLINE __u32 visible_pid(struct task_struct *task, __u32 tgid)
{
    return host.pid_level ? visible_id(BPF_CORE_READ(task, group_leader)) : tgid;
}
