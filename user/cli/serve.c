/* gcbpf serve */
#include <errno.h>
#include <string.h>

#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/http.h"
#include "cli/run.h"
#include "discover/fleet.h"
#include "format/metrics/metrics.h"

struct server {
    struct sink log;
    struct metrics *metrics;
    struct fleet *fleet;
};

static const char *write_page(void *context, const char *path, FILE *out)
{
    struct server *server = context;
    int64_t untraceable[REFUSALS] = {0};

    if (same_text(path, "/metrics")) {
        fleet_count_refused(server->fleet, untraceable);
        metrics_write(server->metrics, untraceable, out);
        return "text/plain; version=0.0.4; charset=utf-8";
    }
    if (!same_text(path, "/healthz"))
        return NULL;
    fputs("ok\n", out);
    return "text/plain";
}

/* The gauge only counts them; the journal says which and why. */
static void log_refusal(struct sink *sink, const struct record *record)
{
    (void)sink;
    if (record->type == RECORD_UNTRACEABLE)
        complain("cannot trace PID %d (%s): %s", (int)record->pid, record->jvm.name,
                 record->jvm.message);
}

int run_serve(const struct options *options)
{
    struct server server = {.log = {log_refusal, sink_has_no_buffer, sink_has_no_buffer}};
    struct address address;
    struct run run = {0};

    if (!parse_address(options->listen, &address)) {
        complain("--listen '%s': expected an IP address and a port, such as 127.0.0.1:9477, "
                 "[::1]:9477 or :9477",
                 options->listen);
        return STATUS_USAGE;
    }
    run_hold_signals();
    if (!run_start(&run, options, options->max_jvms))
        return STATUS_FAILED;
    struct http *http = http_start(session_loop(run.session), &address, write_page, &server);

    if (!http) {
        complain("cannot listen on %s: %s; choose another with --listen", options->listen,
                 strerror(errno));
        run_end(&run);
        return STATUS_FAILED;
    }
    server.metrics = metrics_new(options->grace_ns, (size_t)options->max_jvms);
    session_add_sink(run.session, metrics_sink(server.metrics), true);
    session_add_sink(run.session, &server.log, true);
    server.fleet =
        fleet_new(run.session, &(struct fleet_options){options->jvm, options->selection, NULL});
    int host_length = (int)(strrchr(options->listen, ':') - options->listen);

    complain("serving http://%.*s:%d/metrics", host_length ? host_length : INT16_MAX,
             host_length ? options->listen : "0.0.0.0", http_port(http));
    session_run(run.session);
    http_stop(http);
    return run_end(&run);
}
