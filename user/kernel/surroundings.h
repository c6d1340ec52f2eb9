/* What the kernel runs under, found by trying, since a container may have no file that tells. */
#pragma once

#include <stdbool.h>

int has_hypervisor(void); /* true, false or UNKNOWN */
/* In confidentiality mode. Integrity mode is no obstacle. */
bool is_locked_down(void);
