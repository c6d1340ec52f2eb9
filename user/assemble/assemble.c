#include "assemble/assemble.h"

#include <stdlib.h>

#include "assemble/critical.h"
#include "assemble/heap.h"
#include "assemble/holdups.h"
#include "assemble/marks.h"
#include "assemble/open_pause.h"
#include "assemble/pacing.h"
#include "assemble/pause.h"
#include "assemble/requester.h"

struct assembly *assembly_new(const struct traits *traits, struct resolver *resolver,
                              record_handler *handler, void *context)
{
    struct assembly *assembly = must_alloc(sizeof(*assembly));

    *assembly = (struct assembly){.traits = *traits,
                                  .studied_ns = traits->min_ns,
                                  .resolver = resolver,
                                  .handler = handler,
                                  .context = context,
                                  .cycles = cycles_new(),
                                  .holdups = holdups_new(traits->attached_ns),
                                  .critical = critical_new(),
                                  .pacing = pacing_new(),
                                  .ending = UNKNOWN,
                                  .caller.gc_id = UNKNOWN};
    forget_heap(assembly);
    return assembly;
}

void assemble(struct assembly *assembly, const struct raw *raw)
{
    if (raw->follows_loss) {
        assembly->has_had_loss = true;
        forget_cycles(assembly);
        forget_heap(assembly);
        forget_gc_callers(assembly);
        forget_critical_waits(assembly);
    }
    switch (raw->kind) {
    case RAW_PAUSE:
        if (raw->pause.event->seq)
            assemble_pause(assembly, &raw->pause);
        else
            assemble_adopted_pause(assembly, &raw->pause);
        break;
    case RAW_MARK:
        assemble_mark(assembly, raw->mark);
        break;
    case RAW_CALLER:
        note_gc_caller(assembly, raw->caller);
        break;
    case RAW_HOLDUP:
        note_holdup(assembly->holdups, raw->holdup);
        break;
    case RAW_BEAT:
        settle_holdups(assembly, raw->beat);
        report_open_critical_wait(assembly, raw->beat);
        emit_pacing(assembly);
        break;
    case RAW_NAME: /* it is for the resolver */
    case RAW_LOOK: /* that takes the JVM itself; see open_pause.h */
        break;
    }
    arena_reset(&assembly->arena);
}

bool assembly_wants_beats(const struct assembly *assembly)
{
    return holdups_are_unsettled(assembly->holdups) || critical_is_open(assembly->critical) ||
           pacing_is_pending(assembly->pacing);
}

void assembly_finish(struct assembly *assembly, struct beat last, enum pause_ending ending)
{
    assembly->ending = (int)ending;
    settle_holdups(assembly, (struct beat){INT64_MAX, last.open_ns});
    abandon_critical_waits(assembly, last.now_ns);
    emit_pacing(assembly);
    end_alloc_failures(assembly, UNKNOWN);
}

void assembly_free(struct assembly *assembly)
{
    cycles_free(assembly->cycles);
    holdups_free(assembly->holdups);
    critical_free(assembly->critical);
    pacing_free(assembly->pacing);
    free(assembly->open_pause);
    arena_free(&assembly->arena);
    arena_free(&assembly->caller.arena);
    arena_free(&assembly->next_caller.arena);
    free(assembly->alloc_failures.items);
    free(assembly);
}
