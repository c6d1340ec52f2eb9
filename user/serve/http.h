/* libevent's HTTP server, with limits that keep any client from hurting another, or the tracer. */
#pragma once

#include <event2/event.h>
#include <event2/http.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/failure.h"

#define HTTP_TIMEOUT_SECONDS 30
#define STATUS_FORBIDDEN 403

/* It must answer, now or later. */
typedef void http_handler(void *context, struct evhttp_request *request, const char *path);

struct http *http_start(struct event_base *loop, http_handler *handler, void *context);
/* Takes a socket that listens. */
void http_listen(struct http *http, int socket);
void http_stop(struct http *http);

/* What is written there is sent by http_send(), which also closes it. */
FILE *http_body(struct evhttp_request *request);
void http_send(struct evhttp_request *request, int status, const char *type, FILE *body);
void http_send_line(struct evhttp_request *request, int status, const char *format, ...) PRINTF(3);
void http_set_type(struct evhttp_request *request, const char *type);
/*
 * From a loopback address and to one, by a loopback host name. Checking the name stops DNS
 * rebinding.
 */
bool http_is_local(struct evhttp_request *request);
