#pragma once

#include "assemble/assembly.h"

/* Fills the three lists of threads, the VM thread first. */
void add_threads(struct assembly *assembly, struct pause_parts *parts);
