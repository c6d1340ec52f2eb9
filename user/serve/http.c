#include "serve/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/units.h"
#include "base/utf8.h"
#include "serve/address.h"

#define MAX_CONNECTIONS 32
#define LISTENERS 2
#define MAX_REQUEST_BYTES 8192L
#define TIDY_US 250000

struct http {
    struct evhttp *server;
    struct event_base *loop;
    GROWING(struct evconnlistener *) listeners;
    struct event *tidy;
    http_handler *handler;
    void *context;
    /* Oldest first. libevent 2.1 neither counts connections nor reports their end. */
    GROWING(struct bufferevent *) connections;
    size_t max_connections;
    size_t evicted; /* the first few, told to close already */
};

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
    LIST_EACH (listener, http->listeners)
        evconnlistener_enable(*listener);
    if (http->connections.count)
        event_add(http->tidy, &(struct timeval){.tv_usec = TIDY_US});
}

/*
 * Drops a client whose requests pile up behind a reply that it does not read. A watermark will not
 * do: libevent spins for ever on a line that does not end below it.
 */
static void limit_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
                        void *connection)
{
    if (change->n_added && evbuffer_get_length(input) > 2 * MAX_REQUEST_BYTES)
        bufferevent_trigger_event(connection, BEV_EVENT_READING | BEV_EVENT_ERROR,
                                  BEV_TRIG_DEFER_CALLBACKS);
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
    evbuffer_add_cb(bufferevent_get_input(connection), limit_input, connection);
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

FILE *http_body(struct evhttp_request *request)
{
    FILE *body = fopencookie(evhttp_request_get_output_buffer(request), "w",
                             (cookie_io_functions_t){.write = append});

    if (!body)
        abort();
    return body;
}

void http_set_type(struct evhttp_request *request, const char *type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

    evhttp_remove_header(headers, "Content-Type");
    evhttp_add_header(headers, "Content-Type", type);
}

void http_send(struct evhttp_request *request, int status, const char *type, FILE *body)
{
    struct evbuffer *written = evhttp_request_get_output_buffer(request);

    fclose(body);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(written, evbuffer_get_length(written));
    http_set_type(request, type);
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_send_line(struct evhttp_request *request, int status, const char *format, ...)
{
    FILE *body = http_body(request);
    va_list arguments;

    va_start(arguments, format);
    vfprintf(body, format, arguments);
    va_end(arguments);
    fputc('\n', body);
    http_send(request, status, "text/plain", body);
}

bool http_is_local(struct evhttp_request *request)
{
    int fd = bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    struct address peer = peer_address(fd), own = own_address(fd);
    const char *in_path = evhttp_uri_get_host(evhttp_request_get_evhttp_uri(request));

    /* A service mesh's proxy passes others' requests on from loopback, to the pod's address. */
    return is_loopback(&peer) && is_loopback(&own) && (!in_path || names_loopback(in_path)) &&
           names_loopback(evhttp_find_header(evhttp_request_get_input_headers(request), "Host"));
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;

    http->handler(http->context, request,
                  or_else(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), ""));
}

/* For on_accept_error(), whose argument libevent sets to its own server. */
static struct http *only_server;

/* Out of descriptors, accept would fail in a tight loop. on_tidy() enables the listener again. */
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
    descriptors_claim(LISTENERS);
    while (!descriptors_claim(connections + 1) && connections > 1)
        connections--;
    return (size_t)connections;
}

struct http *http_start(struct event_base *loop, http_handler *handler, void *context)
{
    struct http *http = only_server = must_alloc(sizeof(*http));

    *http = (struct http){.server = evhttp_new(loop),
                          .loop = loop,
                          .tidy = evtimer_new(loop, on_tidy, http),
                          .handler = handler,
                          .context = context,
                          .max_connections = claim_connections()};
    event_set_log_callback(log_libevent);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http->server, MAX_REQUEST_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_timeout(http->server, HTTP_TIMEOUT_SECONDS);
    evhttp_set_bevcb(http->server, on_connection, http);
    evhttp_set_gencb(http->server, on_request, http);
    return http;
}

void http_listen(struct http *http, int socket)
{
    struct evconnlistener *listener = evconnlistener_new(
        http->loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, socket);

    if (!listener || !evhttp_bind_listener(http->server, listener))
        abort();
    evconnlistener_set_error_cb(listener, on_accept_error);
    *APPEND(http->listeners) = listener;
}

void http_stop(struct http *http)
{
    evhttp_free(http->server);
    release_closed(http);
    event_free(http->tidy);
    free(http->connections.items);
    free(http->listeners.items);
    free(http);
}
