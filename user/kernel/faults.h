#pragma once

#include <stdint.h>

/* The least CPU time that touching a fresh page takes on this host, or 0 if that cannot be told. */
int64_t measure_fault_ns(void);
