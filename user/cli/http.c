#include "cli/http.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/units.h"

#define MAX_CONNECTIONS 32
#define MAX_REQUEST_BYTES 8192L
#define TIMEOUT_SECONDS 30
#define TIDY_US 250000
#define BACKLOG 128

struct http {
    struct evhttp *server;
    struct evconnlistener *listener;
    struct event *tidy;
    http_handler *handler;
    void *context;
    /* Oldest first. libevent 2.1 neither counts connections nor tells of their end. */
    GROWING(struct bufferevent *) connections;
    size_t max_connections;
    size_t evicted; /* the first few, told to close already */
};

bool parse_address(const char *text, struct address *address)
{
    struct sockaddr_in *v4 = (struct sockaddr_in *)&address->socket;
    struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&address->socket;
    const char *colon = strrchr(text, ':');
    char host[INET6_ADDRSTRLEN + 2] = "", *end;

    if (!colon || !isdigit((unsigned char)colon[1]) || (size_t)(colon - text) >= sizeof(host))
        return false;
    unsigned long port = strtoul(colon + 1, &end, 10);

    if (*end || port > UINT16_MAX)
        return false;
    memcpy(host, text, (size_t)(colon - text));
    *address = (struct address){.bytes = *host == '[' ? sizeof(*v6) : sizeof(*v4)};
    if (*host == '[' && colon[-1] == ']') {
        *v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
        host[strlen(host) - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &v6->sin6_addr) == 1;
    }
    *v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    return !*host ||
           inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1", &v4->sin_addr) == 1;
}

/* The server takes its callbacks off a connection when it is done with it. */
static void release_closed(struct http *http)
{
    size_t kept = 0, evicted = 0;

    for (size_t i = 0; i < http->connections.count; i++) {
        struct bufferevent *connection = http->connections.items[i];
        bufferevent_event_cb on_event;

        bufferevent_getcb(connection, NULL, NULL, &on_event, NULL);
        if (!on_event) {
            bufferevent_decref(connection);
            continue;
        }
        evicted += i < http->evicted;
        http->connections.items[kept++] = connection;
    }
    http->connections.count = kept;
    http->evicted = evicted;
}

static void on_tidy(evutil_socket_t fd, short what, void *context)
{
    struct http *http = context;

    (void)fd, (void)what;
    release_closed(http);
    evconnlistener_enable(http->listener);
    if (http->connections.count)
        event_add(http->tidy, &(struct timeval){.tv_usec = TIDY_US});
}

/* The oldest makes room: refusing the newest would let idle clients lock Prometheus out. */
static struct bufferevent *on_connection(struct event_base *loop, void *context)
{
    struct http *http = context;
    struct bufferevent *connection = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);

    if (!connection)
        abort();
    release_closed(http);
    if (http->connections.count - http->evicted >= http->max_connections)
        bufferevent_trigger_event(http->connections.items[http->evicted++],
                                  BEV_EVENT_READING | BEV_EVENT_ERROR, 0);
    /* Or requests would pile up in memory behind a reply that is not being read. */
    bufferevent_setwatermark(connection, EV_READ, 0, 2 * MAX_REQUEST_BYTES);
    bufferevent_incref(connection);
    *APPEND(http->connections) = connection;
    if (!evtimer_pending(http->tidy, NULL))
        event_add(http->tidy, &(struct timeval){.tv_usec = TIDY_US});
    return connection;
}

static ssize_t append(void *buffer, const char *bytes, size_t length)
{
    return evbuffer_add(buffer, bytes, length) ? 0 : (ssize_t)length;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    FILE *out = fopencookie(body, "w", (cookie_io_functions_t){.write = append});

    if (!out)
        abort();
    const char *type = http->handler(http->context, path ? path : "", out);

    if (!type)
        fputs("Not found. The metrics are at /metrics.\n", out);
    fclose(out);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      type ? type : "text/plain");
    evhttp_send_reply(request, type ? HTTP_OK : HTTP_NOTFOUND, type ? "OK" : "Not Found", NULL);
}

/* Out of descriptors, accept would fail in a tight loop. */
static struct http *only_server;

static void on_accept_error(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    evconnlistener_disable(listener);
    event_add(only_server->tidy, &(struct timeval){.tv_usec = TIDY_US});
}

static void log_libevent(int severity, const char *message)
{
    (void)severity;
    debug("libevent: %s", message);
}

/* Before any JVM, so that it answers however many there are. One more is accepted than kept. */
static size_t claim_connections(void)
{
    int connections = (int)most(least(descriptors_unused() / 8, MAX_CONNECTIONS), 1);

    descriptors_take_stock();
    while (!descriptors_claim(connections + 1) && connections > 1)
        connections--;
    return (size_t)connections;
}

struct http *http_start(struct event_base *loop, const struct address *address,
                        http_handler *handler, void *context)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        BACKLOG, (const struct sockaddr *)&address->socket, (int)address->bytes);

    if (!listener)
        return NULL;
    struct http *http = only_server = must_alloc(sizeof(*http));

    *http = (struct http){.server = evhttp_new(loop),
                          .listener = listener,
                          .tidy = evtimer_new(loop, on_tidy, http),
                          .handler = handler,
                          .context = context,
                          .max_connections = claim_connections()};
    event_set_log_callback(log_libevent);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http->server, MAX_REQUEST_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_timeout(http->server, TIMEOUT_SECONDS);
    evhttp_set_bevcb(http->server, on_connection, http);
    evhttp_set_gencb(http->server, on_request, http);
    evhttp_bind_listener(http->server, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    return http;
}

int http_port(const struct http *http)
{
    struct sockaddr_in6 bound = {0}; /* the port lies at the same place for IPv4 */

    getsockname(evconnlistener_get_fd(http->listener), (struct sockaddr *)&bound,
                &(socklen_t){sizeof(bound)});
    return ntohs(bound.sin6_port);
}

void http_stop(struct http *http)
{
    evhttp_free(http->server);
    release_closed(http);
    event_free(http->tidy);
    free(http->connections.items);
    free(http);
}
