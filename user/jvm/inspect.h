/* From a PID to a JVM that is ready to be traced. Any of it may block. */
#pragma once

#include "jvm/jvm.h"

enum jvm_status {
    JVM_READY,
    JVM_STARTING,  /* libjvm is there, but the VM has not been created yet */
    JVM_NOT_FOUND, /* no libjvm: not yet, or never */
    JVM_REFUSED,
};

struct jvm *jvm_open(pid_t id, struct failure *failure);
/*
 * Finds out all about it, and may be called again until it is ready or refused. Every status but
 * JVM_READY sets `failure`. `started` says that its VM thread is known to be there.
 */
enum jvm_status jvm_inspect(struct jvm *jvm, const struct jvm_options *options, bool started,
                            struct failure *failure);
