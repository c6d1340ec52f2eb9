#include "assemble/requester.h"

#include <string.h>

#include "base/utf8.h"
#include "jvm/operations.h"

static struct repetition count_request(struct assembly *assembly, int32_t ns_tid,
                                       const struct pause *pause)
{
    const char *operation = pause->operation;
    struct requests *requests = &assembly->requests[ns_tid % REQUESTERS];

    if (requests->ns_tid != ns_tid ||
        strncmp(requests->operation, operation, sizeof(requests->operation) - 1) != 0) {
        *requests = (struct requests){.ns_tid = ns_tid};
        strncat(requests->operation, operation, sizeof(requests->operation) - 1);
    }
    requests->so_far.count++;
    add_known(&requests->so_far.total_ns, pause->duration_ns);
    return requests->so_far;
}

/* Returns the thread's role, or UNKNOWN. */
static int identify(struct assembly *assembly, struct requester *requester,
                    struct thread_clues clues, struct arena *arena)
{
    const struct thread_identity *identity = assembly->resolver->thread(assembly->resolver, clues);

    if (!identity)
        return UNKNOWN;
    requester->tid = identity->tid ? identity->tid : UNKNOWN;
    requester->thread = arena_copy(arena, identity->name);
    return (int)identity->role;
}

void note_gc_caller(struct assembly *assembly, const struct stack_event *stack)
{
    struct gc_caller *caller = &assembly->next_caller;

    arena_reset(&caller->arena);
    caller->requester = no_requester;
    caller->gc_calls = stack->gc_calls;
    identify(assembly, &caller->requester,
             (struct thread_clues){.ns_tid = stack->ns_tid,
                                   .address = stack->thread,
                                   .blamed_ns = stack->head.pause_ns},
             &caller->arena);
    caller->requester.java = java_place_of(assembly, stack, &caller->arena);
}

void forget_gc_callers(struct assembly *assembly)
{
    assembly->caller.requester = assembly->next_caller.requester = no_requester;
}

/*
 * Not every call is sent, so only the latest is believed. A concurrent cycle serves all who wait
 * for it; a collection in a pause serves one, who is known only if nobody else has called.
 */
static const struct requester *caller_of(struct assembly *assembly, const struct gc *gc,
                                         uint32_t gc_calls)
{
    struct gc_caller *caller = &assembly->caller, served = *caller;
    uint32_t fresh_calls = gc_calls - served.gc_calls;
    bool is_cycle = gc->kind == GC_OTHER;

    if (gc->id != served.gc_id || (gc->id == UNKNOWN && (fresh_calls || !is_cycle))) {
        *caller = assembly->next_caller;
        assembly->next_caller =
            (struct gc_caller){.requester = no_requester, .arena = served.arena};
        if (caller->gc_calls != gc_calls || (fresh_calls > 1 && !is_cycle))
            caller->requester = no_requester;
        caller->gc_id = gc->id;
        caller->gc_calls = gc_calls;
    }
    return caller->requester.thread ? &caller->requester : NULL;
}

struct repetition add_requester(struct assembly *assembly, struct pause_parts *parts,
                                const struct operation_entry *operation)
{
    struct pause *pause = parts->pause;
    struct requester *requester = &pause->requester;
    const struct client_entry *client = &parts->raw->event->client;
    int32_t ns_tid = operation ? operation->requester_ns_tid : 0;

    *requester = no_requester;
    const struct stack_event *stack = stack_of_thread(parts->raw, ns_tid);
    struct thread_clues clues = {.ns_tid = ns_tid,
                                 .address = operation ? operation->requester : 0,
                                 .blamed_ns = stack ? stack->head.pause_ns : 0,
                                 .is_hidden = parts->is_hidden};
    int role = ns_tid > 0 ? identify(assembly, requester, clues, &assembly->arena) : UNKNOWN;

    parts->is_for_collector = role == ROLE_GC;
    if (role == ROLE_JAVA)
        requester->java = java_place_of(assembly, stack, &assembly->arena);
    if (client->pid)
        requester->client.pid = client->pid;
    if (*client->comm)
        requester->client.comm = arena_text(&assembly->arena, client->comm, COMM_BYTES);
    if (role != ROLE_JAVA && pause_is_explicit_gc(pause)) {
        const struct requester *caller =
            caller_of(assembly, pause_last_gc(pause), parts->raw->event->gc_calls);

        *requester = caller ? *caller : *requester;
        parts->is_for_collector &= !caller;
    }
    if (!pause->operation || parts->is_open)
        return (struct repetition){0};
    /* A cycle has several pauses for one call. */
    if (pause_is_explicit_gc(pause) && pause_kind(pause) != GC_OTHER && requester->tid > 0)
        return count_request(assembly, ns_tid > 0 ? ns_tid : (int32_t)requester->tid, pause);
    if (role == UNKNOWN || role == ROLE_VM || operation_is_for_allocation(pause->operation) ||
        (pause->gc.count && !operation_serves_a_tool(pause->operation)))
        return (struct repetition){0};
    return count_request(assembly, ns_tid, pause);
}
