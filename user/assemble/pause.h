#pragma once

#include "assemble/assembly.h"

/* Emits the pause, and then the collections that ran wholly inside it. */
void assemble_pause(struct assembly *assembly, const struct raw_pause *raw);

/* Its two halves, for an open pause too. The first returns the longest operation, or NULL. */
const struct operation_entry *measure_pause(struct assembly *assembly, struct pause_parts *parts);
void count_losses(struct lost *lost, const struct pause_losses *of_pause);
void explain_pause(struct assembly *assembly, const struct pause_parts *parts,
                   struct repetition requests);
