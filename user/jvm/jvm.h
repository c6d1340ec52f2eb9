/* One running HotSpot JVM, seen from outside. */
#pragma once

#include "jvm/perfdata.h"
#include "jvm/process.h"
#include "jvm/threads.h"

enum hooks_choice {
    HOOKS_AUTO,
    HOOKS_USDT,
    HOOKS_SYMBOLS
};

struct jvm_options {
    enum hooks_choice hooks;
    const char *debug_directory;
};

enum jvm_status {
    JVM_READY,
    JVM_STARTING,  /* libjvm is there, but the VM has not been created yet */
    JVM_NOT_FOUND, /* no libjvm: not yet, or never */
    JVM_REFUSED,
};

struct jvm {
    struct process process;
    const struct libjvm *library;
    uint64_t bias; /* from the library's addresses to the process's */
    int64_t found_ns;
    struct vm vm;
    struct perfdata perfdata;
    struct threads *threads;
    struct jvm_layout layout;
    size_t site_count;
    text_list operation_names, gc_causes; /* by the JVM's numbers */
    struct record about;                  /* its `jvm` record, as far as it is known */
    struct arena arena;
};

struct jvm *jvm_open(pid_t id, struct failure *failure);
/*
 * Finds out all about it, and may be called again until it is ready or refused. Every status but
 * JVM_READY sets `failure`. `started` says that its VM thread is known to be there.
 */
enum jvm_status jvm_inspect(struct jvm *jvm, const struct jvm_options *options, bool started,
                            struct failure *failure);
/* Its `untraceable` record. */
struct record jvm_refusal(struct jvm *jvm, const struct failure *failure);
/* False once the process has exited or run exec. */
bool jvm_is_running(const struct jvm *jvm);
/* By its own count, or UNKNOWN. */
int64_t jvm_safepoint_count(const struct jvm *jvm);
void jvm_free(struct jvm *jvm);
