/* The loaded BPF object: its programs, its ring, and the slots that JVMs occupy. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/log.h"
#include "shared.h"

struct kernel_options {
    int max_jvms;
    bool timeline, sampling, detail;
    bool holds_descendants; /* stop each JVM that gcbpf starts; see hold.h */
    const struct name_rule *name_rules;
    size_t name_rule_count;
};

/* Returns false to stop draining for now. */
typedef bool event_handler(void *context, const struct event_head *event, size_t bytes);

struct kernel *kernel_load(const struct kernel_options *options, event_handler *handler,
                           void *context, struct failure *failure);
/* Takes the hooks off the scheduler, for a caller that cannot unload. */
void kernel_detach(struct kernel *kernel);
/* Waits until everything is detached. */
void kernel_unload(struct kernel *kernel);

int kernel_possible_cpus(void);
const struct host_facts *kernel_facts(const struct kernel *kernel);
bool kernel_is_virtual(const struct kernel *kernel);
bool kernel_tells_steal(const struct kernel *kernel); /* also where there can be none */
int64_t kernel_now_ns(const struct kernel *kernel);   /* the clock of the events */
int kernel_ring_fd(const struct kernel *kernel);
bool kernel_drain(struct kernel *kernel); /* true if the ring is empty now */
int kernel_held_map(const struct kernel *kernel);
/* Ticks a second, or 0 if they are not sampled. */
int64_t kernel_sampling_rate(const struct kernel *kernel);
bool kernel_has_found_tick(const struct kernel *kernel);
/* Takes off the program that finds the tick, once it has. */
void kernel_settle(struct kernel *kernel);

/* A slot is written, its probes attached, and only then enabled, so no pause is seen in part. */
struct jvm_slot *kernel_prepare_slot(struct kernel *kernel, int index,
                                     const struct jvm_layout *layout);
/* Takes over `claimed` descriptors of the budget. */
struct uprobes *kernel_attach(struct kernel *kernel, pid_t pid, int library_fd,
                              const uint64_t *offsets, size_t count, int claimed,
                              struct failure *failure);
/* `directory` is the process's in /proc, and must stay open until the slot is disabled. */
bool kernel_enable_slot(struct kernel *kernel, int index, pid_t pid, int directory,
                        struct failure *failure);
void kernel_disable_slot(struct kernel *kernel, int index, pid_t pid);
/* Looks for JVMs that are stopped or in a new cgroup. `in_full` also sends unfinished holdups. */
void kernel_poll(struct kernel *kernel, bool in_full);
bool kernel_attaches_at_once(const struct kernel *kernel);
