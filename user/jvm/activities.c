#include "jvm/activities.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/utf8.h"

static const struct rule {
    const char *scope, *member;
    struct clue clue;
} rules[] = {
#define RULE(activity, strength, scope, member) {scope, member, {ACTIVITY_##activity, strength}},
#include "jvm/activities.def"
};

#define RULE_WORDS (COUNT_OF(rules) / 64 + 1)

/* For each first letter, a bit per rule that can fit. Trying every rule takes 30 ms a libjvm. */
static uint64_t by_scope[UCHAR_MAX + 1][RULE_WORDS], by_member[UCHAR_MAX + 1][RULE_WORDS];

static void index_rules(void)
{
    for (size_t row = 0; row < COUNT_OF(rules); row++) {
        int scope = (unsigned char)*rules[row].scope, member = (unsigned char)*rules[row].member;

        for (int letter = 0; letter <= UCHAR_MAX; letter++) {
            by_scope[letter][row / 64] |= (uint64_t)(scope == '*' || scope == letter) << row % 64;
            by_member[letter][row / 64] |= (uint64_t)(member == '*' || member == letter)
                                           << row % 64;
        }
    }
}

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
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    struct identifier scope = {mangled, strcspn(mangled, ".")}, member = {"", 0};

    if (starts_with(mangled, "_Z")) {
        mangled += strlen("_Z");
        scope = next_identifier(&mangled);
        member = next_identifier(&mangled);
    }
    pthread_once(&indexed, index_rules);
    for (size_t word = 0; word < RULE_WORDS; word++) {
        uint64_t rows = by_scope[(unsigned char)*scope.text][word] &
                        by_member[(unsigned char)*member.text][word];

        for (; rows; rows &= rows - 1) {
            const struct rule *rule = &rules[word * 64 + (size_t)__builtin_ctzll(rows)];

            if (fits(scope, rule->scope) && fits(member, rule->member))
                return rule->clue;
        }
    }
    return (struct clue){0};
}

enum activity activity_of_operation(const char *operation)
{
    char class[128];

    snprintf(class, sizeof(class), "VM_%s", operation ? operation : "");
    struct clue clue = clue_of_function(class);

    return clue.strength ? (enum activity)clue.activity : ACTIVITY_OTHER;
}
