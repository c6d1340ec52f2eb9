#include "format/text/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "format/text/detail.h"
#include "format/text/outside.h"
#include "format/text/summary.h"
#include "format/text/why.h"
#include "model/place.h"

struct shown_jvm {
    char *id, *name;
    unsigned notes_given;
    bool lacks_symbols;
    int64_t heap_max_bytes;
    struct outside outside;
    UT_hash_handle hh;
};

struct text {
    struct sink sink;
    struct stream *stream;
    struct table table;
    bool is_live;
    struct shown_jvm *jvms;
    char *first_host;
    int64_t min_ns;
};

static struct shown_jvm *jvm_of(struct text *text, const struct record *record)
{
    const char *id = or_else(record->jvm_id, "");
    struct shown_jvm *jvm;

    HASH_FIND_STR(text->jvms, id, jvm);
    if (!jvm) {
        jvm = must_alloc(sizeof(*jvm));
        jvm->id = must_copy(id);
        HASH_ADD_KEYPTR(hh, text->jvms, jvm->id, strlen(jvm->id), jvm);
    }
    return jvm;
}

static void forget_jvm(struct text *text, struct shown_jvm *jvm)
{
    end_outside(&text->table, &jvm->outside);
    HASH_DEL(text->jvms, jvm);
    free(jvm->id);
    free(jvm->name);
    free(jvm);
}

/* "PID 4242 (billing.jar, container 1f3c...)", with the host once there is a second one. */
static const char *name_jvm(struct text *text, const struct record *record, struct owner owner)
{
    struct shown_jvm *jvm = jvm_of(text, record);
    struct arena arena = {0};

    if (!text->first_host)
        text->first_host = must_copy(owner.host);
    bool elsewhere = owner.host && !same_text(owner.host, text->first_host);
    const char *place = or_else(container_in_words(&owner.place, &arena),
                                text->table.has_pids ? owner.place.unit : NULL);

    free(jvm->name);
    jvm->name =
        must_copy(arena_printf(&arena, "PID %s (%s%s%s)%s%s", brief_count(record->pid).text,
                               or_else(owner.name, "?"), place ? ", " : "", or_else(place, ""),
                               elsewhere ? " on " : "", elsewhere ? owner.host : ""));
    arena_free(&arena);
    return jvm->name;
}

static void put_jvm(struct text *text, const struct record *record)
{
    const struct jvm_info *jvm = &record->jvm;
    bool is_known = jvm->is_update && jvm_of(text, record)->name;
    const char *name = name_jvm(text, record, owner_of(jvm));

    if (is_known) {
        screen_wrap(&text->table.screen, BOLD, "Now named: %s.", name);
        return;
    }
    screen_wrap(&text->table.screen, BOLD, "Tracing %s: Java %s, %s, %s%s.%s", name,
                or_else(jvm->java_version, "?"), or_else(jvm->collector, "unknown collector"),
                same_text(jvm->hooks, "usdt") ? "USDT probes" : "symbols",
                same_text(jvm->timing, "estimated") ? " alone" : "",
                text->is_live && isatty(text->stream->fd) ? " Ctrl-C to end." : "");
    if (jvm_is_untested(jvm))
        screen_wrap(
            &text->table.screen, WARNING,
            "This JDK is newer than any tested: `gcbpf doctor -p %s` lists what is unknown.",
            brief_count(record->pid).text);
    text->is_live = false;
    jvm_of(text, record)->lacks_symbols = same_text(jvm->timing, "estimated");
    jvm_of(text, record)->heap_max_bytes = jvm->sizes.heap_max_bytes;
}

/* 116M->9M/512M */
static struct brief heap_change(int64_t before_bytes, int64_t after_bytes,
                                const struct shown_jvm *jvm)
{
    struct brief heap = {"-"};
    bool has_max = jvm->heap_max_bytes > 0;

    if (before_bytes != UNKNOWN && after_bytes != UNKNOWN)
        snprintf(heap.text, sizeof(heap.text), "%.12s->%.12s%s%.12s",
                 brief_bytes(before_bytes).text, brief_bytes(after_bytes).text, has_max ? "/" : "",
                 has_max ? brief_bytes(jvm->heap_max_bytes).text : "");
    return heap;
}

static void put_pause(struct text *text, const struct record *record)
{
    const struct pause *pause = &record->pause;
    struct screen *screen = &text->table.screen;
    struct shown_jvm *jvm = jvm_of(text, record);
    const struct gc *first = pause->gc.count ? pause->gc.items : &unknown_gc;

    start_operation_row(&text->table, record, pause->operation);
    screen_print(screen, pause_style(pause), " %6s", brief_ns(pause->duration_ns).text);
    screen_print(screen, PLAIN, " %6s %6s", brief_ns(pause->ttsp_ns).text,
                 brief_ns(pause->cpu.on_cpu_ns).text);
    screen_print(
        screen, PLAIN, "  %-*s ", HEAP_COLUMNS - 1,
        heap_change(first->heap_before_bytes, pause_last_gc(pause)->heap_after_bytes, jvm).text);
    put_why(screen, pause);
    put_explanation(screen, record, &jvm->notes_given);
    if (pause->duration_ns < text->min_ns && pause_passes(pause, text->min_ns) &&
        !pause_has_note(pause, "slow_release"))
        put_release(screen, pause);
    if (text->table.has_details)
        put_pause_details(screen, pause);
}

/* A cycle's length stays out of the PAUSE column: the application ran meanwhile. */
static void put_cycle(struct text *text, const struct record *record)
{
    const struct collection *cycle = &record->collection;
    struct record at_end = {.pid = record->pid, .time_ns = record->time_ns};
    struct brief heap =
        heap_change(cycle->heap_before_bytes, cycle->heap_after_bytes, jvm_of(text, record));
    bool is_aborted = same_text(cycle->outcome, "aborted"), has_heap = !same_text(heap.text, "-");
    struct arena arena = {0};
    const char *title = arena_printf(
        &arena, "%s %s #%s%s", or_else(cycle->name, "GC"),
        is_aborted ? "cycle" : or_else(cycle->outcome, "cycle"), brief_count(cycle->gc_id).text,
        cycle->cause ? arena_printf(&arena, " (%s)", cycle->cause) : "");

    if (at_end.time_ns != UNKNOWN)
        add_known(&at_end.time_ns, cycle->duration_ns);
    start_row(&text->table, &at_end, DIM);
    if (is_aborted)
        screen_wrap(&text->table.screen, DIM, "%s was aborted after %s", title,
                    brief_ns(cycle->duration_ns).text);
    else
        screen_wrap(&text->table.screen, cycle->outcome ? WARNING : DIM,
                    "%s took %s: %s in %s pause%s, %s CPU outside%s%s", title,
                    brief_ns(cycle->duration_ns).text, brief_ns(cycle->sum_of_pauses_ns).text,
                    brief_count(cycle->pauses).text, cycle->pauses == 1 ? "" : "s",
                    brief_ns(cycle->concurrent_cpu_ns).text, has_heap ? ", " : "",
                    has_heap ? heap.text : "");
    LIST_EACH (phase, cycle->phases)
        if (text->table.has_details || starts_with(phase->name, "Concurrent evacuation"))
            put_phase(&text->table.screen, phase);
    const char *evacuated = evacuation_line(&cycle->evacuation, &arena);

    if (evacuated)
        screen_wrap(indented(&text->table.screen), DIM, "%s", evacuated);
    arena_free(&arena);
}

static void put_lost(struct text *text, const struct record *record)
{
    const struct lost *lost = &record->lost;
    const struct {
        int64_t count;
        const char *what;
    } losses[] = {
        {lost->pauses, "pauses"},
        {lost->threads, "thread records"},
        {lost->timeline_events, "timeline events"},
        {lost->gc_events, "GC events"},
        {lost->evidence, "details of waits or callers"},
        {lost->samples, "stack samples"},
        {lost->output_records, "records that this output was too slow to take"},
        {lost->history_records,
         "shorter records that the history had no room for, though its totals count them"}};
    const char *separator = "LOST: ";

    start_row(&text->table, record, PLAIN);
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        if (losses[i].count > 0) {
            screen_print(&text->table.screen, ALARM, "%s%" PRId64 " %s", separator, losses[i].count,
                         losses[i].what);
            separator = ", ";
        }
    }
    screen_newline(&text->table.screen);
}

static void put_summary_of(struct text *text, const struct record *record)
{
    struct shown_jvm *jvm = jvm_of(text, record);
    char unnamed[48];

    if (!jvm->name && record->owner.name) /* as in lines that grep has picked from a log */
        name_jvm(text, record, record->owner);
    snprintf(unnamed, sizeof(unnamed), "PID %s", brief_count(record->pid).text);
    end_outside(&text->table, &jvm->outside);
    put_summary(&text->table.screen, or_else(jvm->name, unnamed), record, jvm->lacks_symbols);
    if (text->table.has_pids)
        screen_newline(&text->table.screen);
    text->table.has_heading = false;
    forget_jvm(text, jvm);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct text *text = (struct text *)sink;
    struct shown_jvm *jvm = record_frames(record) ? NULL : jvm_of(text, record);

    if (jvm)
        end_holdup_runs(&text->table, &jvm->outside, record->time_ns);
    switch (record->type) {
    case RECORD_HEADER:
        text->table.has_pids |= !record->header.one_jvm;
        text->min_ns = record->header.min_ns;
        if (record->header.history_ns > 0)
            screen_wrap(&text->table.screen, DIM,
                        "A history of %s: what took %s or more, and the longest of the rest. The "
                        "summaries count everything.",
                        brief_ns(record->header.history_ns).text, brief_ns(text->min_ns).text);
        break;
    case RECORD_JVM:
        put_jvm(text, record);
        break;
    case RECORD_UNTRACEABLE:
        screen_wrap(&text->table.screen, WARNING, "Cannot trace %s: %s.",
                    name_jvm(text, record, owner_of(&record->jvm)),
                    or_else(record->jvm.message, "?"));
        forget_jvm(text, jvm_of(text, record));
        break;
    case RECORD_PAUSE:
        put_pause(text, record);
        break;
    case RECORD_COLLECTION:
        if (collection_is_cycle(&record->collection))
            put_cycle(text, record);
        break;
    case RECORD_STALL:
        put_stall(&text->table, &jvm_of(text, record)->outside, record);
        break;
    case RECORD_OPEN_PAUSE:
        put_open_pause(&text->table, &jvm_of(text, record)->outside, record);
        break;
    case RECORD_OPEN_STALL:
        put_open_stall(&text->table, record);
        break;
    case RECORD_HOLDUP:
        put_holdup(&text->table, &jvm_of(text, record)->outside, record);
        break;
    case RECORD_HANDSHAKE:
        put_handshake(&text->table, record);
        break;
    case RECORD_LOST:
        put_lost(text, record);
        break;
    case RECORD_SUMMARY:
        put_summary_of(text, record);
    }
}

static bool flush_sink(struct sink *sink)
{
    return stream_flush(((struct text *)sink)->stream);
}

static bool close_sink(struct sink *sink)
{
    struct text *text = (struct text *)sink;

    while (text->jvms)
        forget_jvm(text, text->jvms); /* NOLINT(*.Malloc): uthash moves the head on */
    bool closed = stream_close(text->stream);

    free(text->first_host);
    free(text);
    return closed;
}

struct sink *text_sink(struct stream *stream, struct text_options options)
{
    struct text *text = must_alloc(sizeof(*text));

    *text = (struct text){.sink = {put_record, flush_sink, close_sink},
                          .stream = stream,
                          .is_live = options.live,
                          .table = {.screen = screen_on(stream),
                                    .has_pids = options.several,
                                    .has_details = options.threads}};
    return &text->sink;
}
