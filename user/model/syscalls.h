/* The system calls that a JVM's threads block in. */
#pragma once

#include "shared.h"

/* NULL, and ON_NOTHING, for one that is not in the table. */
const char *syscall_name(int number);
enum syscall_subject syscall_subject(int number);
bool syscall_takes_path(int number);
