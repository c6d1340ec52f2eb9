#include "serve/query.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

#define DIGITS "0123456789"
#define POD_CHARACTERS "abcdefghijklmnopqrstuvwxyz.-*" DIGITS
#define USAGE "Expected pid=, pod=, container=, unit= or name=, each at most once."

static bool take_pid(const char *value, struct history_query *query, struct failure *failure)
{
    query->pid = value[strspn(value, DIGITS)] ? 0 : strtoll(value, NULL, 10);
    return (query->pid >= 1 && query->pid <= INT_MAX) ||
           fail(failure, REFUSED_ERROR, "pid: expected a process id, such as 4242.");
}

static bool could_be_pod(const char *value)
{
    size_t first = strspn(value, POD_CHARACTERS);
    const char *last = value[first] == '/' ? value + first + 1 : value;

    return first && *last && !last[strspn(last, POD_CHARACTERS)];
}

static char *text_field(const char *key, struct history_query *query)
{
    char *const fields[] = {query->pod, query->container, query->unit, query->name};
    int index = name_index((const char *const[]){"pod", "container", "unit", "name", NULL}, key);

    return index == UNKNOWN ? NULL : fields[index];
}

static bool take(const struct evkeyval *pair, struct history_query *query, struct failure *failure)
{
    char *field = text_field(pair->key, query);
    size_t length = strlen(pair->value);

    if (same_text(pair->key, "pid") && !query->pid)
        return take_pid(pair->value, query, failure);
    if (!field || *field)
        return fail(failure, REFUSED_ERROR, USAGE);
    if (field == query->pod && !could_be_pod(pair->value))
        return fail(failure, REFUSED_ERROR,
                    "pod: expected NAMESPACE/NAME, a name or a UID, such as shop/cart-7d9f or "
                    "shop/cart-*.");
    if (!length || length >= QUERY_TEXT_BYTES || utf8_valid_prefix(pair->value, length) < length)
        return fail(failure, REFUSED_ERROR, "%s: expected 1 to %d bytes of UTF-8.", pair->key,
                    QUERY_TEXT_BYTES - 1);
    memcpy(field, pair->value, length + 1);
    return true;
}

bool parse_query(const char *text, struct history_query *query, struct failure *failure)
{
    struct evkeyvalq pairs;
    bool is_sound = true;

    *query = (struct history_query){0};
    if (!text)
        return true;
    /* A decoded NUL would hide the rest of its value. */
    if (strstr(text, "%00") || evhttp_parse_query_str(text, &pairs))
        return fail(failure, REFUSED_ERROR, USAGE);
    for (const struct evkeyval *pair = pairs.tqh_first; is_sound && pair;
         pair = pair->next.tqe_next)
        is_sound = take(pair, query, failure);
    evhttp_clear_headers(&pairs);
    return is_sound;
}
