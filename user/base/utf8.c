#include "base/utf8.h"

#include <string.h>

static const uint32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};

static bool is_scalar(uint32_t point)
{
    return point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
}

size_t utf8_decode(const char *bytes, size_t length, uint32_t *point)
{
    uint8_t lead = (uint8_t)bytes[0];
    size_t count = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    uint32_t value = lead & (0x7fU >> count);

    *point = lead < 0x80 ? lead : UTF8_REPLACEMENT;
    if (lead < 0xc0 || lead > 0xf7 || count > length)
        return 1;
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | ((uint8_t)bytes[i] & 0x3fU);
    }
    if (value < smallest_of_length[count] || !is_scalar(value))
        return 1;
    *point = value;
    return count;
}

size_t utf8_encode(uint32_t point, char *bytes)
{
    if (point < 0x80) {
        bytes[0] = (char)point;
        return 1;
    }
    point = is_scalar(point) ? point : UTF8_REPLACEMENT;
    size_t count = point < smallest_of_length[3] ? 2 : point < smallest_of_length[4] ? 3 : 4;

    for (size_t i = count - 1; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(0xff00U >> count | point);
    return count;
}

size_t utf8_valid_prefix(const char *bytes, size_t length)
{
    size_t at = 0;

    while (at < length) {
        uint32_t point = 0;
        size_t count = (uint8_t)bytes[at] < 0x80 ? 1 : utf8_decode(bytes + at, length - at, &point);

        if (count == 1 && point == UTF8_REPLACEMENT)
            break;
        at += count;
    }
    return at;
}

bool utf8_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}
