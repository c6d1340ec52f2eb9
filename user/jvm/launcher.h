/*
 * A JVM's name by the `java` command that started it. Reading another JVM's own tables would take
 * its libjvm.so, whose filesystem may hang.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* The main class or jar, and never an argument. NULL if it cannot be told. */
const char *launched_name(pid_t pid, struct arena *arena);
/* The same for the words of a command line, each ending in NUL. */
const char *name_in_command(const char *words, size_t bytes, struct arena *arena);
