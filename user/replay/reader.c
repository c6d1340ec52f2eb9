#include "replay/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/utf8.h"
#include "replay/lines.h"
#include "replay/parse.h"

#define QUOTED_BYTES 160
#define MAX_COMPLAINTS 10
#define HEADER_START "{\"type\":\"header\""

struct reader {
    const char *name;
    struct lines *lines;
    struct arena arena;
    struct record record;
    GROWING(char) gathered; /* a record that jq has spread over lines */
    int64_t line, records, damaged, foreign;
    int64_t cut_line; /* harmless if a recording ends with it, so judged by what follows */
    bool ended, failed;
};

struct reader *reader_open(int fd, const char *name)
{
    struct reader *reader = must_alloc(sizeof(*reader));

    reader->name = name;
    reader->lines = lines_open(fd);
    return reader;
}

struct reader *reader_open_path(const char *path, struct stat *file)
{
    bool standard = same_text(path, "-");
    int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && !fstat(fd, file) && !S_ISDIR(file->st_mode))
        return reader_open(fd, standard ? "standard input" : path);
    complain("cannot read %s: %s", path, strerror(fd < 0 ? errno : EISDIR));
    if (fd >= 0)
        close(fd);
    return NULL;
}

static void stop(struct reader *reader, const char *why)
{
    complain("%s:%" PRId64 ": %s", reader->name, reader->line, why);
    reader->ended = reader->failed = true;
}

static void skip_damaged(struct reader *reader, int64_t line, const char *why)
{
    reader->failed = true;
    if (++reader->damaged <= MAX_COMPLAINTS)
        complain("%s:%" PRId64 ": skipped a damaged line: %s", reader->name, line, why);
}

static void judge_cut(struct reader *reader, bool recording_ends)
{
    if (reader->cut_line && recording_ends)
        complain("%s:%" PRId64 ": the recording is cut off here; all before it is kept",
                 reader->name, reader->cut_line);
    else if (reader->cut_line)
        skip_damaged(reader, reader->cut_line, "it is cut off");
    reader->cut_line = 0;
}

static const char *what_it_is(const struct line *line)
{
    static const char *const signs[][2] = {{"FLR", "a JFR file"},
                                           {"PK\3\4", "a zip archive; unpack it"},
                                           {"\x28\xb5\x2f\xfd", "packed with zstd; unpack it"},
                                           {"\xfd\x37zXZ", "packed with xz; unpack it"},
                                           {"BZh", "packed with bzip2; unpack it"},
                                           {"<", "HTML or XML"},
                                           {"Tracing PID", "gcbpf's table"},
                                           {"[{", "a JSON array; unpack it with jq -c '.[]'"}};

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (starts_with(line->text, signs[i][0]))
            return signs[i][1];
    if (same_text(line->text, "["))
        return signs[COUNT_OF(signs) - 1][1];
    if (strstr(line->text, "[gc") || strstr(line->text, "[safepoint") || strstr(line->text, "[GC "))
        return "a JVM's log";
    return memchr(line->text, '\0', line->bytes) ? "binary, or in neither UTF-8 nor UTF-16" : NULL;
}

static void refuse_file(struct reader *reader, const struct line *line, const char *why)
{
    const char *kind = what_it_is(line);

    /* As when curl has passed on a server's refusal. */
    if (!kind && *line->text != '{')
        why = arena_printf(&reader->arena, "%s: \"%.*s\"", why, QUOTED_BYTES, line->text);
    stop(reader, arena_printf(&reader->arena, "not a recording from `gcbpf -o FILE`: %s%s",
                              kind ? "it is " : "", or_else(kind, why)));
}

static enum line_status join_lines(struct reader *reader, struct line *line)
{
    reader->gathered.count = 0;
    for (bool last = false; !last;) {
        last = !line->indented && same_text(line->text, "}");
        for (size_t i = 0; i < line->bytes; i++)
            *APPEND(reader->gathered) = line->text[i];
        if (reader->gathered.count > MAX_LINE_BYTES) {
            line->error = "the record is longer than the limit of 16 MiB";
            return LINES_FAILED;
        }
        last = last || lines_next(reader->lines, line) != LINE_READ;
    }
    *APPEND(reader->gathered) = '\0';
    *line = (struct line){.text = reader->gathered.items, .bytes = reader->gathered.count - 1};
    return LINE_READ;
}

static void finish(struct reader *reader, enum line_status status, const struct line *line)
{
    if (status == LINES_CUT_OFF && !reader->cut_line)
        reader->cut_line = reader->line;
    bool was_cut = reader->cut_line;

    judge_cut(reader, true);
    if (status == LINES_FAILED)
        stop(reader, line->error);
    else if (!reader->records && !reader->failed && !was_cut)
        stop(reader, reader->foreign ? "it holds JSON, but no record of gcbpf's" : "it is empty");
    reader->ended = true;
}

/* As `tail -c` leaves one. */
static bool may_be_tail_of_record(const char *text)
{
    return strstr(text, "_ns\"") && !(starts_with(text, "[{") && strstr(text, "\"type\""));
}

static bool take_line(struct reader *reader, struct line line)
{
    struct failure failure;
    enum parse_status status =
        parse_record(line.text, line.bytes, &reader->record, &reader->arena, &failure);
    /* `cat` joins the next recording to a line that was cut off. */
    char *joint = status == PARSE_FAILED && *line.text == '{'
                      ? memmem(line.text + 1, line.bytes - 1, HEADER_START, strlen(HEADER_START))
                      : NULL;

    if (joint) {
        judge_cut(reader, false);
        reader->cut_line = reader->line;
        status = parse_record(joint, line.bytes - (size_t)(joint - line.text), &reader->record,
                              &reader->arena, &failure);
    }
    judge_cut(reader, status == PARSED && reader->record.type == RECORD_HEADER);
    if (status == PARSE_CUT_OFF)
        reader->cut_line = reader->line;
    else if (status == PARSE_NEWER)
        stop(reader, failure.message);
    else if (status == PARSE_FAILED && !reader->records && !may_be_tail_of_record(line.text))
        refuse_file(reader, &line, failure.message);
    else if (status == PARSE_FAILED)
        skip_damaged(reader, reader->line, failure.message);
    reader->foreign += status == PARSED_FOREIGN;
    reader->records += status == PARSED;
    return status == PARSED;
}

const struct record *reader_next(struct reader *reader)
{
    while (!reader->ended) {
        struct line line;
        enum line_status status = lines_next(reader->lines, &line);

        reader->line = lines_number(reader->lines);
        arena_reset(&reader->arena);
        if (status == LINE_READ && same_text(line.text, "{"))
            status = join_lines(reader, &line);
        if (status != LINE_READ)
            finish(reader, status, &line);
        else if (line.bytes && take_line(reader, line))
            return &reader->record;
    }
    return NULL;
}

int64_t reader_file_bytes_read(const struct reader *reader)
{
    return lines_file_bytes_read(reader->lines);
}

bool reader_close(struct reader *reader)
{
    bool sound = !reader->failed;

    if (reader->damaged > MAX_COMPLAINTS)
        complain("%s: skipped %" PRId64 " damaged lines in all", reader->name, reader->damaged);
    lines_close(reader->lines);
    arena_free(&reader->arena);
    free(reader->gathered.items);
    free(reader);
    return sound;
}
