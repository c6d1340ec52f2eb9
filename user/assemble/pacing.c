#include "assemble/pacing.h"

#include <stdlib.h>
#include <uthash.h>

#include "assemble/stall.h"

#define STRADDLING_NS (50 * MS) /* a wait is added whole, though it began before the last sum */

struct paced_thread {
    struct stall sum;
    UT_hash_handle hh;
};

struct pacing {
    struct paced_thread *threads; /* by tid */
    int64_t from_ns, until_ns;
    struct arena arena;
};

struct pacing *pacing_new(void)
{
    return must_alloc(sizeof(struct pacing));
}

void pacing_free(struct pacing *pacing)
{
    HASH_CLEAR(hh, pacing->threads);
    arena_free(&pacing->arena);
    free(pacing);
}

bool pacing_is_pending(const struct pacing *pacing)
{
    return pacing->threads;
}

void note_pacing(struct assembly *assembly, const struct mark_event *mark)
{
    struct pacing *pacing = assembly->pacing;
    int64_t tid = mark->head.tid, until_ns = (int64_t)mark->head.pause_ns;
    struct paced_thread *thread;

    HASH_FIND(hh, pacing->threads, &tid, sizeof(tid), thread);
    /* More than the time that has passed is a lifetime total: its last sum was forgotten. */
    if (mark->since_ns > mark->head.pause_ns ||
        mark->duration_ns > mark->head.pause_ns - mark->since_ns + STRADDLING_NS ||
        (!thread && HASH_COUNT(pacing->threads) == MAX_PACED_THREADS)) {
        assembly->lost.gc_events++;
        return;
    }
    if (!pacing->threads)
        pacing->from_ns = (int64_t)mark->since_ns;
    pacing->until_ns = until_ns;
    if (!thread) {
        thread = arena_alloc(&pacing->arena, sizeof(*thread));
        thread->sum = stall_of(assembly, tid, thread_of_mark(assembly, mark), STALL_PACING);
        thread->sum.thread = arena_copy(&pacing->arena, thread->sum.thread);
        HASH_ADD(hh, pacing->threads, sum.tid, sizeof(tid), thread);
    }
    add_known(&thread->sum.duration_ns, (int64_t)mark->duration_ns);
}

static int longest_first(const struct paced_thread *a, const struct paced_thread *b)
{
    return (a->sum.duration_ns < b->sum.duration_ns) - (a->sum.duration_ns > b->sum.duration_ns);
}

void emit_pacing(struct assembly *assembly)
{
    struct pacing *pacing = assembly->pacing;

    HASH_SORT(pacing->threads, longest_first);
    for (struct paced_thread *thread = pacing->threads; thread; thread = thread->hh.next) {
        thread->sum.start_ns = pacing->from_ns;
        thread->sum.span_ns = most(pacing->until_ns - pacing->from_ns, 0);
        thread->sum.threads = HASH_COUNT(pacing->threads);
        finish_stall(assembly, &thread->sum);
    }
    HASH_CLEAR(hh, pacing->threads);
    arena_reset(&pacing->arena);
}
