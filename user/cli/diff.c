/* gcbpf diff BEFORE AFTER */
#include <unistd.h>

#include "cli/commands.h"
#include "diff/judge.h"
#include "diff/match.h"
#include "format/json/diff.h"
#include "format/text/diff.h"
#include "replay/filter.h"
#include "replay/reader.h"

/* False if something was wrong with it, though there may be programs to compare. */
static bool take_census(const char *path, struct census *census)
{
    struct stat file;
    struct reader *reader = reader_open_path(path, &file);

    if (!reader)
        return false;
    struct filter *filter =
        filter_new(&(struct filter_options){.until_ns = INT64_MAX, .adds_summaries = true},
                   census_sink(census));

    for (const struct record *record; (record = reader_next(reader));)
        filter_put(filter, record, 0);
    bool sound = filter_end(filter);

    sound &= reader_close(reader);
    if (sound && !census->programs.count)
        complain("%s has no traced JVM to compare", path);
    return sound;
}

static bool compare(struct census censuses[SIDES], bool as_json)
{
    comparisons list = match_programs(censuses);
    struct stream *out = stream_standard(STDOUT_FILENO);
    struct arena arena = {0};

    LIST_EACH (comparison, list)
        judge_comparison(comparison, &arena);
    if (as_json)
        json_comparisons(out->file, &list);
    else
        put_comparisons(out, &list);
    bool written = stream_close(out), has_match = is_matched(&list.items[0]);

    if (!has_match)
        complain("no JVM has the same name in both recordings. To compare two anyway, pick each "
                 "with `gcbpf report FILE --pid PID -o ONE.jsonl`");
    comparisons_free(&list);
    arena_free(&arena);
    return written && has_match;
}

int run_diff(const struct options *options)
{
    struct census censuses[SIDES] = {0};
    bool sound = true;

    for (int side = 0; side < SIDES; side++)
        sound &= take_census(options->arguments[side], &censuses[side]);
    sound &= censuses[BEFORE].programs.count && censuses[AFTER].programs.count &&
             compare(censuses, options->json);
    for (int side = 0; side < SIDES; side++)
        census_free(&censuses[side]);
    return sound ? STATUS_DONE : STATUS_FAILED;
}
