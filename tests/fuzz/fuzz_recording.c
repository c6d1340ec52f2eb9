/* A recording, through the reader and the filter into each kind of report. */
#include "format/html/html.h"
#include "format/jfr/jfr.h"
#include "format/json/json.h"
#include "format/perfetto/perfetto.h"
#include "format/text/text.h"
#include "fuzz.h"
#include "replay/filter.h"
#include "replay/reader.h"

static struct sink *detailed_text_sink(struct stream *stream)
{
    return text_sink(stream, (struct text_options){.threads = true});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sink *(*const kinds[])(struct stream *) = {detailed_text_sink, json_sink, html_sink,
                                                      perfetto_sink, jfr_sink};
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
        require(sinks[i]->close(sinks[i]));
    }
    return 0;
}
