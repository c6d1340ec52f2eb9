#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/arena.h"

#define BRIEF(brief, ...) snprintf((brief).text, sizeof((brief).text), __VA_ARGS__)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define LAST_UNIX_SECOND (INT64_MAX / SECOND - 1)

struct brief brief_ns(int64_t ns)
{
    struct brief brief = {"-"};

    if (ns < 0)
        return brief;
    if (ns == 0)
        BRIEF(brief, "0");
    else if (ns < US)
        BRIEF(brief, "%" PRId64 "ns", ns);
    else if (ns < MS - US / 2)
        BRIEF(brief, "%.0fus", (double)ns / US);
    else if (ns < SECOND - MS / 2)
        BRIEF(brief, "%.*fms", ns < 100 * MS - 50 * US, (double)ns / MS);
    else if (ns < 10 * MINUTE)
        BRIEF(brief, "%.*fs", ns < 10 * SECOND ? 2 : 1, (double)ns / SECOND);
    else if (ns < HOUR)
        BRIEF(brief, "%" PRId64 "m%02" PRId64 "s", ns / MINUTE, ns % MINUTE / SECOND);
    else
        BRIEF(brief, "%" PRId64 "h%02" PRId64 "m", ns / HOUR, ns % HOUR / MINUTE);
    return brief;
}

struct brief brief_bytes(int64_t bytes)
{
    struct brief brief = {"?"};

    /* Rounded down, as the GC log does. */
    if (bytes >= INT64_C(10000) << 20)
        BRIEF(brief, "%" PRId64 "G", bytes >> 30);
    else if (bytes >= 0)
        BRIEF(brief, "%" PRId64 "M", bytes >> 20);
    return brief;
}

struct brief brief_fine_bytes(int64_t bytes)
{
    struct brief brief = brief_bytes(bytes);

    if (bytes >= 0 && bytes < 10 << 10)
        BRIEF(brief, "%" PRId64 "B", bytes);
    else if (bytes >= 0 && bytes < 10 << 20)
        BRIEF(brief, "%" PRId64 "K", bytes >> 10);
    return brief;
}

struct brief brief_count(int64_t count)
{
    struct brief brief = {"-"};

    if (count >= 0)
        snprintf(brief.text, sizeof(brief.text), "%" PRId64, count);
    return brief;
}

struct brief brief_share(int64_t part, int64_t whole)
{
    struct brief brief = {"-"};

    if (part >= 0 && whole > 0) {
        double percent = 100.0 * (double)part / (double)whole;

        int decimals = percent >= 0.1 ? 1 : 3;
        BRIEF(brief, "%.*f%%", percent >= 9.95 || !part ? 0 : decimals, percent);
    }
    return brief;
}

struct brief rfc3339(int64_t unix_ns)
{
    struct brief brief;
    time_t seconds = unix_ns / SECOND;
    int64_t fraction = unix_ns % SECOND;
    struct tm utc;
    size_t length =
        strftime(brief.text, sizeof(brief.text), "%FT%T.000000000Z", gmtime_r(&seconds, &utc));

    for (size_t at = length - 2; fraction > 0; fraction /= 10)
        brief.text[at--] = (char)('0' + fraction % 10);
    return brief;
}

/* Reads ".digits", if there, as billionths. NULL for a point with no digit. */
static const char *parse_fraction(const char *text, int64_t *billionths)
{
    *billionths = 0;
    if (*text != '.')
        return text;
    if (!isdigit((unsigned char)*++text))
        return NULL;
    for (int64_t place = SECOND / 10; isdigit((unsigned char)*text); place /= 10)
        *billionths += (*text++ - '0') * place;
    return text;
}

bool parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},     {"us", US},    {"µs", US},  {"ms", MS},
                 {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", 24 * HOUR}};
    int64_t whole = 0, fraction;

    if (!isdigit((unsigned char)*text) && *text != '.')
        return false;
    for (; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *text - '0', &whole))
            return false;
    text = parse_fraction(text, &fraction);
    for (size_t i = 0; text && i < COUNT_OF(units); i++)
        if (!strcmp(text, units[i].name))
            return !__builtin_mul_overflow(whole, units[i].ns, ns) &&
                   !__builtin_add_overflow(*ns, scaled(units[i].ns, fraction, SECOND), ns);
    return false;
}

bool parse_rfc3339(const char *text, int64_t *unix_ns)
{
    struct tm fields = {0}, zone = {0};
    int64_t fraction = 0;

    text = strptime(text, "%Y-%m-%d", &fields);
    text = text && *text && strchr("Tt ", *text) ? strptime(text + 1, "%H:%M:%S", &fields) : NULL;
    text = text ? parse_fraction(text, &fraction) : NULL;
    text = text ? strptime(text, "%z", &zone) : NULL;
    if (!text || *text)
        return false;
    int64_t seconds = timegm(&fields) - zone.tm_gmtoff;

    if (seconds < 0 || seconds > LAST_UNIX_SECOND)
        return false;
    *unix_ns = seconds * SECOND + fraction;
    return true;
}
