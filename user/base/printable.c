#include "base/printable.h"

#include <limits.h>
#include <string.h>

#include "base/utf8.h"

#define ELLIPSIS ".."

static int printable_form(const char *text, size_t *consumed, char form[static 12])
{
    uint32_t point;

    *consumed = utf8_decode(text, strnlen(text, 4), &point);
    if (utf8_is_control(point))
        return sprintf(form, point < 0x100 ? "\\x%02x" : "\\u%04x", point);
    form[utf8_encode(point, form)] = '\0';
    return 1;
}

static int put_escaped(FILE *out, const char *text, int max_columns)
{
    char form[12];
    size_t consumed;
    int needed = 0, columns = 0;

    for (const char *at = text; max_columns < INT_MAX && *at; at += consumed)
        needed += printable_form(at, &consumed, form);
    /* Names mostly differ at their end, so it is the middle that goes. */
    int tail = max_columns / 3;
    int head = needed > max_columns ? max_columns - tail - (int)strlen(ELLIPSIS) : INT_MAX;
    bool cut = false;

    for (; *text; text += consumed) {
        int width = printable_form(text, &consumed, form);

        if (!cut && columns + width > head) {
            columns += fprintf(out, ELLIPSIS);
            cut = true;
        }
        if (!cut || needed <= tail) {
            fputs_unlocked(form, out);
            columns += width;
        }
        needed -= width;
    }
    return columns;
}

int put_printable(FILE *out, const char *text, int max_columns)
{
    int plain = 0;

    /* Nearly all text is ASCII that fits. */
    while (plain < max_columns && text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    if (text[plain])
        return put_escaped(out, text, max_columns);
    fwrite_unlocked(text, 1, (size_t)plain, out);
    return plain;
}
