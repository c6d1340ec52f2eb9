/* Text for a terminal: styles, columns, and lines that wrap. Whatever it prints is made safe. */
#pragma once

#include "base/log.h"
#include "base/units.h"
#include "model/record.h"

#define PAGE_COLUMNS 100

enum style {
    PLAIN,
    DIM,
    BOLD,
    WARNING,
    ALARM
};

struct page {
    FILE *out;
    bool colour;
    int column;
};

void page_print(struct page *page, enum style style, const char *format, ...) PRINTF(3);
/* Cut to `width` and padded to it. */
void page_cell(struct page *page, enum style style, const char *text, int width);
void page_newline(struct page *page);
/* Ends the line. Further lines are indented as far as the text began. */
void page_wrap(struct page *page, enum style style, const char *format, ...) PRINTF(3);

struct brief time_of_day(int64_t unix_ns); /* local, to the millisecond */
struct brief brief_count(int64_t count);   /* "-" when unknown */
const char *cause_label(int cause);
