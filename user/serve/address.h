/* The addresses that serve listens on, and that its clients come from. No resolver is asked. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    bool is_every; /* of both families */
};

/* ADDR:PORT, [ADDR]:PORT, localhost:PORT, or :PORT for every address. */
bool parse_address(const char *text, struct address *address);
struct address loopback_address(int port); /* 127.0.0.1 */
/* A listening socket that does not block, or -1 with errno set. */
int listen_on(const struct address *address);

struct address own_address(int socket);
struct address peer_address(int socket);
int port_of(const struct address *address);
bool is_loopback(const struct address *address);
/* Does this listening socket take connections to 127.0.0.1? */
bool hears_loopback(int socket);
/* HOST or HOST:PORT, as in a Host header. False for NULL. */
bool names_loopback(const char *host);
