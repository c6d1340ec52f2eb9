/* The least that a program on the scheduler's tracepoints can cost. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int empty_switch(void)
{
    return 0;
}

SEC("tp_btf/sched_waking")
int empty_waking(void)
{
    return 0;
}

SEC("tp_btf/sched_wakeup")
int empty_wakeup(void)
{
    return 0;
}
