#include "format/text/list.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "format/text/screen.h"
#include "model/place.h"

#define PID_COLUMNS 7
#define NAME_COLUMNS 34
#define VERSION_COLUMNS 10

struct list {
    struct sink sink;
    struct stream *stream;
    struct screen screen;
    size_t rows;
};

static const char *hooks_of(const struct record *record)
{
    if (record->type == RECORD_UNTRACEABLE)
        return "none";
    return same_text(record->jvm.timing, "estimated") ? "estimated" : record->jvm.hooks;
}

static void put_row(struct sink *sink, const struct record *record)
{
    struct list *list = (struct list *)sink;
    struct screen *screen = &list->screen;
    const struct jvm_info *jvm = &record->jvm;
    struct arena arena = {0};

    if (!list->rows++) {
        screen_print(screen, BOLD, "%*s %-*s %-*s %-10s %-9s %s", PID_COLUMNS, "PID", NAME_COLUMNS,
                     "NAME", VERSION_COLUMNS, "JAVA", "COLLECTOR", "HOOKS", "WHERE");
        screen_newline(screen);
    }
    screen_print(screen, PLAIN, "%*s ", PID_COLUMNS, brief_count(record->pid).text);
    screen_cell(screen, PLAIN, or_else(jvm->name, "?"), NAME_COLUMNS);
    screen_print(screen, PLAIN, " ");
    screen_cell(screen, PLAIN, or_else(jvm->java_version, "?"), VERSION_COLUMNS);
    screen_print(screen, PLAIN, " %-10s %-9s ", or_else(jvm->collector, "?"), hooks_of(record));
    screen_print(screen, PLAIN, "%s",
                 or_else(container_in_words(&jvm->place, &arena), or_else(jvm->place.unit, "-")));
    arena_free(&arena);
    screen_newline(screen);
    if (jvm->paused.phase != UNKNOWN) {
        screen_cell(screen, PLAIN, "", PID_COLUMNS + 1);
        screen_wrap(screen, ALARM, "PAUSED NOW%s%s, %s %s. `gcbpf -p %s` says why.",
                    jvm->paused.age_ns == UNKNOWN ? "" : " for ",
                    jvm->paused.age_ns == UNKNOWN ? "" : brief_ns(jvm->paused.age_ns).text,
                    jvm->paused.phase == PHASE_REACHING ? "waiting to run" : "in",
                    or_else(jvm->paused.operation, "a VM operation"),
                    brief_count(record->pid).text);
    }
    if (jvm->is_stopped) {
        screen_cell(screen, PLAIN, "", PID_COLUMNS + 1);
        screen_wrap(screen, ALARM, "STOPPED NOW, by a signal or a debugger.");
    }
    if (record->type == RECORD_UNTRACEABLE) {
        screen_cell(screen, PLAIN, "", PID_COLUMNS + 1);
        screen_wrap(screen, WARNING, "Cannot be traced: %s.", jvm->message);
    }
}

static bool close_list(struct sink *sink)
{
    struct list *list = (struct list *)sink;

    if (!list->rows)
        screen_wrap(&list->screen, PLAIN, "No JVM found.");
    bool closed = stream_close(list->stream);

    free(list);
    return closed;
}

struct sink *list_sink(struct stream *stream)
{
    struct list *list = must_alloc(sizeof(*list));

    *list = (struct list){.sink = {put_row, sink_has_no_buffer, close_list},
                          .stream = stream,
                          .screen = screen_on(stream)};
    return &list->sink;
}
