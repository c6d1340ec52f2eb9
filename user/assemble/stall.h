/* What the kinds of stall have in common. */
#pragma once

#include "assemble/assembly.h"

/* With no times yet. `identity` may be NULL. */
struct stall stall_of(struct assembly *assembly, int64_t tid,
                      const struct thread_identity *identity, enum stall_kind kind);
void emit_ended_stall(struct assembly *assembly, const struct stall *stall, bool shown);
void emit_open_stall(struct assembly *assembly, const struct stall *stall, int64_t now_ns);
/* One that has ended, shown if it passes --min. */
void finish_stall(struct assembly *assembly, const struct stall *stall);
