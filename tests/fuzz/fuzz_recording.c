/* A recording, through the reader and the filter into a diff and each report format. */
#include "diff/judge.h"
#include "diff/match.h"
#include "format/folded/folded.h"
#include "format/html/html.h"
#include "format/jfr/jfr.h"
#include "format/json/diff.h"
#include "format/json/json.h"
#include "format/perfetto/perfetto.h"
#include "format/text/diff.h"
#include "format/text/text.h"
#include "fuzz.h"
#include "replay/filter.h"
#include "replay/reader.h"

static struct sink *detailed_text_sink(struct stream *stream)
{
    return text_sink(stream, (struct text_options){.threads = true});
}

/* Diffs the recording against a copy that lacks every third record. */
static void compare(const uint8_t *data, size_t size)
{
    struct reader *reader = reader_open(as_file(data, size, 0), "input");
    struct census censuses[SIDES] = {0};
    struct filter *filters[SIDES];
    struct stream *out = stream_create("/dev/null", true);
    struct arena arena = {0};
    size_t count = size;

    for (int side = 0; side < SIDES; side++)
        filters[side] =
            filter_new(&(struct filter_options){.until_ns = INT64_MAX, .adds_summaries = true},
                       census_sink(&censuses[side]));
    for (const struct record *record; (record = reader_next(reader));) {
        filter_put(filters[BEFORE], record, 0);
        if (++count % 3)
            filter_put(filters[AFTER], record, 0);
    }
    reader_close(reader);
    filter_end(filters[BEFORE]);
    filter_end(filters[AFTER]);
    comparisons list = match_programs(censuses);

    LIST_EACH (comparison, list)
        judge_comparison(comparison, &arena);
    put_comparisons(out, &list);
    json_comparisons(out->file, &list);
    require(stream_close(out));
    comparisons_free(&list);
    census_free(&censuses[BEFORE]);
    census_free(&censuses[AFTER]);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sink *(*const kinds[])(struct stream *) = {detailed_text_sink, json_sink, html_sink,
                                                      perfetto_sink,      jfr_sink,  folded_sink};
    struct filter_options options = {.min_ns = size % 2 ? 1000000 : 0,
                                     .until_ns = INT64_MAX,
                                     .merges = true,
                                     .adds_summaries = true};
    struct reader *reader = reader_open(as_file(data, size, 0), "input");
    struct sink *sinks[COUNT_OF(kinds)];
    struct filter *filters[COUNT_OF(kinds)];
    size_t source = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        sinks[i] = kinds[i](stream_create("/dev/null", true));
        filters[i] = filter_new(&options, sinks[i]);
    }
    for (const struct record *record; (record = reader_next(reader)); source = !source)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            filter_put(filters[i], record, source);
    reader_close(reader);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        filter_end(filters[i]);
        /* Only that one fails for what a recording lacks. */
        require(sinks[i]->close(sinks[i]) || kinds[i] == folded_sink);
    }
    compare(data, size);
    return 0;
}
