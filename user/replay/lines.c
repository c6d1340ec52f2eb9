#include "replay/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/utf8.h"

#define CHUNK_BYTES 32768UL
#define GZIP_ONLY (MAX_WBITS + 16)
#define UTF8_BOM "\xef\xbb\xbf"

enum encoding {
    UNDECIDED,
    UTF8,
    UTF16_LE,
    UTF16_BE
};

struct lines {
    int fd;
    int64_t number, file_bytes;
    enum line_status status; /* of the bytes beneath; lines may still be waiting */
    const char *error;

    /* zlib's gzread would drop plain text after a gzip stream without a word. */
    z_stream zlib;
    bool inflating, plain;
    uint8_t raw[CHUNK_BYTES];

    enum encoding encoding;
    uint8_t undecoded[CHUNK_BYTES];
    size_t undecoded_bytes;

    char *text;
    size_t start, searched, end, capacity;
};

struct lines *lines_open(int fd)
{
    struct lines *lines = must_alloc(sizeof(*lines));

    lines->fd = fd;
    lines->zlib.next_in = lines->raw;
    if (inflateInit2(&lines->zlib, GZIP_ONLY) != Z_OK)
        abort();
    return lines;
}

static void give_up(struct lines *lines, const char *error)
{
    lines->status = LINES_FAILED;
    lines->error = error;
}

/* Returns false at the end of the file. */
static bool read_more(struct lines *lines)
{
    z_stream *zlib = &lines->zlib;
    ssize_t count;

    zlib->next_in = memmove(lines->raw, zlib->next_in, zlib->avail_in);
    do
        count = read(lines->fd, lines->raw + zlib->avail_in, CHUNK_BYTES - zlib->avail_in);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        give_up(lines, strerror(errno));
    if (count <= 0)
        return false;
    zlib->avail_in += (unsigned)count;
    lines->file_bytes += count;
    return true;
}

static size_t inflate_some(struct lines *lines, uint8_t *into, size_t room)
{
    z_stream *zlib = &lines->zlib;

    zlib->next_out = into;
    zlib->avail_out = (unsigned)room;
    int result = inflate(zlib, Z_NO_FLUSH);

    if (result == Z_STREAM_END) {
        inflateReset(zlib);
        lines->inflating = false;
    } else if (result == Z_BUF_ERROR) {
        if (!read_more(lines) && lines->status == LINE_READ)
            lines->status = LINES_CUT_OFF;
    } else if (result != Z_OK) {
        give_up(lines, "its gzip data is damaged from here on");
    }
    return room - zlib->avail_out;
}

static size_t unpack(struct lines *lines, uint8_t *into, size_t room)
{
    z_stream *zlib = &lines->zlib;

    if (!lines->inflating && !lines->plain) {
        while (zlib->avail_in < 2 && read_more(lines))
            ;
        lines->inflating = zlib->avail_in >= 2 && !memcmp(zlib->next_in, "\x1f\x8b", 2);
        lines->plain = !lines->inflating;
    }
    if (lines->inflating)
        return inflate_some(lines, into, room);
    if (!zlib->avail_in && !read_more(lines) && lines->status == LINE_READ)
        lines->status = LINES_ENDED;
    size_t bytes = zlib->avail_in < room ? zlib->avail_in : room;

    memcpy(into, zlib->next_in, bytes);
    zlib->next_in += bytes;
    zlib->avail_in -= (unsigned)bytes;
    return bytes;
}

/* By the BOM, or by the zero half of the first character. */
static enum encoding encoding_of(const uint8_t *bytes)
{
    if (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "{\0", 2))
        return UTF16_LE;
    return !memcmp(bytes, "\xfe\xff", 2) || !memcmp(bytes, "\0{", 2) ? UTF16_BE : UTF8;
}

static uint32_t unit_at(const struct lines *lines, size_t at)
{
    bool big = lines->encoding == UTF16_BE;

    return (uint32_t)lines->undecoded[at + !big] << 8 | lines->undecoded[at + big];
}

/* Not iconv, whose UTF-16 is a plug-in that a static binary cannot load. Returns the bytes used. */
static size_t decode_utf16(struct lines *lines)
{
    size_t at = 0;

    for (; at + 2 <= lines->undecoded_bytes; at += 2) {
        uint32_t point = unit_at(lines, at);
        bool leads = (point & 0xfc00) == 0xd800;

        if (leads && at + 4 > lines->undecoded_bytes)
            break;
        if (leads && (unit_at(lines, at + 2) & 0xfc00) == 0xdc00)
            point = 0x10000 + ((point & 0x3ff) << 10 | (unit_at(lines, at += 2) & 0x3ff));
        else if ((point & 0xf800) == 0xd800)
            point = UTF8_REPLACEMENT;
        lines->end += utf8_encode(point, lines->text + lines->end);
    }
    return at;
}

static void make_room(struct lines *lines)
{
    if (lines->start) {
        memmove(lines->text, lines->text + lines->start, lines->end - lines->start);
        lines->searched -= lines->start;
        lines->end -= lines->start;
        lines->start = 0;
    }
    if (lines->capacity - lines->end > 2 * CHUNK_BYTES)
        return;
    lines->capacity = lines->end + lines->end / 2 + 3 * CHUNK_BYTES;
    lines->text = realloc(lines->text, lines->capacity);
    if (!lines->text)
        abort();
}

static void fill(struct lines *lines)
{
    make_room(lines);
    if (lines->encoding == UTF8) {
        lines->end += unpack(lines, (uint8_t *)lines->text + lines->end, CHUNK_BYTES);
        return;
    }
    lines->undecoded_bytes += unpack(lines, lines->undecoded + lines->undecoded_bytes,
                                     CHUNK_BYTES - lines->undecoded_bytes);
    if (lines->encoding == UNDECIDED && lines->undecoded_bytes < 2 && lines->status == LINE_READ)
        return;
    if (lines->encoding == UNDECIDED)
        lines->encoding = encoding_of(lines->undecoded);
    if (lines->encoding == UTF8) {
        memcpy(lines->text, lines->undecoded, lines->end = lines->undecoded_bytes);
        return;
    }
    size_t used = decode_utf16(lines);

    memmove(lines->undecoded, lines->undecoded + used, lines->undecoded_bytes -= used);
}

/* A crash can leave zeros at the end of a file, and DOS a Ctrl-Z. */
static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\0' || byte == '\x1a';
}

static struct line trimmed(char *text, char *end)
{
    while (end - text >= 3 && !memcmp(text, UTF8_BOM, 3))
        text += 3;
    const char *first = text;

    while (end > text && is_blank(end[-1]))
        end--;
    while (text < end && (*text == ' ' || *text == '\t'))
        text++;
    *end = '\0';
    return (struct line){text, (size_t)(end - text), text > first, NULL};
}

enum line_status lines_next(struct lines *lines, struct line *line)
{
    char *end = NULL;

    lines->number++;
    while (lines->searched == lines->end ||
           !(end = memchr(lines->text + lines->searched, '\n', lines->end - lines->searched))) {
        lines->searched = lines->end;
        if (lines->end - lines->start > MAX_LINE_BYTES)
            give_up(lines, "the line is longer than the limit of 16 MiB");
        if (lines->status != LINE_READ)
            break;
        fill(lines);
    }
    if (!end && (lines->start == lines->end || lines->status == LINES_FAILED)) {
        line->error = lines->error;
        return lines->status;
    }
    *line = trimmed(lines->text + lines->start, end ? end : lines->text + lines->end);
    lines->start = lines->searched = end ? (size_t)(end + 1 - lines->text) : lines->end;
    return LINE_READ;
}

int64_t lines_number(const struct lines *lines)
{
    return lines->number;
}

int64_t lines_file_bytes_read(const struct lines *lines)
{
    return lines->file_bytes;
}

void lines_close(struct lines *lines)
{
    inflateEnd(&lines->zlib);
    close(lines->fd);
    free(lines->text);
    free(lines);
}
