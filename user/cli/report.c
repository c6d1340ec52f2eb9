/* gcbpf report FILE... */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "format/folded/folded.h"
#include "format/html/html.h"
#include "format/jfr/jfr.h"
#include "format/json/json.h"
#include "format/perfetto/perfetto.h"
#include "format/text/text.h"
#include "replay/filter.h"
#include "replay/reader.h"

#define RECORDS_PER_LOOK 1024
#define PROGRESS_AFTER_NS SECOND
#define PROGRESS_EVERY_NS (200 * MS)

struct source {
    struct reader *reader;
    const struct record *next;
};

struct report {
    struct source *sources;
    size_t count;
    int64_t file_bytes; /* UNKNOWN with a pipe among them */
    int64_t progress_due_ns;
    bool shows_progress, progress_shown;
};

static int format_by_name(const char *path)
{
    static const struct {
        const char *ending;
        enum report_format format;
    } endings[] = {{".trace.json", FORMAT_PERFETTO},
                   {".perfetto.json", FORMAT_PERFETTO},
                   {".perfetto", FORMAT_PERFETTO},
                   {".pftrace", FORMAT_PERFETTO},
                   {".trace", FORMAT_PERFETTO},
                   {".json", FORMAT_JSON},
                   {".jsonl", FORMAT_JSON},
                   {".ndjson", FORMAT_JSON},
                   {".html", FORMAT_HTML},
                   {".htm", FORMAT_HTML},
                   {".jfr", FORMAT_JFR},
                   {".folded", FORMAT_FOLDED},
                   {".txt", FORMAT_TEXT},
                   {".log", FORMAT_TEXT}};
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strlen(name) - (ends_with(name, ".gz") ? strlen(".gz") : 0);

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t bytes = strlen(endings[i].ending);

        if (length >= bytes && !strncasecmp(name + length - bytes, endings[i].ending, bytes))
            return (int)endings[i].format;
    }
    return strchr(name, '.') ? UNKNOWN : FORMAT_TEXT;
}

static int choose_format(const struct options *options, const char *output)
{
    int format = options->format;

    if (format == UNKNOWN)
        format = options->json ? FORMAT_JSON : format_by_name(output);
    if (format == UNKNOWN)
        complain("the name %s does not say which format; add --format " REPORT_FORMATS, output);
    else if (options->json && format != FORMAT_JSON)
        complain("--json contradicts --format %s", report_format_names[format]);
    else if (format > FORMAT_JSON && format != FORMAT_FOLDED && same_text(output, "-") &&
             isatty(STDOUT_FILENO))
        complain("--format %s is not for a terminal; add -o FILE", report_format_names[format]);
    else
        return format;
    return UNKNOWN;
}

static bool open_source(struct report *report, const char *path, const char *output)
{
    struct stat file, target;
    struct reader *reader = reader_open_path(path, &file);

    if (!reader)
        return false;
    report->sources[report->count++].reader = reader;
    report->file_bytes = S_ISREG(file.st_mode) && report->file_bytes != UNKNOWN
                             ? report->file_bytes + file.st_size
                             : UNKNOWN;
    if (S_ISREG(file.st_mode) && !stat(output, &target) && target.st_dev == file.st_dev &&
        target.st_ino == file.st_ino) {
        complain("%s is the recording itself; give -o another name", output);
        return false;
    }
    return true;
}

static struct source *earliest(const struct report *report)
{
    struct source *first = NULL;

    for (struct source *source = report->sources; source < report->sources + report->count;
         source++)
        if (source->next && (!first || source->next->time_ns < first->next->time_ns))
            first = source;
    return first;
}

static void show_progress(struct report *report, int64_t records)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC), bytes = 0;

    if (!report->shows_progress || now_ns < report->progress_due_ns)
        return;
    for (size_t i = 0; i < report->count; i++)
        bytes += reader_file_bytes_read(report->sources[i].reader);
    /* The cursor goes back to the start, so that a message overwrites the line. */
    fprintf(stderr, "\033[K%s read, %lld records\r",
            report->file_bytes > 0 ? brief_share(bytes, report->file_bytes).text
                                   : brief_bytes(bytes).text,
            (long long)records);
    fflush(stderr);
    report->progress_due_ns = now_ns + PROGRESS_EVERY_NS;
    report->progress_shown = true;
}

static struct sink *sink_for(enum report_format format, struct stream *stream,
                             const struct options *options)
{
    switch (format) {
    case FORMAT_JSON:
        return json_sink(stream);
    case FORMAT_HTML:
        return html_sink(stream);
    case FORMAT_PERFETTO:
        return perfetto_sink(stream);
    case FORMAT_JFR:
        return jfr_sink(stream);
    case FORMAT_FOLDED:
        return folded_sink(stream);
    case FORMAT_TEXT:
        break;
    }
    return text_sink(stream, (struct text_options){.threads = options->threads,
                                                   .several = options->argument_count > 1});
}

static bool merge(struct report *report, const struct options *options, int format,
                  struct stream *stream)
{
    struct sink *sink = sink_for((enum report_format)format, stream, options);
    struct filter *filter = filter_new(
        &(struct filter_options){.min_ns = options->min_ns,
                                 .since_ns = options->since_ns,
                                 .until_ns = options->until_ns,
                                 .pids = options->pids,
                                 .pid_count = options->pid_count,
                                 .merges = options->argument_count > 1,
                                 .adds_summaries = format != FORMAT_JSON && format != FORMAT_FOLDED,
                                 .gives_edges = format == FORMAT_HTML},
        sink);
    int64_t records = 0;

    report->shows_progress = isatty(STDERR_FILENO) && !isatty(stream->fd);
    report->progress_due_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_AFTER_NS;
    for (struct source *source; !stream->error && (source = earliest(report));) {
        filter_put(filter, source->next, (size_t)(source - report->sources));
        source->next = reader_next(source->reader);
        if (++records % RECORDS_PER_LOOK == 0)
            show_progress(report, records);
    }
    if (report->progress_shown)
        fputs("\033[K", stderr);
    bool sound = filter_end(filter);

    return sink->close(sink) && sound;
}

int run_report(const struct options *options)
{
    const char *output = or_else(options->output, "-");
    int format = choose_format(options, output);

    if (format == UNKNOWN)
        return STATUS_USAGE;
    struct report report = {
        .sources = must_alloc((size_t)options->argument_count * sizeof(struct source))};
    bool sound = true;

    for (int i = 0; sound && i < options->argument_count; i++)
        sound = open_source(&report, options->arguments[i], output);
    for (size_t i = 0; sound && i < report.count; i++)
        report.sources[i].next = reader_next(report.sources[i].reader);
    /* No file is made, or replaced, unless there is something to put in it. */
    struct stream *stream = NULL;
    if (earliest(&report))
        stream = format == FORMAT_FOLDED ? stream_create_later(output, options->force)
                                         : stream_create(output, options->force);

    sound = stream && merge(&report, options, format, stream);
    for (size_t i = 0; i < report.count; i++)
        sound &= reader_close(report.sources[i].reader);
    free(report.sources);
    return sound ? STATUS_DONE : STATUS_FAILED;
}
