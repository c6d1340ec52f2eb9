/* A file's lines as UTF-8, whether it is gzipped, in UTF-16, or several such joined. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_LINE_BYTES (16 << 20)

enum line_status {
    LINE_READ,
    LINES_ENDED,
    LINES_CUT_OFF, /* inside a gzip stream */
    LINES_FAILED,
};

struct line {
    char *text; /* without BOM, line ending or surrounding blanks; valid until the next one */
    size_t bytes;
    bool indented;
    const char *error; /* with LINES_FAILED */
};

struct lines *lines_open(int fd); /* takes `fd` */
enum line_status lines_next(struct lines *lines, struct line *line);
int64_t lines_number(const struct lines *lines);
int64_t lines_file_bytes_read(const struct lines *lines);
void lines_close(struct lines *lines);
