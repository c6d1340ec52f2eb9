/*
 * The data follows the page in batches. Each has an index, which the page reads at once, and the
 * whole pause records, deflated, which it unpacks only when one of them is clicked.
 */
#include "format/html/html.h"

#include <ctype.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "model/culprit_line.h"
#include "model/loss_words.h"

#define BATCH_BYTES (512 << 10)

#define EMBED(name, file)                                                                          \
    extern const char name[] __attribute__((visibility("hidden")));                                \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"user/format/html/" file "\"\n"            \
            ".byte 0\n.popsection")

EMBED(html_page, "page.html");
EMBED(html_style, "style.css");
EMBED(html_data_js, "data.js");
EMBED(html_charts_js, "charts.js");
EMBED(html_detail_js, "detail.js");
EMBED(html_page_js, "page.js");

struct html {
    struct sink sink;
    struct stream *stream;
    FILE *details;
    char *detail_text;
    size_t detail_bytes;
    struct arena arena;
    bool in_batch;
};

static void put_base64(FILE *out, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, held = 0;

    for (size_t i = 0; i < count; i++) {
        bits = bits << 8 | bytes[i];
        for (held += 8; held >= 6; held -= 6)
            putc_unlocked(digits[bits >> (held - 6) & 63], out);
    }
    if (held)
        putc_unlocked(digits[bits << (6 - held) & 63], out);
}

static void end_batch(struct html *html)
{
    FILE *out = html->stream->file;

    if (!html->in_batch)
        return;
    fflush(html->details);
    uLongf bytes = compressBound(html->detail_bytes);
    uint8_t *packed = must_alloc(bytes);

    compress(packed, &bytes, (const uint8_t *)html->detail_text, html->detail_bytes);
    fputs("]</script>\n<script type=\"text/plain\" class=\"details\">", out);
    put_base64(out, packed, bytes);
    fputs("</script>\n", out);
    free(packed);
    rewind(html->details);
    html->in_batch = false;
}

/* [jvm_id, pid, time in microseconds, duration, cause, operation, heap before, heap after] */
static void put_index_row(FILE *out, const struct record *record)
{
    const struct pause *pause = &record->pause;
    const struct gc *gc = pause->gc.items;

    fputc('[', out);
    json_text(out, record->jvm_id);
    fputc(',', out);
    json_number(out, record->pid);
    fprintf(out, ",%lld,%lld,\"%s\",", (long long)(most(record->time_ns, 0) / US),
            (long long)pause->duration_ns, cause_names[pause_cause(pause)]);
    json_text(out, pause->operation);
    fputc(',', out);
    json_number(out, pause->gc.count ? gc[0].heap_before_bytes : UNKNOWN);
    fputc(',', out);
    json_number(out, pause->gc.count ? gc[pause->gc.count - 1].heap_after_bytes : UNKNOWN);
    fputc(']', out);
}

static FILE *start_index_item(struct html *html)
{
    fputs(html->in_batch ? ",\n" : "<script type=\"application/json\" class=\"index\">[",
          html->stream->file);
    html->in_batch = true;
    return html->stream->file;
}

static void put_pause(struct html *html, const struct record *record)
{
    struct record brief = *record;

    brief.pause.profile.count = 0;
    brief.owner = (struct owner){0};
    put_index_row(start_index_item(html), record);
    arena_reset(&html->arena);
    fputc('[', html->details);
    json_record(html->details, &brief);
    fputc(',', html->details);
    json_text(html->details, culprit_line(&record->pause, record->pid, &html->arena));
    fputs("]\n", html->details);
    if (ftell(html->details) >= BATCH_BYTES)
        end_batch(html);
}

static void put_loss(struct html *html, const struct record *record, int64_t ns, const char *what,
                     const char *why, int cause)
{
    FILE *out = start_index_item(html);

    fputs("{\"type\":\"loss\",\"jvm_id\":", out);
    json_text(out, record->jvm_id);
    fprintf(out, ",\"ns\":%lld,\"what\":", (long long)most(ns, 0));
    json_text(out, what);
    fputs(",\"why\":", out);
    json_text(out, why);
    LIST_EACH (advice, record->summary.advice) {
        if (advice->cause == cause && cause != UNKNOWN) {
            fputs(",\"advice\":", out);
            json_text(out, advice->text);
        }
    }
    fputc('}', out);
}

/* The time lost to all but finished pauses, in the words that the table has for it. */
static void put_other_losses(struct html *html, const struct record *record)
{
    const struct summary *summary = &record->summary;
    struct arena *arena = &html->arena;
    const char *stalls = "";

    arena_reset(arena);
    LIST_EACH (open, summary->open_pauses) {
        const char *culprit = culprit_line(&open->so_far, record->pid, arena);

        put_loss(html, record, open->traced_ns, open_pause_in_words(open),
                 arena_printf(arena, "%s, %s old, %s%s%s", or_else(open->so_far.operation, "?"),
                              age_in_words(open, arena), why_so_far(open, arena),
                              culprit ? ": " : "", or_else(culprit, "")),
                 open->so_far.verdict.cause);
    }
    LIST_EACH (total, summary->by_holdup) {
        int kind = name_index(holdup_kind_names, total->name);

        put_loss(html, record, total->total_ns, holdups_in_words(total, arena),
                 holdup_line(kind, &total->blame, arena), name_index(cause_names, total->name));
    }
    LIST_EACH (total, summary->by_stall)
        stalls = arena_printf(arena, "%s%s%s", stalls, *stalls ? ". " : "",
                              stalls_in_words(total, arena));
    if (summary->by_stall.count)
        put_loss(html, record, summary->stalled_ns, "stalls, outside pauses", stalls, UNKNOWN);
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct html *html = (struct html *)sink;
    struct record brief = *record;

    switch (record->type) {
    case RECORD_PAUSE:
        put_pause(html, record);
        break;
    case RECORD_SUMMARY:
        brief.summary.by_thread.count = 0;
        json_record(start_index_item(html), &brief);
        put_other_losses(html, record);
        break;
    case RECORD_HEADER:
    case RECORD_JVM:
    case RECORD_UNTRACEABLE:
    case RECORD_LOST:
        json_record(start_index_item(html), record);
        break;
    case RECORD_COLLECTION: /* the summaries have the totals of these */
    case RECORD_STALL:
    case RECORD_OPEN_PAUSE:
    case RECORD_OPEN_STALL:
    case RECORD_HOLDUP:
    case RECORD_HANDSHAKE:
        break;
    }
}

static void put_causes(FILE *out)
{
    fputs("const CAUSES = {\n", out);
    for (int cause = 0; cause < CAUSES; cause++) {
        const struct cause_traits *traits = cause_traits(cause);

        fprintf(out, "  %s: [\"%c%s\", \"%s\", \"%s\", %s],\n", cause_names[cause],
                toupper(*traits->label), traits->label + 1, traits->colour, traits->shape,
                cause_is_healthy(cause) ? "true" : "false");
    }
    fputs("};\n", out);
}

static bool close_sink(struct sink *sink)
{
    struct html *html = (struct html *)sink;

    end_batch(html);
    fputs("<script>\n\"use strict\";\n", html->stream->file);
    put_causes(html->stream->file);
    fprintf(html->stream->file, "%s%s%s%s</script>\n</body>\n</html>\n", html_data_js,
            html_charts_js, html_detail_js, html_page_js);
    bool closed = stream_close(html->stream);

    fclose(html->details);
    free(html->detail_text);
    arena_free(&html->arena);
    free(html);
    return closed;
}

struct sink *html_sink(struct stream *stream)
{
    struct html *html = must_alloc(sizeof(*html));

    *html = (struct html){.sink = {put_record, sink_has_no_buffer, close_sink}, .stream = stream};
    html->details = open_memstream(&html->detail_text, &html->detail_bytes);
    if (!html->details)
        abort();
    fprintf(stream->file,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta "
            "charset=\"utf-8\">\n<style>\n%s</style>\n%s",
            html_style, html_page);
    return &html->sink;
}
