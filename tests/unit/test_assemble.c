/* Assembly, on pauses captured from real JVMs. The truth is the injected fault, or the GC log. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "../captured/playback.h"
#include "base/utf8.h"
#include "format/json/json.h"
#include "model/copy.h"
#include "unit.h"

#define MAX_CAPTURE_BYTES (4 << 20)

static const char *const faults[] = {"quota", "neighbour", "slow-pipe", "counted-loop",
                                     "first-touch"};
static const char *const collectors[] = {"cms", "g1", "shenandoah", "zgc"};

static GROWING(struct record *) records;

static char *as_json(const struct record *record)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);

    json_record(out, record);
    fclose(out);
    return text;
}

static void keep(void *context __attribute__((unused)), struct record *record, bool shown)
{
    struct record *copy = *APPEND(records) = record_copy(record, NULL);
    char *original = as_json(record), *copied = as_json(copy);

    assert_true(shown);
    assert_string_equal(original, copied);
    free(original);
    free(copied);
}

static struct playback played_with(const char *name, struct playback playback)
{
    static char capture[MAX_CAPTURE_BYTES];
    char path[64];

    while (records.count)
        free(records.items[--records.count]);
    snprintf(path, sizeof(path), "tests/captured/%s.gz", name);
    gzFile file = gzopen(path, "rb");

    assert_non_null(file);
    int bytes = gzread(file, capture, sizeof(capture));

    gzclose(file);
    playback.handler = keep;
    playback.room_bytes = playback.room_bytes ? playback.room_bytes : SIZE_MAX;
    if (!play(&playback, capture, (size_t)bytes))
        fail_msg("the events have changed; `sudo make captures` captures %s anew", path);
    return playback;
}

static struct playback played(const char *name)
{
    return played_with(name, (struct playback){0});
}

static const struct record *first_of(enum record_type type)
{
    LIST_EACH (record, records)
        if ((*record)->type == type)
            return *record;
    abort();
}

static const struct pause *first_pause(void)
{
    return &first_of(RECORD_PAUSE)->pause;
}

static const struct verdict *verdict_on(const char *name)
{
    played(name);
    return &first_pause()->verdict;
}

static bool mentions(text_list stack, const char *part_of_name)
{
    LIST_EACH (frame, stack)
        if (strstr(*frame, part_of_name))
            return true;
    return false;
}

TEST(a_quota_is_named)
{
    const struct verdict *verdict = verdict_on("quota");

    assert_int_equal(verdict->cause, CAUSE_CPU_THROTTLED);
    assert_non_null(strstr(verdict->culprit.cgroup, "/gcbpf-test-"));
    assert_int_equal(verdict->culprit.quota_us, 10000);
    assert_int_equal(verdict->culprit.period_us, 100000);
}

TEST(a_neighbour_is_named)
{
    const struct verdict *verdict = verdict_on("neighbour");

    assert_int_equal(verdict->cause, CAUSE_CPU_CONTENTION);
    assert_string_equal(verdict->culprit.comm, "cruncher");
}

TEST(a_blocked_log_is_named)
{
    const struct verdict *verdict = verdict_on("slow-pipe");

    assert_int_equal(verdict->cause, CAUSE_BLOCKED_IO);
    assert_string_equal(verdict->culprit.thread, "VM Thread");
    assert_string_equal(verdict->culprit.syscall, "write");
    assert_true(ends_with(verdict->culprit.file, "/gc.pipe"));
    assert_true(mentions(verdict->culprit.kernel_stack, "pipe_write"));
}

TEST(a_straggler_is_named)
{
    const struct verdict *verdict = verdict_on("counted-loop");

    assert_int_equal(verdict->cause, CAUSE_SLOW_SAFEPOINT);
    assert_string_equal(verdict->culprit.thread, "ledger-reconciliation-7");
    assert_string_equal(verdict->culprit.method, "Stragglers.checksum");
    assert_string_equal(first_pause()->requester.thread, "main");
    assert_string_equal(verdict->culprit.java.stack.items[1], "Stragglers.loop");
}

TEST(first_touch_is_kernel_work)
{
    const struct verdict *verdict = verdict_on("first-touch");

    assert_int_equal(verdict->cause, CAUSE_KERNEL_WORK);
    assert_true(mentions(verdict->culprit.kernel_stack, "fault"));
}

static int by_id_and_kind(const void *a, const void *b)
{
    const struct gc *left = a, *right = b;

    return left->id != right->id ? (int)(left->id - right->id)
                                 : strcmp(gc_kind_names[left->kind], gc_kind_names[right->kind]);
}

static void check_against_log(const char *name, bool has_ids)
{
    GROWING(struct gc) gcs = {0};
    char path[64], line[64], ours[64];
    size_t lines = 0;

    played(name);
    LIST_EACH (record, records)
        for (size_t i = 0; (*record)->type == RECORD_PAUSE && i < (*record)->pause.gc.count; i++)
            *APPEND(gcs) = (*record)->pause.gc.items[i];
    if (has_ids && gcs.count)
        qsort(gcs.items, gcs.count, sizeof(struct gc), by_id_and_kind);
    snprintf(path, sizeof(path), "tests/captured/%s.txt", name);
    FILE *log = fopen(path, "re");

    LIST_EACH (gc, gcs) {
        assert_non_null(fgets(line, sizeof(line), log));
        snprintf(ours, sizeof(ours), "%" PRId64 " %s\n", has_ids ? gc->id : strtol(line, NULL, 10),
                 gc_kind_names[gc->kind]);
        assert_string_equal(ours, line);
        lines++;
    }
    assert_true(lines > 2 && !fgets(line, sizeof(line), log));
    fclose(log);
    free(gcs.items);
}

TEST(collections_equal_the_gc_log)
{
    for (size_t i = 0; i < COUNT_OF(collectors); i++)
        check_against_log(collectors[i], true);
    check_against_log("stripped", false);
}

TEST(a_cycle_has_its_pauses_and_phases)
{
    size_t cycles = 0;

    played("shenandoah");
    LIST_EACH (record, records) {
        const struct collection *cycle = &(*record)->collection;

        if ((*record)->type != RECORD_COLLECTION || cycle->outcome)
            continue;
        cycles++;
        assert_true(cycle->pauses >= 2 && cycle->phases.count > 2);
        assert_true(cycle->sum_of_pauses_ns < cycle->duration_ns);
    }
    assert_true(cycles > 0);
}

TEST(events_account_for_the_times_and_nothing_is_lost)
{
    for (size_t i = 0; i < COUNT_OF(faults) + COUNT_OF(collectors); i++) {
        struct playback playback =
            played(i < COUNT_OF(faults) ? faults[i] : collectors[i - COUNT_OF(faults)]);

        assert_true(playback.made_up_ns < playback.thread_ns / 1000);
        assert_false(lost_anything(&playback.lost));
    }
}

TEST(a_critical_section_is_blamed_for_the_wait_before_its_collection)
{
    played("critical");
    const struct stall *stall = &first_of(RECORD_STALL)->stall;

    assert_string_equal(stall->kind, "jni_critical");
    assert_string_equal(stall->thread, "main");
    assert_string_equal(stall->holder.thread, "resizer");
    assert_in_range(stall->duration_ns, 2000 * MS, 2600 * MS);
    assert_true(stall->start_ns + stall->duration_ns <=
                first_of(RECORD_COLLECTION)->collection.start_ns);
}

TEST(with_no_answers_nothing_is_made_up)
{
    played_with("counted-loop", (struct playback){.answers_nothing = true});
    assert_null(first_pause()->operation);
    assert_null(first_pause()->requester.thread);
    assert_int_equal(first_pause()->verdict.cause, CAUSE_UNKNOWN);
    played_with("slow-pipe", (struct playback){.answers_nothing = true});
    assert_int_equal(first_pause()->verdict.cause, CAUSE_BLOCKED_IO);
    assert_int_equal(first_pause()->verdict.culprit.kernel_stack.count, 0);
}

static void as_if_in_a_probe(struct answer *answer)
{
    if (strstr(answer->text, "fault"))
        strcpy(answer->text, "uprobe_notify_resume");
}

TEST(a_probe_is_not_named_as_the_kernels_work)
{
    played_with("first-touch", (struct playback){.edit_answer = as_if_in_a_probe});
    assert_false(mentions(first_pause()->verdict.culprit.kernel_stack, "uprobe"));
}

static bool without_evidence(struct event_head *event, size_t bytes __attribute__((unused)))
{
    return event->type != EVENT_EVIDENCE;
}

TEST(a_wait_without_its_evidence_is_unknown)
{
    played_with("slow-pipe", (struct playback){.edit = without_evidence});
    assert_int_equal(first_pause()->verdict.cause, CAUSE_UNKNOWN);
}

TEST(short_of_room_the_timeline_is_dropped_and_the_verdict_stays)
{
    played("quota");
    assert_true(first_pause()->threads.items[0].timeline.count > 2);
    assert_true(played_with("quota", (struct playback){.room_bytes = 1}).lost.timeline_events > 2);
    assert_int_equal(first_pause()->threads.items[0].timeline.count, 0);
    assert_int_equal(first_pause()->verdict.culprit.quota_us, 10000);
}

TEST(work_is_unknown_without_sampling)
{
    played("first-touch");
    assert_true(first_pause()->samples > 0);
    played_with("first-touch", (struct playback){.does_not_sample = true});
    assert_int_equal(first_pause()->samples, UNKNOWN);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        assert_int_equal(first_pause()->work[activity], UNKNOWN);
}

static bool with_absurd_numbers(struct event_head *event, size_t bytes __attribute__((unused)))
{
    struct pause_event *pause = (void *)event;

    for (size_t i = 0; event->type == EVENT_PAUSE && i < pause->gc_count; i++)
        pause->gcs[i].minors = pause->gcs[i].fulls = pause->gcs[i].before.of[HEAP_USED] = INT64_MAX;
    return true;
}

TEST(numbers_that_the_jvm_chose_are_bounded)
{
    played_with("stripped", (struct playback){.edit = with_absurd_numbers});
    assert_int_equal(first_pause()->gc.count, MAX_GCS);
    assert_int_equal(first_pause()->gc.items[0].heap_before_bytes, UNKNOWN);
}

static bool as_unknown_marks(struct event_head *event, size_t bytes __attribute__((unused)))
{
    if (event->type == EVENT_MARK)
        ((struct mark_event *)(void *)event)->kind = 99;
    return event->type == EVENT_MARK;
}

TEST(an_unknown_mark_is_not_a_stall)
{
    played_with("zgc", (struct playback){.edit = as_unknown_marks});
    assert_int_equal(records.count, 0);
}

static bool with_unreadable_tracers(struct event_head *event, size_t bytes __attribute__((unused)))
{
    struct pause_event *pause = (struct pause_event *)(void *)event;

    for (size_t i = 0; event->type == EVENT_PAUSE && i < pause->gc_count; i++)
        pause->gcs[i].tracer_vtable = 0;
    return event->type == EVENT_PAUSE;
}

TEST(a_collection_whose_tracer_could_not_be_read_is_counted_as_lost)
{
    played("quota");
    size_t count = 0;

    LIST_EACH (record, records)
        count += (*record)->type == RECORD_COLLECTION;
    assert_true(count > 0);
    assert_int_equal(
        played_with("quota", (struct playback){.edit = with_unreadable_tracers}).lost.gc_events,
        count);
    assert_int_equal(first_pause()->gc.count, 0);
}

RUN_TESTS(CASE(a_collection_whose_tracer_could_not_be_read_is_counted_as_lost),
          CASE(a_quota_is_named), CASE(a_neighbour_is_named), CASE(a_blocked_log_is_named),
          CASE(a_straggler_is_named), CASE(first_touch_is_kernel_work),
          CASE(collections_equal_the_gc_log), CASE(a_cycle_has_its_pauses_and_phases),
          CASE(events_account_for_the_times_and_nothing_is_lost),
          CASE(a_critical_section_is_blamed_for_the_wait_before_its_collection),
          CASE(with_no_answers_nothing_is_made_up), CASE(a_wait_without_its_evidence_is_unknown),
          CASE(short_of_room_the_timeline_is_dropped_and_the_verdict_stays),
          CASE(work_is_unknown_without_sampling), CASE(numbers_that_the_jvm_chose_are_bounded),
          CASE(a_probe_is_not_named_as_the_kernels_work), CASE(an_unknown_mark_is_not_a_stall))
