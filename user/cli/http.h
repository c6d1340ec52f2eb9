/* libevent's HTTP server, with limits that keep any client from hurting another, or the tracer. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>

struct address {
    struct sockaddr_storage socket;
    socklen_t bytes;
};

/* Writes the page at `path` and returns its content type, or returns NULL. */
typedef const char *http_handler(void *context, const char *path, FILE *out);

/* ADDR:PORT, [ADDR]:PORT, localhost:PORT, or :PORT for every IPv4 address. Asks no resolver. */
bool parse_address(const char *text, struct address *address);
/* NULL with errno set. */
struct http *http_start(struct event_base *loop, const struct address *address,
                        http_handler *handler, void *context);
int http_port(const struct http *http);
void http_stop(struct http *http);
