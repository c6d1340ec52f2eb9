#include "assemble/assemble.h"

#include <stdlib.h>

#include "assemble/marks.h"
#include "assemble/pause.h"
#include "assemble/requester.h"

struct assembly *assembly_new(const struct traits *traits, struct resolver *resolver,
                              record_handler *handler, void *context)
{
    struct assembly *assembly = must_alloc(sizeof(*assembly));

    *assembly = (struct assembly){.traits = *traits,
                                  .resolver = resolver,
                                  .handler = handler,
                                  .context = context,
                                  .cycles = cycles_new(),
                                  .caller.gc_id = UNKNOWN};
    return assembly;
}

void assemble(struct assembly *assembly, const struct raw *raw)
{
    if (raw->follows_loss) {
        forget_cycles(assembly);
        forget_gc_callers(assembly);
    }
    switch (raw->kind) {
    case RAW_PAUSE:
        assemble_pause(assembly, &raw->pause);
        break;
    case RAW_MARK:
        assemble_mark(assembly, raw->mark);
        break;
    case RAW_CALLER:
        note_gc_caller(assembly, raw->caller);
        break;
    case RAW_NAME: /* it is for the resolver */
        break;
    }
    arena_reset(&assembly->arena);
}

void assembly_finish(struct assembly *assembly)
{
    end_alloc_failures(assembly, UNKNOWN);
}

void assembly_free(struct assembly *assembly)
{
    cycles_free(assembly->cycles);
    arena_free(&assembly->arena);
    arena_free(&assembly->caller.arena);
    arena_free(&assembly->next_caller.arena);
    free(assembly->alloc_failures.items);
    free(assembly);
}
