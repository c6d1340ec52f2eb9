/* gcbpf serve */
#include <errno.h>
#include <string.h>

#include "base/host.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "discover/fleet.h"
#include "discover/locator.h"
#include "format/metrics/metrics.h"
#include "serve/address.h"
#include "serve/reports.h"

struct server {
    struct run run;
    struct fleet *fleet;
    struct downloads *downloads;
    struct tracer_facts facts; /* those that never change */
    struct arena arena;
};

static void send_metrics(struct server *server, struct evhttp_request *request)
{
    struct publisher *publisher = session_publisher(server->run.session);
    struct tracer_facts facts = server->facts;
    FILE *out = http_body(request);

    fleet_count_refused(server->fleet, facts.untraceable);
    facts.missed_records = publisher_missed_records(publisher);
    if (server->run.history) {
        struct history_use use = history_use(server->run.history, this_moment());

        facts.history_bytes = use.bytes;
        facts.history_dropped_records = use.dropped_records;
    }
    metrics_write(session_lock_ledger(server->run.session), &facts, out);
    publisher_unlock(publisher);
    http_send(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", out);
}

static void answer(void *context, struct evhttp_request *request, const char *path)
{
    struct server *server = context;

    if (same_text(path, "/metrics"))
        send_metrics(server, request);
    else if (same_text(path, "/healthz"))
        http_send_line(request, HTTP_OK, "ok");
    else if (!answer_from_history(request, path, server->run.history, server->downloads))
        http_send_line(request, HTTP_NOTFOUND, "Not found. The metrics are at /metrics%s.",
                       server->run.history ? ", and the history at /report and /pauses" : "");
}

static void keep_exited_jvms(struct publisher *publisher, const struct options *options)
{
    struct ledger *ledger = publisher_lock(publisher);

    ledger->grace_ns = options->grace_ns;
    ledger->max_closed = (size_t)options->max_jvms;
    publisher_unlock(publisher);
}

/* Returns the port, or UNKNOWN after saying why. The history is served on loopback alone. */
static int start_listening(struct http *http, const struct address *address,
                           const struct options *options)
{
    int socket = listen_on(address);

    if (socket < 0) {
        complain("cannot listen on %s: %s; choose another with --listen", options->listen,
                 strerror(errno));
        return UNKNOWN;
    }
    struct address bound = own_address(socket), loopback = loopback_address(port_of(&bound));

    http_listen(http, socket);
    if (!options->history_ns || hears_loopback(socket))
        return port_of(&bound);
    if ((socket = listen_on(&loopback)) < 0) {
        complain(
            "cannot listen on 127.0.0.1:%d, for --history: %s; choose another port with --listen",
            port_of(&bound), strerror(errno));
        return UNKNOWN;
    }
    http_listen(http, socket);
    return port_of(&bound);
}

static void announce(const struct options *options, int port)
{
    int host_length = (int)(strrchr(options->listen, ':') - options->listen);

    complain("serving http://%.*s:%d/metrics", host_length ? host_length : INT16_MAX,
             host_length ? options->listen : "0.0.0.0", port);
    if (options->history_ns)
        complain("the history is at http://127.0.0.1:%d/report", port);
}

static void serve(struct server *server, const struct options *options)
{
    struct session *session = server->run.session;

    keep_exited_jvms(session_publisher(session), options);
    if (server->run.history)
        server->downloads = downloads_new(session_loop(session));
    /* The gauge only counts refusals; the journal says which and why. */
    server->fleet = fleet_new(session, &(struct fleet_options){.jvm = options->jvm,
                                                               .selection = options->selection,
                                                               .logs_refusals = true});
    announce(options, server->facts.port);
    session_run(session);
    if (server->downloads)
        downloads_free(server->downloads);
    fleet_stop(server->fleet);
}

int run_serve(const struct options *options)
{
    struct server server = {0};
    struct address address;

    if (!parse_address(options->listen, &address)) {
        complain("--listen '%s': expected an IP address and a port, such as 127.0.0.1:9477, "
                 "[::1]:9477 or :9477",
                 options->listen);
        return STATUS_USAGE;
    }
    server.facts = (struct tracer_facts){.host = host_name(&server.arena),
                                         .names = own_pod(&server.arena),
                                         .history_bytes = UNKNOWN};
    run_hold_signals();
    if (!run_start(&server.run, options, options->max_jvms)) {
        arena_free(&server.arena);
        return STATUS_FAILED;
    }
    struct http *http = http_start(session_loop(server.run.session), answer, &server);

    server.facts.port = start_listening(http, &address, options);
    if (server.facts.port != UNKNOWN)
        serve(&server, options);
    http_stop(http);
    int status = run_end(&server.run);

    arena_free(&server.arena);
    if (!server.fleet)
        return STATUS_FAILED;
    fleet_free(server.fleet);
    return status;
}
