/*
 * The details behind a wait: syscall, file, kernel stack, cgroup. They are gathered when the wait
 * ends, so only long waits pay, and one that began before the pause is explained too.
 */
#pragma once

#include "paths.h"
#include "ring.h"
#include "roles.h"

#define FAULT_SEARCH_WORDS 128
#define WORTH_EVIDENCE_NS 100000
#define SMALLEST_PAGE_BYTES 4096
#define AT_FDCWD (-100)

const volatile __u8 syscall_subjects[MAX_SYSCALLS]; /* from user/model/syscalls.c */

INLINE enum syscall_subject subject_of(__s32 syscall)
{
    __u64 place = (__u32)syscall;

    barrier_var(place);
    return place < MAX_SYSCALLS ? syscall_subjects[place] : ON_NOTHING;
}

INLINE __u64 subject_address(struct task_struct *task, enum syscall_subject subject)
{
    return subject == ON_PATH_AT ? task_register(task, REG_ARG1) : task_syscall_argument(task);
}

/* As the VM thread blocks: whoever wakes it may be unable to read its memory. */
GLOBAL keep_given_path(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);
    struct task_struct *task = current_task();
    enum syscall_subject subject = subject_of(task_syscall(task, PROBED));

    if (slot && IS_A_PATH(subject))
        bpf_probe_read_user_str(slot->vm_path, sizeof(slot->vm_path),
                                (void *)subject_address(task, subject));
    return 0;
}

INLINE struct file *open_file(struct task_struct *task, __u32 fd)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);

    if (fd >= BPF_CORE_READ(table, max_fds))
        return NULL;
    return (struct file *)kernel_word((__u64)BPF_CORE_READ(table, fd) + fd * sizeof(void *));
}

GLOBAL is_fault_of(__u64 candidate, __u64 mm)
{
    struct vm_fault *fault = (struct vm_fault *)candidate;
    __u64 address = BPF_CORE_READ(fault, address);
    struct vm_area_struct *area = BPF_CORE_READ(fault, vma);

    if ((__s64)address <= 0 || (__s64)area >= 0 || (__u64)BPF_CORE_READ(area, vm_mm) != mm)
        return false;
    __u64 start = BPF_CORE_READ(area, vm_start);
    __u64 page = BPF_CORE_READ(fault, pgoff) - BPF_CORE_READ(area, vm_pgoff);

    return address >= start && address < BPF_CORE_READ(area, vm_end) &&
           page <= (address - start) / SMALLEST_PAGE_BYTES;
}

/*
 * No register keeps the faulting address, but the handler's struct vm_fault lies on the task's
 * kernel stack. It is recognised by a mapping of this process that contains its address.
 */
INLINE struct file *faulting_file(struct task_struct *task)
{
    __u64 top = task_registers(task, PROBED);
    __u64 mm = (__u64)BPF_CORE_READ(task, mm);

    for (__u64 i = 1; i <= FAULT_SEARCH_WORDS; i++) {
        struct vm_fault *fault = (struct vm_fault *)(top - i * sizeof(__u64));

        if (is_fault_of((__u64)fault, mm))
            return BPF_CORE_READ(fault, vma, vm_file);
    }
    return NULL;
}

INLINE enum evidence_priority priority_of(const struct jvm_slot *slot,
                                          const struct thread_entry *entry)
{
    if (entry->event.head.tid == slot->vm.event.head.tid)
        return OF_VM_THREAD;
    return entry->event.holds_up || is_collector(slot, &entry->event) ? OF_AWAITED_THREAD
                                                                      : OF_BYSTANDER;
}

INLINE struct evidence_event *new_evidence(struct jvm_slot *slot, const struct thread_entry *entry,
                                           enum evidence_kind kind, __u64 weight_ns)
{
    enum evidence_priority priority = priority_of(slot, entry);
    struct evidence_event *evidence = reserve(slot, EVENT_EVIDENCE, sizeof(*evidence),
                                              priority == OF_BYSTANDER ? DETAIL : ESSENTIAL);

    if (!evidence) {
        __sync_fetch_and_add(&slot->pause.lost.evidence, 1);
        return NULL;
    }
    evidence->head.tid = entry->event.head.tid;
    evidence->head.pause_ns = entry->event.head.pause_ns;
    evidence->kind = (__u8)kind;
    evidence->priority = (__u8)priority;
    evidence->weight_ns = weight_ns;
    return evidence;
}

/* Reporting each time the total has doubled keeps thousands of short waits to a few events. */
INLINE __u64 unreported_ns(struct thread_entry *entry, enum sched_state state)
{
    __u64 *reported = &entry->reported_ns[state == SCHED_THROTTLED];
    __u64 fresh = elapsed_ns(*reported, entry->event.times.ns[CLOCK_PAUSE][state]);

    if (fresh < WORTH_EVIDENCE_NS || fresh < *reported)
        return 0;
    *reported += fresh;
    return fresh;
}

/* `task` has not run since its wait, so its stack still shows that. */
INLINE void describe_block(struct evidence_event *evidence, struct task_struct *task)
{
    bpf_get_task_stack(task, evidence->stack, sizeof(evidence->stack), 0);
    evidence->syscall = task_syscall(task, PROBED);
    /* The stack leaves out the scheduler's functions, io_schedule() among them. */
    evidence->awaits_io = (__u8)BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
    enum syscall_subject subject = subject_of(evidence->syscall);
    __s32 descriptor = subject == ON_PATH ? AT_FDCWD : (__s32)task_syscall_argument(task);
    bool has_path = IS_A_PATH(subject);
    struct file *file = NULL;

    evidence->address = subject_address(task, subject);
    if (evidence->syscall < 0)
        file = faulting_file(task);
    else if (subject == ON_DESCRIPTOR || has_path)
        file = open_file(task, (__u32)descriptor);
    if (!file && !(has_path && descriptor == AT_FDCWD))
        return;
    evidence->file_mode = BPF_CORE_READ(file, f_inode, i_mode);
    evidence->inode = BPF_CORE_READ(file, f_inode, i_ino);
    name_path(&evidence->path, file ? path_of_file(file) : working_directory(task));
}

INLINE void describe_throttle(struct evidence_event *evidence, struct task_group *group)
{
    evidence->quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
    evidence->period_ns = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period);
    name_cgroup(&evidence->path, BPF_CORE_READ(group, css.cgroup));
}

INLINE void report_block(struct jvm_slot *slot, const struct thread_entry *entry,
                         struct task_struct *task, enum evidence_kind kind, __u64 weight_ns)
{
    struct evidence_event *evidence = new_evidence(slot, entry, kind, weight_ns);

    if (!evidence)
        return;
    describe_block(evidence, task);
    if (evidence->priority == OF_VM_THREAD)
        bpf_probe_read_kernel(evidence->given_path, sizeof(evidence->given_path), slot->vm_path);
    bpf_ringbuf_submit(evidence, wakeup_flag());
}

static __noinline void report_throttle(struct jvm_slot *slot, const struct thread_entry *entry,
                                       __u64 weight_ns)
{
    struct evidence_event *evidence = new_evidence(slot, entry, EVIDENCE_THROTTLED, weight_ns);

    if (!evidence)
        return;
    describe_throttle(evidence, (struct task_group *)entry->limit);
    bpf_ringbuf_submit(evidence, wakeup_flag());
}
