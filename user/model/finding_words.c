#include "model/finding_words.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "model/culprit_line.h"

struct told_finding tell_finding(const struct facts *facts)
{
    static explainer *const explainers[] = {
#define FINDING(id, code, bar, explain) explain,
#include "model/findings.def"
    };
    struct words words = explainers[facts->finding](facts);
    bool is_dated = facts->sums.from_ns > 0; /* an open pause is not */

    return (struct told_finding){finding_names[facts->finding],
                                 words.text,
                                 words.advice,
                                 sums_ns(&facts->sums),
                                 is_dated ? facts->sums.from_ns : UNKNOWN,
                                 is_dated ? facts->sums.until_ns : UNKNOWN};
}

int64_t sums_ns(const struct sums *sums)
{
    int64_t ns = sums->paused_ns;

    add_known(&ns, sums->waited_ns);
    return ns;
}

const char *say_count(const struct facts *facts, int64_t count, const char *noun)
{
    return SAY(facts, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* A burst is measured against its own span: as a share of a long trace it would look harmless. */
const char *say_cost(const struct facts *facts)
{
    const struct sums *sums = &facts->sums;
    int64_t ns = sums_ns(sums), traced_ns = facts->summary->traced_ns;
    int64_t span_ns = sums->until_ns - sums->from_ns;
    bool is_burst = sums->pauses + sums->waits > 2 && span_ns >= ns && span_ns < traced_ns / 4;

    if (is_burst && span_ns - ns <= span_ns / 200)
        return SAY(facts, "%s without a break", brief_ns(ns).text);
    if (is_burst)
        return SAY(facts, "%s (%s of a stretch of %s)", brief_ns(ns).text,
                   brief_share(ns, span_ns).text, brief_ns(span_ns).text);
    if (traced_ns < ns)
        return SAY(facts, "%s", brief_ns(ns).text);
    return SAY(facts, "%s (%s of the time)", brief_ns(ns).text, brief_share(ns, traced_ns).text);
}

const char *say_size(const struct facts *facts, int64_t bytes)
{
    if (bytes < 4 * MB && bytes % MB)
        return SAY(facts, "%" PRId64 " kB", bytes >> 10);
    return SAY(facts, "%" PRId64 " MB", bytes / MB);
}

const char *say_requester(const struct facts *facts, const char *did)
{
    const char *who = requester_in_words(example_pause(facts), did, facts->arena);

    if (!who)
        return "";
    return SAY(facts, facts->tally->has_several_requesters ? " For the longest, %s." : " %s.", who);
}

const struct pause *example_pause(const struct facts *facts)
{
    struct pause *unknown;

    if (facts->tally->pause.record)
        return &facts->tally->pause.record->pause;
    unknown = arena_alloc(facts->arena, sizeof(*unknown));
    unknown->duration_ns = unknown->safepoint.threads_total = UNKNOWN;
    unknown->requester = no_requester;
    unknown->verdict = (struct verdict){.cause = CAUSE_UNKNOWN, .culprit = no_culprit};
    return unknown;
}
