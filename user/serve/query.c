#include "serve/query.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

#define DIGITS "0123456789"
#define POD_CHARACTERS "abcdefghijklmnopqrstuvwxyz.-" DIGITS
#define USAGE "Expected ?pid=PID or ?pod=NAMESPACE/NAME, each at most once."

static bool take_pid(const char *value, struct query *query, struct failure *failure)
{
    query->pid = value[strspn(value, DIGITS)] ? 0 : strtoll(value, NULL, 10);
    return (query->pid >= 1 && query->pid <= INT_MAX) ||
           fail(failure, REFUSED_ERROR, "pid: expected a process id, such as 4242.");
}

static bool take_pod(const char *value, struct query *query, struct failure *failure)
{
    size_t first = strspn(value, POD_CHARACTERS);
    const char *last = value[first] == '/' ? value + first + 1 : value;

    if (!first || !*last || last[strspn(last, POD_CHARACTERS)] ||
        strlen(value) >= sizeof(query->pod))
        return fail(failure, REFUSED_ERROR,
                    "pod: expected NAMESPACE/NAME, a name or a UID, such as shop/cart-7d9f.");
    snprintf(query->pod, sizeof(query->pod), "%s", value);
    return true;
}

static bool take(const struct evkeyval *pair, struct query *query, struct failure *failure)
{
    if (same_text(pair->key, "pid") && query->pid == UNKNOWN)
        return take_pid(pair->value, query, failure);
    if (same_text(pair->key, "pod") && !*query->pod)
        return take_pod(pair->value, query, failure);
    return fail(failure, REFUSED_ERROR, USAGE);
}

bool parse_query(const char *text, struct query *query, struct failure *failure)
{
    struct evkeyvalq pairs;
    bool is_sound = true;

    *query = (struct query){.pid = UNKNOWN};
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

struct history_query as_history_query(const struct query *query)
{
    return (struct history_query){query->pid, *query->pod ? query->pod : NULL};
}
