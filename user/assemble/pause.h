#pragma once

#include "assemble/assembly.h"

/* Emits the pause, and then the collections that ran wholly inside it. */
void assemble_pause(struct assembly *assembly, const struct raw_pause *raw);
