#include "jvm/activities.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/utf8.h"

static const struct rule {
    const char *scope, *member;
    struct clue clue;
    char initial; /* rules out most rows at little cost */
} rules[] = {
#define RULE(activity, strength, scope, member)                                                    \
    {scope, member, {ACTIVITY_##activity, strength}, (scope)[0]},
#include "jvm/activities.def"
};

struct identifier {
    const char *text;
    size_t length;
};

/* A mangled name gives each identifier's length before it, and letters for all else. */
static struct identifier next_identifier(const char **at)
{
    char *text;

    *at += strspn(*at, "ZNKVLI");
    size_t length = isdigit((unsigned char)**at) ? strtoul(*at, &text, 10) : 0;

    if (!length || strnlen(text, length) < length)
        return (struct identifier){"", 0};
    *at = text + length;
    return (struct identifier){text, length};
}

static bool fits(struct identifier name, const char *pattern)
{
    size_t at = 0;

    while (at < name.length && pattern[at] && pattern[at] == name.text[at])
        at++;
    return pattern[at] == '*' || (!pattern[at] && at == name.length);
}

struct clue clue_of_function(const char *mangled)
{
    struct identifier scope = {mangled, strcspn(mangled, ".")}, member = {"", 0};

    if (starts_with(mangled, "_Z")) {
        mangled += strlen("_Z");
        scope = next_identifier(&mangled);
        member = next_identifier(&mangled);
    }
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((rule->initial == *scope.text || rule->initial == '*') && fits(scope, rule->scope) &&
            fits(member, rule->member))
            return rule->clue;
    return (struct clue){0};
}

enum activity activity_of_operation(const char *operation)
{
    char class[128];

    snprintf(class, sizeof(class), "VM_%s", operation ? operation : "");
    struct clue clue = clue_of_function(class);

    return clue.strength ? (enum activity)clue.activity : ACTIVITY_OTHER;
}
