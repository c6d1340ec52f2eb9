#include "model/advice_by_cause.h"

#include "base/utf8.h"
#include "model/advice.h"

#define ADVICE_PERCENT 10
#define ADVICE_NS (10 * MS)
#define ALWAYS_ADVISED_NS SECOND

static void add_advice(struct summary *summary, int cause, const char *text)
{
    LIST_EACH (given, summary->advice)
        if (given->cause == cause)
            return;
    if (!text || cause == UNKNOWN || cause == CAUSE_UNKNOWN)
        return;
    /* Another example could give another figure, and two would confuse. */
    LIST_EACH (told, summary->findings)
        if (same_text(told->code, cause_names[cause]))
            text = or_else(told->advice, text);
    summary->advice.items[summary->advice.count++] = (struct advice){cause, text};
}

static bool matters(int64_t total_ns, int64_t max_ns, int64_t whole_ns)
{
    return max_ns >= ALWAYS_ADVISED_NS ||
           (max_ns >= ADVICE_NS && total_ns >= scaled(whole_ns, ADVICE_PERCENT, 100));
}

static void advise_on_holdups(struct summary *summary, const struct time_lost *outside,
                              const struct record *about, struct arena *arena)
{
    LIST_EACH (total, summary->by_holdup) {
        const struct loss *loss = &outside->holdups[name_index(holdup_kind_names, total->name)];

        if (matters(total->total_ns, total->max_ns, summary->time_lost_ns))
            add_advice(summary, name_index(cause_names, total->name),
                       advise_on_holdup(&loss->longest->holdup, about, arena));
    }
}

/* The JVM's own work gets the advice of the costliest finding in pauses with that cause. */
static const char *advise_on_work(const struct summary *summary, enum cause cause,
                                  const struct findings *findings)
{
    LIST_EACH (told, summary->findings) {
        const struct record *example =
            findings->of[name_index(finding_names, told->code)].pause.record;

        if (example && example->type == RECORD_PAUSE && pause_cause(&example->pause) == cause)
            return told->advice;
    }
    return NULL;
}

void choose_advice(struct summary *summary, struct record *const longest[CAUSES],
                   const struct time_lost *outside, const struct findings *findings,
                   const struct record *about, struct arena *arena)
{
    bool holdups_lead =
        summary->by_holdup.count && summary->by_holdup.items[0].total_ns > summary->total_ns;

    summary->advice.items = arena_alloc(arena, CAUSES * sizeof(struct advice));
    LIST_EACH (open, summary->open_pauses)
        add_advice(summary, (int)pause_cause(&open->so_far),
                   advise_on_pause(&open->so_far, about, arena));
    if (holdups_lead)
        advise_on_holdups(summary, outside, about, arena);
    LIST_EACH (total, summary->by_cause) {
        int cause = name_index(cause_names, total->name);

        if (cause_is_healthy(cause))
            add_advice(summary, cause, advise_on_work(summary, (enum cause)cause, findings));
        else if (matters(total->total_ns, total->max_ns, summary->total_ns))
            add_advice(summary, cause, advise_on_pause(&longest[cause]->pause, about, arena));
    }
    advise_on_holdups(summary, outside, about, arena);
}

const char *advice_found_for_stall(const struct summary *summary, const struct stall *stall)
{
    struct heap_totals roomy = {.is_full = false}, full = {.is_full = true};

    LIST_EACH (told, summary->findings) {
        int finding = name_index(finding_names, told->code);

        if (finding != UNKNOWN &&
            (finding == finding_of_stall(stall, &(struct situation){.heap = &roomy}) ||
             finding == finding_of_stall(stall, &(struct situation){.heap = &full})))
            return told->advice;
    }
    return NULL;
}
