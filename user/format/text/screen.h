/* Text for a terminal: styles, columns, and lines that wrap. Whatever it prints is made safe. */
#pragma once

#include "base/log.h"
#include "base/units.h"
#include "format/stream.h"
#include "model/record.h"

#define SCREEN_COLUMNS 100

enum style {
    PLAIN,
    DIM,
    BOLD,
    WARNING,
    ALARM
};

struct screen {
    FILE *out;
    bool colour;
    int column;
    bool is_terminal;
};

struct screen screen_on(const struct stream *stream);
void screen_print(struct screen *screen, enum style style, const char *format, ...) PRINTF(3);
/* Cut to `width` and padded to it. */
void screen_cell(struct screen *screen, enum style style, const char *text, int width);
void screen_newline(struct screen *screen);
/* Ends the line. Further lines are indented as far as the text began. */
void screen_wrap(struct screen *screen, enum style style, const char *format, ...) PRINTF(3);

struct brief time_of_day(int64_t unix_ns); /* local, to the millisecond */
