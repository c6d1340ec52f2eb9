#include "assemble/stall.h"

struct stall stall_of(struct assembly *assembly, int64_t tid,
                      const struct thread_identity *identity, enum stall_kind kind)
{
    return (struct stall){.tid = tid,
                          .thread = named(assembly, identity).thread,
                          .kind = stall_kind_names[kind],
                          .span_ns = UNKNOWN,
                          .threads = UNKNOWN,
                          .holder = no_thread,
                          .ended_by = UNKNOWN};
}

void emit_ended_stall(struct assembly *assembly, const struct stall *stall, bool shown)
{
    emit(assembly,
         (struct record){.type = RECORD_STALL, .time_ns = stall->start_ns, .stall = *stall}, shown);
}

void emit_open_stall(struct assembly *assembly, const struct stall *stall, int64_t now_ns)
{
    emit(assembly, (struct record){.type = RECORD_OPEN_STALL, .time_ns = now_ns, .stall = *stall},
         true);
}

void finish_stall(struct assembly *assembly, const struct stall *stall)
{
    emit_ended_stall(assembly, stall,
                     stall->duration_ns == UNKNOWN ||
                         stall->duration_ns >= assembly->traits.min_ns);
}
