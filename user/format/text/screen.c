#include "format/text/screen.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/printable.h"

#define LINE_BYTES 4096

struct screen screen_on(const struct stream *stream)
{
    return (struct screen){.out = stream->file,
                           .colour = stream_wants_colour(stream),
                           .is_terminal = isatty(stream->fd)};
}

static void put_styled(struct screen *screen, enum style style, const char *text, int max_columns)
{
    static const char *const codes[] = {
        [DIM] = "\033[2m", [BOLD] = "\033[1m", [WARNING] = "\033[33m", [ALARM] = "\033[1;31m"};
    bool styled = screen->colour && style != PLAIN;

    if (styled)
        fputs_unlocked(codes[style], screen->out);
    screen->column += put_printable(screen->out, text, max_columns);
    if (styled)
        fputs_unlocked("\033[0m", screen->out);
}

static void pad_to(struct screen *screen, int column)
{
    for (; screen->column < column; screen->column++)
        putc_unlocked(' ', screen->out);
}

void screen_print(struct screen *screen, enum style style, const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    put_styled(screen, style, text, INT_MAX);
}

void screen_cell(struct screen *screen, enum style style, const char *text, int width)
{
    int end = screen->column + width;

    put_styled(screen, style, text, width);
    pad_to(screen, end);
}

void screen_newline(struct screen *screen)
{
    putc_unlocked('\n', screen->out);
    screen->column = 0;
}

/* A word longer than the line, such as a path, stays whole so that it can be copied. */
static char *find_break(char *text, size_t columns)
{
    if (strlen(text) <= columns)
        return NULL;
    char *space = memrchr(text, ' ', columns + 1);

    return space ? space : strchr(text, ' ');
}

void screen_wrap(struct screen *screen, enum style style, const char *format, ...)
{
    char text[LINE_BYTES], *rest = text;
    int indent = screen->column;
    size_t room = (size_t)most(SCREEN_COLUMNS - indent, SCREEN_COLUMNS / 4);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    while (rest) {
        char *space = find_break(rest, room);

        if (space)
            *space = '\0';
        pad_to(screen, indent);
        put_styled(screen, style, rest, INT_MAX);
        screen_newline(screen);
        rest = space ? space + 1 : NULL;
    }
}

struct brief time_of_day(int64_t unix_ns)
{
    struct brief brief = {"-"};
    time_t seconds = unix_ns / SECOND;
    struct tm local;

    if (unix_ns >= 0 && localtime_r(&seconds, &local))
        snprintf(brief.text, sizeof(brief.text), "%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min,
                 local.tm_sec, (int)(unix_ns % SECOND / MS));
    return brief;
}
