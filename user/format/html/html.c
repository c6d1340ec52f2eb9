/*
 * The data follows the page's markup, in script elements of four classes:
 *
 *   framing  headers, JVMs and summaries. The first are plain JSON, so that grep finds a finding
 *   rows     a little of every other record, which the page unpacks at once
 *   frames   the tree of sampled stacks that the rows refer to
 *   details  whole pauses, which it unpacks when one is chosen. Only these are ever dropped
 */
#include "format/html/html.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/utf8.h"
#include "format/html/assets.h"
#include "format/html/details.h"
#include "format/html/packed.h"
#include "format/html/rows.h"
#include "format/json/json.h"
#include "model/copy.h"
#include "model/place.h"

#define PAGE_BYTES 24500000
#define LEAST_DETAIL_BYTES 2000000 /* even if the rows alone fill the page */
#define PLAIN_BYTES (1 << 20)
#define BATCH_BYTES (512 << 10)
#define MINUTE_NS (60 * SECOND)
#define LONGEST_WEIGHED_NS (1000 * SECOND)

/* One JVM, from its first record to its summary. Recordings may hold several runs of a JVM. */
struct run {
    struct record *about;
    size_t number;
    struct row_clock clock;
    int64_t longest_ns[CAUSES], minute, longest_in_minute_ns;
    UT_hash_handle hh;
};

struct html {
    struct sink sink;
    struct stream *stream;
    struct run *runs;
    size_t run_count, bytes, plain_bytes;
    int64_t row_count, header_ns;
    struct draft rows, frame_lines, framing;
    struct frames frames;
    struct details *details;
    struct arena arena;
};

static size_t room_for_details(const struct html *html)
{
    return (size_t)most(PAGE_BYTES - (int64_t)html->bytes, LEAST_DETAIL_BYTES);
}

static void put_batch(struct html *html, const char *class, struct draft *draft, size_t least_bytes)
{
    if (draft_bytes(draft) >= least_bytes)
        html->bytes += put_packed(html->stream->file, class, "", draft_pack(draft));
}

static FILE *start_framing(struct html *html)
{
    fputc('{', draft_file(&html->framing));
    return html->framing.file;
}

static void end_framing(struct html *html)
{
    fputs("}\n", html->framing.file);
    if (html->plain_bytes >= PLAIN_BYTES) {
        put_batch(html, "framing", &html->framing, BATCH_BYTES);
        return;
    }
    html->plain_bytes += draft_bytes(&html->framing);
    html->bytes +=
        (size_t)most(fprintf(html->stream->file,
                             "<script type=\"application/json\" class=\"framing\">%s</script>\n",
                             html->framing.text),
                     0);
    draft_free(&html->framing);
}

/* Leaves the JSON object open, for end_framing(). */
static FILE *start_framing_record(struct html *html, const struct run *run,
                                  const struct record *record)
{
    FILE *out = start_framing(html);

    if (run)
        fprintf(out, "\"run\":%zu,", run->number);
    fputs("\"record\":", out);
    json_record(out, record);
    return out;
}

static void end_run(struct html *html, struct run *run)
{
    HASH_DEL(html->runs, run);
    free(run->about);
    free(run);
}

/*
 * The page counts from the whole second, as a double cannot hold nanoseconds since 1970. A rotated
 * file or a history repeats the time of attaching, and has records only from its header's on.
 */
static struct run *start_run(struct html *html, const struct record *first)
{
    struct run *run = must_alloc(sizeof(*run));
    struct record about = jvm_as_told_by(first);

    about.jvm_id = or_else(about.jvm_id, "");
    if (about.time_ns != UNKNOWN)
        about.time_ns = most(about.time_ns, html->header_ns);
    run->about = record_copy(&about, NULL);
    run->number = html->run_count++;
    run->clock.time_ns = most(most(first->time_ns, about.time_ns), 0) / SECOND * SECOND;
    HASH_ADD_KEYPTR(hh, html->runs, run->about->jvm_id, strlen(run->about->jvm_id), run);
    fprintf(start_framing_record(html, run, &about), ",\"second\":%" PRId64,
            run->clock.time_ns / SECOND);
    end_framing(html);
    return run;
}

/* How much it matters: by its length, and more if something is wrong or it stands out. */
static int64_t weight_of(struct run *run, const struct record *record)
{
    const struct pause *pause = &record->pause;
    enum cause cause = pause_cause(pause);
    int64_t ns = least(most(pause->duration_ns, 1), LONGEST_WEIGHED_NS), weight = ns;

    if (!cause_is_healthy((int)cause) || pause->verdict.finding != UNKNOWN)
        weight *= 4;
    if (run->minute != record->time_ns / MINUTE_NS)
        run->longest_in_minute_ns = 0;
    if (ns > run->longest_ns[cause])
        weight *= 4096;
    else if (ns > run->longest_in_minute_ns)
        weight *= 4;
    run->minute = record->time_ns / MINUTE_NS;
    run->longest_in_minute_ns = most(run->longest_in_minute_ns, ns);
    run->longest_ns[cause] = most(run->longest_ns[cause], ns);
    return weight;
}

/* Only the last look at a pause is shown. */
static int64_t weight_of_look(const struct open_pause *open)
{
    return least(most(open->traced_ns, SECOND), LONGEST_WEIGHED_NS) *
           (open->ended_by == UNKNOWN ? 1 : 4096);
}

static struct row row_of(struct html *html, struct run *run, FILE *out)
{
    arena_reset(&html->arena);
    return (struct row){out,           draft_file(&html->frame_lines),
                        &html->frames, &html->arena,
                        &run->clock,   run->about,
                        run->number};
}

static void put_event(struct html *html, struct run *run, const struct record *record)
{
    struct row row = row_of(html, run, draft_file(&html->rows));

    put_row(&row, record);
    if (record->type == RECORD_PAUSE || record->type == RECORD_OPEN_PAUSE) {
        int64_t weight = record->type == RECORD_PAUSE ? weight_of(run, record)
                                                      : weight_of_look(&record->open_pause);

        details_add(html->details, record, html->row_count, weight, room_for_details(html));
    }
    html->row_count++;
    put_batch(html, "rows", &html->rows, BATCH_BYTES);
    put_batch(html, "frames", &html->frame_lines, BATCH_BYTES);
}

static void put_summary(struct html *html, struct run *run, struct record record)
{
    /* A history's summary has an open pause's current age, which is newer than the last look. */
    LIST_EACH (open, record.summary.open_pauses) {
        struct record look = record;

        look.type = RECORD_OPEN_PAUSE;
        look.open_pause = *open;
        if (open->ended_by == UNKNOWN && !record.summary.recomputed)
            put_event(html, run, &look);
    }
    record.summary.by_thread.count = 0;
    struct row row = row_of(html, run, start_framing_record(html, run, &record));

    fputs(",\"words\":", row.out);
    put_loss_words(&row, &record.summary);
    end_framing(html);
    end_run(html, run);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct html *html = (struct html *)sink;
    struct run *run;

    HASH_FIND_STR(html->runs, or_else(record->jvm_id, ""), run);
    if (record->type == RECORD_HEADER)
        html->header_ns = record->time_ns;
    if (record->type == RECORD_HEADER || record->type == RECORD_UNTRACEABLE) {
        start_framing_record(html, NULL, record);
        end_framing(html);
    } else if (record->type == RECORD_JVM && run && record->jvm.is_update) {
        start_framing_record(html, run, record);
        end_framing(html);
    } else if (record->type == RECORD_JVM) {
        if (run)
            end_run(html, run);
        start_run(html, record);
    } else if (record->type == RECORD_SUMMARY) {
        put_summary(html, run ? run : start_run(html, record), *record);
    } else {
        put_event(html, run ? run : start_run(html, record), record);
    }
}

static bool close_sink(struct sink *sink)
{
    struct html *html = (struct html *)sink;

    put_batch(html, "rows", &html->rows, 1);
    put_batch(html, "frames", &html->frame_lines, 1);
    fprintf(start_framing(html), "\"cut_samples\":%" PRId64, html->frames.cut_samples);
    end_framing(html);
    put_batch(html, "framing", &html->framing, 1);
    details_end(html->details, html->stream->file, room_for_details(html));
    put_page_end(html->stream->file);
    bool closed = stream_close(html->stream);

    while (html->runs)
        end_run(html, html->runs); /* NOLINT(*.Malloc): uthash moves the head on */
    draft_free(&html->rows);
    draft_free(&html->frame_lines);
    frames_free(&html->frames);
    arena_free(&html->arena);
    free(html);
    return closed;
}

struct sink *html_sink(struct stream *stream)
{
    struct html *html = must_alloc(sizeof(*html));

    *html = (struct html){.sink = {put_record, sink_has_no_buffer, close_sink},
                          .stream = stream,
                          .bytes = ASSET_BYTES,
                          .details = details_new()};
    put_page_start(stream->file);
    return &html->sink;
}
