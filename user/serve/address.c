#include "serve/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG 128
#define LOOPBACK_NET 127

static struct address v4_address(in_addr_t host, int port)
{
    return (struct address){.v4 = {.sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr.s_addr = htonl(host)}};
}

struct address loopback_address(int port)
{
    return v4_address(INADDR_LOOPBACK, port);
}

bool parse_address(const char *text, struct address *address)
{
    const char *colon = strrchr(text, ':');
    char host[INET6_ADDRSTRLEN + 2] = "", *end;

    if (!colon || !isdigit((unsigned char)colon[1]) || (size_t)(colon - text) >= sizeof(host))
        return false;
    unsigned long port = strtoul(colon + 1, &end, 10);

    if (*end || port > UINT16_MAX)
        return false;
    memcpy(host, text, (size_t)(colon - text));
    if (*host && (*host != '[' || colon[-1] != ']')) {
        *address = loopback_address((int)port);
        return !strcasecmp(host, "localhost") ||
               inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
    }
    *address = (struct address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)},
                                .is_every = !*host};
    if (address->is_every)
        return true;
    host[strlen(host) - 1] = '\0';
    return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
}

static bool set_option(int fd, int level, int option, int value)
{
    return !setsockopt(fd, level, option, &value, sizeof(value));
}

int listen_on(const struct address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 && errno == EAFNOSUPPORT && address->is_every) { /* a kernel without IPv6 */
        struct address v4 = v4_address(INADDR_ANY, port_of(address));

        return listen_on(&v4);
    }
    if (fd < 0)
        return -1;
    if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) &&
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true) &&
        (!address->is_every || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false)) &&
        !bind(fd, &address->any, sizeof(address->v6)) && !listen(fd, BACKLOG))
        return fd;
    int error = errno;

    close(fd);
    errno = error;
    return -1;
}

struct address own_address(int socket)
{
    struct address address = {0};

    getsockname(socket, &address.any, &(socklen_t){sizeof(address.v6)});
    return address;
}

struct address peer_address(int socket)
{
    struct address address = {0};

    getpeername(socket, &address.any, &(socklen_t){sizeof(address.v6)});
    return address;
}

int port_of(const struct address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool is_loopback(const struct address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;

    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NET;
    return address->any.sa_family == AF_INET6 &&
           (IN6_IS_ADDR_LOOPBACK(v6) ||
            (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == LOOPBACK_NET));
}

bool hears_loopback(int socket)
{
    struct address own = own_address(socket);
    int is_v6_only = true;

    if (own.any.sa_family == AF_INET)
        return !own.v4.sin_addr.s_addr || ntohl(own.v4.sin_addr.s_addr) == INADDR_LOOPBACK;
    getsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &is_v6_only, &(socklen_t){sizeof(is_v6_only)});
    return !is_v6_only && (IN6_IS_ADDR_UNSPECIFIED(&own.v6.sin6_addr) || is_loopback(&own));
}

bool names_loopback(const char *host)
{
    char with_port[INET6_ADDRSTRLEN + sizeof("[]:0")];
    struct address address;

    if (!host || snprintf(with_port, sizeof(with_port), "%s:0", host) >= (int)sizeof(with_port))
        return false;
    return (parse_address(host, &address) || parse_address(with_port, &address)) &&
           is_loopback(&address);
}
