#include "format/text/list.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "format/text/screen.h"

#define PID_COLUMNS 7
#define NAME_COLUMNS 34
#define VERSION_COLUMNS 10

struct list {
    struct sink sink;
    struct stream *stream;
    struct page page;
    size_t rows;
};

static void put_row(struct sink *sink, const struct record *record)
{
    struct list *list = (struct list *)sink;
    struct page *page = &list->page;
    const struct jvm_info *jvm = &record->jvm;
    const char *hooks = record->type == RECORD_UNTRACEABLE    ? "none"
                        : same_text(jvm->timing, "estimated") ? "estimated"
                                                              : jvm->hooks;

    if (!list->rows++) {
        page_print(page, BOLD, "%*s %-*s %-*s %-10s %-9s %s", PID_COLUMNS, "PID", NAME_COLUMNS,
                   "NAME", VERSION_COLUMNS, "JAVA", "COLLECTOR", "HOOKS", "WHERE");
        page_newline(page);
    }
    page_print(page, PLAIN, "%*s ", PID_COLUMNS, brief_count(record->pid).text);
    page_cell(page, PLAIN, or_else(jvm->name, "?"), NAME_COLUMNS);
    page_print(page, PLAIN, " ");
    page_cell(page, PLAIN, or_else(jvm->java_version, "?"), VERSION_COLUMNS);
    page_print(page, PLAIN, " %-10s %-9s ", or_else(jvm->collector, "?"), hooks);
    if (jvm->container_id)
        page_print(page, PLAIN, "container %.12s", jvm->container_id);
    else
        page_print(page, PLAIN, "%s", or_else(jvm->unit, "-"));
    page_newline(page);
    if (record->type == RECORD_UNTRACEABLE) {
        page_cell(page, PLAIN, "", PID_COLUMNS + 1);
        page_wrap(page, WARNING, "Cannot be traced: %s.", jvm->message);
    }
}

static bool close_list(struct sink *sink)
{
    struct list *list = (struct list *)sink;

    if (!list->rows)
        page_wrap(&list->page, PLAIN, "No JVM found.");
    bool closed = stream_close(list->stream);

    free(list);
    return closed;
}

struct sink *list_sink(struct stream *stream)
{
    struct list *list = must_alloc(sizeof(*list));

    *list = (struct list){.sink = {put_row, sink_has_no_buffer, close_list},
                          .stream = stream,
                          .page = {.out = stream->file, .colour = stream_wants_colour(stream)}};
    return &list->sink;
}
