/* Feeds the model one JVM's records, on a simulated clock, and reads its summary. */
#pragma once

#include <string.h>

#include "base/utf8.h"
#include "model/totals.h"
#include "unit.h"

static struct {
    struct totals *totals;
    struct record about;
    struct arena arena;
    struct summary summary;
    int64_t now_ns;
} story;

#define SIZES story.about.jvm.sizes
#define TEXTS(...)                                                                                 \
    ((text_list){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})
#define assert_contains(text, part) assert_string_equal(part_or_whole(text, part), part)
#define assert_lacks(text, part) assert_null(strstr(text, part))

/* Returns the whole text if it lacks the part, so that the failed assertion prints it. */
static inline const char *part_or_whole(const char *text, const char *part)
{
    return text && strstr(text, part) ? part : or_else(text, "nothing");
}

static inline void begin(const char *collector, const char *version, int64_t heap_mb)
{
    if (story.totals)
        totals_free(story.totals);
    arena_reset(&story.arena);
    story.totals = totals_new();
    story.now_ns = 0;
    story.about = (struct record){RECORD_JVM, .pid = 42,
                                  .jvm = {.collector = collector,
                                          .java_version = version,
                                          .gc_workers = 4,
                                          .sizes = unknown_sizes}};
    SIZES.heap_max_bytes = heap_mb == UNKNOWN ? UNKNOWN : heap_mb * MB;
}

static inline void run_for(int64_t ms)
{
    story.now_ns += ms * MS;
}

/* A pause that is all work. */
static inline struct pause operation(const char *name, int64_t ms)
{
    struct pause pause = {.operation = name,
                          .duration_ns = ms * MS,
                          .requester = no_requester,
                          .safepoint = {.threads_total = 20},
                          .cpu = {.on_cpu_ns = ms * MS},
                          .breakdown = {[PART_WORK] = ms * MS},
                          .verdict = {CAUSE_VM_WORK, UNKNOWN, .culprit = no_culprit}};

    for (int activity = 0; activity < ACTIVITIES; activity++)
        pause.work[activity] = UNKNOWN;
    return pause;
}

static inline struct pause collection(enum gc_kind kind, const char *cause, int64_t ms,
                                      int64_t before_mb, int64_t after_mb)
{
    struct pause pause = operation("GenCollectForAllocation", ms);
    struct gc *gc = arena_alloc(&story.arena, sizeof(*gc));

    *gc = unknown_gc;
    gc->kind = (int)kind;
    gc->cause = cause;
    gc->heap_before_bytes = before_mb * MB;
    gc->heap_after_bytes = after_mb * MB;
    pause.gc.items = gc;
    pause.gc.count = 1;
    pause.verdict.cause = CAUSE_GC_WORK;
    return pause;
}

static inline struct pause young(int64_t ms)
{
    return collection(GC_MINOR, "Allocation Failure", ms, 60, 10);
}

static inline struct pause full(int64_t ms, int64_t before_mb, int64_t after_mb)
{
    return collection(GC_FULL, "Allocation Failure", ms, before_mb, after_mb);
}

/* The rest of its work is copying. */
static inline struct pause busy_with(struct pause pause, enum activity activity, int percent)
{
    pause.samples = pause.duration_ns / MS;
    pause.work[activity] = pause.duration_ns * percent / 100;
    if (activity != ACTIVITY_COPY)
        pause.work[ACTIVITY_COPY] = pause.duration_ns - pause.work[activity];
    return pause;
}

static inline struct pause held_up(struct pause pause, enum cause cause, enum part part,
                                   int percent)
{
    pause.verdict.cause = (int)cause;
    pause.breakdown[PART_WORK] = pause.duration_ns * (100 - percent) / 100;
    pause.breakdown[part] += pause.duration_ns * percent / 100;
    return pause;
}

static inline struct pause asked_by(struct pause pause, const char *thread, text_list stack)
{
    pause.requester.thread = thread;
    pause.requester.java.stack = stack;
    return pause;
}

static inline void tell(struct record *record, int64_t ns)
{
    record->time_ns = story.now_ns;
    totals_add(story.totals, record, &story.about.jvm);
    story.now_ns += ns;
}

/* Returns the finding of the last one. */
static inline int repeat(int count, struct pause pause, int64_t apart_ms)
{
    struct record record = {.type = RECORD_PAUSE};

    for (int i = 0; i < count; i++) {
        record.pause = pause;
        record.pause.start_ns = story.now_ns;
        tell(&record, pause.duration_ns);
        run_for(apart_ms);
    }
    return record.pause.verdict.finding;
}

static inline int once(struct pause pause)
{
    return repeat(1, pause, 1000);
}

static inline void stall(const char *kind, int64_t ms, const char *holder)
{
    tell(&(struct record){RECORD_STALL, .stall = {.kind = kind,
                                                  .start_ns = story.now_ns,
                                                  .duration_ns = ms * MS,
                                                  .threads = 1,
                                                  .holder.thread = holder,
                                                  .ended_by = UNKNOWN}},
         ms * MS);
}

static inline void holdup(enum holdup_kind kind, int64_t ms, struct culprit culprit)
{
    tell(&(struct record){RECORD_HOLDUP, .holdup = {.kind = (int)kind,
                                                    .start_ns = story.now_ns,
                                                    .duration_ns = ms * MS,
                                                    .so_far_ns = ms * MS,
                                                    .span_ns = SECOND,
                                                    .blame = {culprit, UNKNOWN, UNKNOWN, false}}},
         SECOND);
}

/* Ends the trace, and returns its findings' codes. */
static inline const char *findings(void)
{
    const char *codes = "";

    story.summary = totals_summarise(story.totals, &story.about, story.now_ns, &story.arena);
    LIST_EACH (finding, story.summary.findings)
        codes = arena_printf(&story.arena, "%s%s%s", codes, *codes ? " " : "", finding->code);
    return codes;
}

#define assert_findings(codes) assert_string_equal(findings(), codes)
#define FIRST story.summary.findings.items[0]
