#include "serve/reports.h"

#include <malloc.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "format/html/html.h"
#include "format/json/json.h"
#include "serve/query.h"

static const struct route {
    const char *path, *type;
    struct sink *(*sink)(struct stream *stream);
} routes[] = {{"/pauses", "application/x-ndjson", json_sink},
              {"/report", "text/html; charset=utf-8", html_sink}};

struct report {
    const struct route *route;
    struct history *history;
    struct history_query query;
};

static void write_report(void *subject, struct stream *stream, const atomic_bool *unwanted)
{
    const struct report *report = subject;
    struct sink *sink = report->route->sink(stream);

    history_replay(report->history, &report->query, this_moment(), sink, unwanted);
    sink->close(sink);
    malloc_trim(0); /* a page's details lay between records that stay */
}

static void send_report(struct evhttp_request *request, struct report report,
                        struct downloads *downloads)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Cache-Control", "no-store");
    http_set_type(request, report.route->type);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
        evhttp_send_reply(request, HTTP_OK, NULL, NULL);
        return;
    }
    struct report *subject = must_alloc(sizeof(*subject));

    *subject = report;
    downloads_add(downloads, request, write_report, subject);
}

bool answer_from_history(struct evhttp_request *request, const char *path, struct history *history,
                         struct downloads *downloads)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    struct report report = {.history = history};
    struct failure failure;

    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (same_text(path, routes[i].path))
            report.route = &routes[i];
    if (!report.route)
        return false;
    if (!history)
        http_send_line(request, HTTP_NOTFOUND,
                       "Not found: gcbpf keeps no history. Start it with --history 1h.");
    else if (!http_is_local(request))
        http_send_line(request, STATUS_FORBIDDEN,
                       "Forbidden: this shows thread names and paths, so it is served only on "
                       "localhost. Use `kubectl port-forward` or `ssh -L`.");
    else if (!parse_query(query, &report.query, &failure))
        http_send_line(request, HTTP_BADREQUEST, "%s", failure.message);
    else if (query && *query && !history_has_jvm(history, &report.query, this_moment()))
        http_send_line(request, HTTP_NOTFOUND,
                       "Not found: the history has no such JVM. It may be on another host, be "
                       "untraceable, or have exited too long ago. /report has all that are here.");
    else
        send_report(request, report, downloads);
    return true;
}
