/* The least that programs on gcbpf's tracepoints can cost, under the names that gcbpf's have. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define EMPTY(name, tracepoint)                                                                    \
    SEC("tp_btf/" tracepoint) int name(void)                                                       \
    {                                                                                              \
        return 0;                                                                                  \
    }

char LICENSE[] SEC("license") = "Dual MIT/GPL";

EMPTY(on_switch, "sched_switch")
EMPTY(on_waking, "sched_waking")
EMPTY(on_wakeup, "sched_wakeup")
EMPTY(on_timer, "hrtimer_expire_exit")
EMPTY(on_quota_timer, "hrtimer_expire_entry")
