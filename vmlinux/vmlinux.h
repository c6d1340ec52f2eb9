/*
 * The kernel types that the BPF programs read, for x86-64 and arm64 alike.
 *
 * libbpf finds each member by name in the running kernel's BTF, so only the members in use are
 * listed and their order means nothing. A ___suffix marks another spelling of the same type.
 * To add a member, copy its declaration from
 *     bpftool btf dump file /sys/kernel/btf/vmlinux format c
 * and run `make test-kernels`. A full dump is no substitute: clang 14 gets some of its sizes wrong.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct hlist_head {
    struct hlist_node *first;
};

struct hlist_node {
    struct hlist_node *next;
};

struct pid {
    unsigned int level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
};

struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
    int nr_populated_csets; /* older kernels keep these two in struct cgroup */
    int nr_populated_children;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
    int nr_populated_csets;
    int nr_populated_domain_children;
    int nr_populated_threaded_children;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
    int nr_tasks;
};

enum cgroup_subsys_id {
    memory_cgrp_id
};

typedef struct {
    __s64 counter;
} atomic64_t;

struct page_counter {
    atomic64_t usage;
    unsigned long high;
    unsigned long max;
};

struct mem_cgroup {
    struct cgroup_subsys_state css;
    struct page_counter memory;
};

struct hrtimer {
    __s64 _softexpires;
    void *function;
};

struct cfs_bandwidth {
    __s64 period;
    __u64 quota;
    struct hrtimer period_timer;
    struct hrtimer slack_timer;
    struct list_head throttled_cfs_rq;
};

struct task_group {
    struct cgroup_subsys_state css;
    struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
    struct task_struct *curr;
    int cpu;
    struct list_head cfs_tasks;
    __u64 clock;
    __u64 clock_task;
    __u64 prev_steal_time;
    __u64 prev_steal_time_rq;
};

struct cfs_rq {
    struct rq *rq;
    struct task_group *tg;
    int runtime_enabled;
    __s64 runtime_remaining;
    int throttle_count;
    __u64 throttled_clock;
    struct list_head throttled_list;
};

struct sched_entity {
    struct list_head group_node;
    __u64 exec_start;
    __u64 sum_exec_runtime;
    __u64 prev_sum_exec_runtime;
    struct sched_entity *parent;
    struct cfs_rq *cfs_rq;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct fs_struct {
    struct path pwd;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};

struct proc_inode {
    struct pid *pid;
    struct inode vfs_inode;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct sock_common {
    unsigned short skc_family;
    unsigned char skc_state;
};

struct sock {
    struct sock_common __sk_common;
    struct pid *sk_peer_pid;
};

struct socket {
    struct sock *sk;
};

struct sockaddr_un {
    unsigned short sun_family;
};

struct unix_address {
    struct sockaddr_un name[1];
};

struct unix_sock {
    struct unix_address *addr;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
    unsigned int next_fd;
};

struct mm_struct {
    unsigned long cpu_bitmap[1];
    char flexible_array[1]; /* begins with that, in newer kernels */
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_pgoff;
    struct mm_struct *vm_mm;
    struct file *vm_file;
};

struct vm_fault {
    struct vm_area_struct *vma;
    unsigned long pgoff;
    unsigned long address;
};

struct signal_struct {
    int nr_threads, group_exit_code;
    struct list_head thread_head;
    unsigned long long sum_sched_runtime;
};

struct thread_struct {
    unsigned long fsbase; /* x86-64 */
    struct {
        unsigned long tp_value;
    } uw; /* arm64 */
};

struct pt_regs {
    unsigned long orig_ax; /* x86-64 */
    __u64 orig_x0;         /* arm64 */
    __s32 syscallno;       /* arm64 */
};

struct task_struct {
    unsigned int __state;
    void *stack;
    unsigned int flags;
    unsigned int on_cpu; /* declared unsigned so that libbpf may narrow the load to a byte */
    struct sched_entity se;
    bool throttled;
    int nr_cpus_allowed;
    struct mm_struct *mm;
    unsigned int in_iowait : 1;
    unsigned int frozen : 1;
    unsigned int ptrace;
    int pid;
    int tgid;
    struct task_struct *real_parent;
    struct task_struct *parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    struct list_head thread_node;
    __u64 start_time;
    __u64 utime;
    __u64 stime;
    unsigned long min_flt;
    unsigned long maj_flt;
    int numa_scan_seq;
    unsigned long numa_faults_locality[3];
    char comm[16];
    struct fs_struct *fs;
    struct files_struct *files;
    struct signal_struct *signal;
    struct css_set *cgroups;
    struct thread_struct thread;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct task_struct___before_5_14 {
    long state;
};

#pragma clang attribute pop
