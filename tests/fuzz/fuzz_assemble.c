/*
 * A capture, through gathering and assembly into records. What the kernel measures is kept to its
 * range; what a JVM can choose, and all that the resolver answers, may be anything.
 */
#include "../captured/playback.h"
#include "format/json/json.h"
#include "fuzz.h"
#include "model/copy.h"
#include "model/totals.h"
#include "replay/parse.h"

#define LENGTH_MASK ((UINT64_C(1) << 42) - 1) /* over an hour */
#define UPTIME_MASK ((UINT64_C(1) << 58) - 1)

static void bound(void *first, size_t bytes)
{
    for (__u64 *number = first; bytes; bytes -= sizeof(*number))
        *number++ &= LENGTH_MASK;
}

#define BOUND(member) bound(&(member), sizeof(member))

static void bound_thread(struct thread_event *thread)
{
    BOUND(thread->times.ns);
    BOUND(thread->times.charged_ns);
    BOUND(thread->times.made_up_ns);
    BOUND(thread->counters);
    BOUND(thread->arrival.at_ns);
    BOUND(thread->rival.lead_ns);
    thread->times.state %= SCHED_STATES;
}

static void bound_pause(struct pause_event *pause)
{
    bound_thread(&pause->vm);
    BOUND(pause->clock.released_ns);
    BOUND(pause->clock.awaited);
    BOUND(pause->seq);
    BOUND(pause->quota_ns);
    BOUND(pause->period_ns);
    pause->end_ns = pause->clock.released_ns + (pause->end_ns & LENGTH_MASK);
    for (size_t i = 0; i < MAX_OPERATIONS; i++)
        BOUND(pause->operations[i].start_ns);
    for (size_t i = 0; i < pause->gc_count && i < MAX_GCS; i++) {
        BOUND(pause->gcs[i].start_ns);
        BOUND(pause->gcs[i].end_ns);
    }
}

static bool as_the_kernel_could_send(struct event_head *event, size_t bytes __attribute__((unused)))
{
    void *body = event;

    event->pause_ns &= UPTIME_MASK;
    if (event->type == EVENT_THREAD)
        bound_thread(body);
    if (event->type == EVENT_PAUSE)
        bound_pause(body);
    if (event->type == EVENT_MARK)
        BOUND(((struct mark_event *)body)->cpu_ns);
    if (event->type == EVENT_HOLDUP) {
        ((struct holdup_event *)body)->from_ns &= UPTIME_MASK;
        BOUND(((struct holdup_event *)body)->period_ns);
    }
    if (event->type == EVENT_EVIDENCE) {
        BOUND(((struct evidence_event *)body)->quota_ns);
        BOUND(((struct evidence_event *)body)->period_ns);
    }
    return true;
}

static void check_sums(const struct pause *pause)
{
    int64_t parts_ns = 0, work_ns = 0;

    for (int part = 0; part < PARTS; part++) {
        require(pause->breakdown[part] >= 0);
        parts_ns += pause->breakdown[part];
    }
    require(parts_ns == pause->duration_ns);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        add_known(&work_ns, pause->work[activity]);
    require(work_ns == (pause->samples > 0 ? pause->breakdown[PART_WORK] : 0));
    LIST_EACH (thread, pause->threads) {
        int64_t ns = 0;

        for (int state = 0; state < THREAD_STATES; state++)
            ns += thread->ns[state];
        require(ns == pause->duration_ns);
        require_text(thread->name);
    }
}

/* Whatever a JVM does, its recording must open. */
static void check_reads_back(const struct record *record)
{
    struct arena arena = {0};
    struct failure failure;
    struct record read;
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    json_record(out, record);
    fclose(out);
    require(parse_record(text, bytes, &read, &arena, &failure) == PARSED);
    arena_free(&arena);
    free(text);
}

static const struct record about = {
    RECORD_JVM,
    .jvm = {.collector = "G1", .sizes = {.heap_max_bytes = 256 * MB, .region_bytes = MB}}};

static void check(void *totals, struct record *record, bool shown __attribute__((unused)))
{
    struct record *copy = record_copy(record, NULL);

    if (copy->type == RECORD_PAUSE)
        check_sums(&copy->pause);
    check_reads_back(copy);
    totals_add(totals, copy, &about.jvm);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct totals *totals = totals_new();
    struct arena arena = {0};

    play(&(struct playback){.edit = as_the_kernel_could_send,
                            .room_bytes = size % 64 ? SIZE_MAX : 0,
                            .handler = check,
                            .context = totals},
         data, size);
    totals_summarise(totals, &about, SECOND, &arena);
    arena_free(&arena);
    totals_free(totals);
    return 0;
}
