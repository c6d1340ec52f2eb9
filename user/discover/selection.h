/* Which processes are JVMs, and which of those the user asked for. */
#pragma once

#include "jvm/jvm.h"

/* Each may be NULL. */
struct selection {
    const char *name, *cgroup, *container;
};

/* A cheap first look, for going through every process. */
bool may_be_jvm(pid_t pid);
/* False for a JVM's forked child, which has the library but none of the threads. */
bool is_own_jvm(const struct jvm *jvm);
bool is_in_container(const struct selection *selection, const struct place *place);
bool is_selected(const struct selection *selection, const struct jvm_info *jvm);
