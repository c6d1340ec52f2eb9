#include "serve/downloads.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/descriptors.h"
#include "base/threading.h"

#define AT_ONCE 2 /* each holds on to the records that it is made of */
#define PIECE_BYTES 65536

struct download {
    struct downloads *downloads;
    struct evhttp_request *request; /* NULL once the client has gone */
    struct evhttp_connection *connection;
    download_writer *write;
    void *subject;
    struct stream *stream;
    struct event *readable; /* NULL while it waits for its turn */
    atomic_bool unwanted;
    atomic_bool is_written; /* set just after the pipe closes: the writer is done */
    TAILQ_ENTRY(download) link;
};

struct downloads {
    struct event_base *loop;
    TAILQ_HEAD(, download) all;
    int running, most_running;
};

struct downloads *downloads_new(struct event_base *loop)
{
    struct downloads *downloads = must_alloc(sizeof(*downloads));

    downloads->loop = loop;
    downloads->most_running = descriptors_claim(2 * AT_ONCE) ? AT_ONCE : 1;
    TAILQ_INIT(&downloads->all);
    return downloads;
}

static void prepare_connection(const struct download *download)
{
    /* The client sends nothing while it reads a long reply, and that is no reason to hang up. */
    bufferevent_set_timeouts(evhttp_connection_get_bufferevent(download->connection), NULL,
                             &(struct timeval){.tv_sec = HTTP_TIMEOUT_SECONDS});
    /* For HTTP/1.0 the end of the connection is the end of the reply. */
    while (!evhttp_remove_header(evhttp_request_get_input_headers(download->request), "Connection"))
        ;
    evhttp_add_header(evhttp_request_get_output_headers(download->request), "Connection", "close");
}

static void discard(struct download *download)
{
    if (download->request)
        evhttp_connection_set_closecb(download->connection, NULL, NULL);
    if (download->readable) {
        int fd = event_get_fd(download->readable);

        event_free(download->readable);
        close(fd);
        download->downloads->running--;
    }
    TAILQ_REMOVE(&download->downloads->all, download, link);
    free(download->subject);
    free(download);
}

static void start_next(struct downloads *downloads);

static void finish(struct download *download)
{
    struct downloads *downloads = download->downloads;
    struct evhttp_request *request = download->request;

    discard(download);
    if (request)
        evhttp_send_reply_end(request);
    start_next(downloads);
}

static void on_sent(struct evhttp_connection *connection __attribute__((unused)), void *context)
{
    event_add(((struct download *)context)->readable, NULL);
}

static void on_readable(evutil_socket_t fd, short what __attribute__((unused)), void *context)
{
    struct download *download = context;
    char piece[PIECE_BYTES];
    ssize_t length = read(fd, piece, sizeof(piece));

    if (!length && download->is_written) {
        finish(download);
    } else if (length > 0 && download->request) {
        struct evbuffer *chunk = evbuffer_new();

        if (!chunk || evbuffer_add(chunk, piece, (size_t)length))
            abort();
        evhttp_send_reply_chunk_with_cb(download->request, chunk, on_sent, download);
        evbuffer_free(chunk);
    } else {
        event_add(download->readable, NULL);
    }
}

/* The pipe is read to its end all the same, which tells that the writer is done. */
static void on_client_gone(struct evhttp_connection *connection __attribute__((unused)),
                           void *context)
{
    struct download *download = context;

    /* libevent leaves it to us to free a request that it has taken off its connection. */
    if (!evhttp_request_get_connection(download->request))
        evhttp_request_free(download->request);
    download->request = NULL;
    download->unwanted = true;
    if (download->readable)
        event_add(download->readable, NULL);
    else
        discard(download);
}

static void *write_download(void *argument)
{
    struct download *download = argument;

    prctl(PR_SET_NAME, "gcbpf-report");
    download->write(download->subject, download->stream, &download->unwanted);
    download->is_written = true;
    return NULL;
}

static bool start(struct download *download)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    download->stream = stream_over(ends[1], "a report");
    if (!thread_start(write_download, download)) {
        stream_close(download->stream);
        close(ends[0]);
        return false;
    }
    download->readable =
        event_new(download->downloads->loop, ends[0], EV_READ, on_readable, download);
    download->downloads->running++;
    evhttp_send_reply_start(download->request, HTTP_OK, NULL);
    event_add(download->readable, NULL);
    return true;
}

static void start_next(struct downloads *downloads)
{
    for (struct download *download = TAILQ_FIRST(&downloads->all), *next;
         download && downloads->running < downloads->most_running; download = next) {
        struct evhttp_request *request = download->request;

        next = TAILQ_NEXT(download, link);
        if (download->readable || start(download))
            continue;
        discard(download);
        http_send_line(request, HTTP_SERVUNAVAIL,
                       "gcbpf has no thread or descriptor to spare for a report.");
    }
}

void downloads_add(struct downloads *downloads, struct evhttp_request *request,
                   download_writer *write, void *subject)
{
    struct download *download = must_alloc(sizeof(*download));

    *download = (struct download){.downloads = downloads,
                                  .request = request,
                                  .connection = evhttp_request_get_connection(request),
                                  .write = write,
                                  .subject = subject};
    TAILQ_INSERT_TAIL(&downloads->all, download, link);
    evhttp_connection_set_closecb(download->connection, on_client_gone, download);
    prepare_connection(download);
    start_next(downloads);
}

static void await_writer(struct download *download)
{
    int fd = event_get_fd(download->readable);
    char piece[PIECE_BYTES];

    download->unwanted = true;
    fcntl(fd, F_SETFL, 0);
    while (read(fd, piece, sizeof(piece)) || !download->is_written)
        ;
}

void downloads_free(struct downloads *downloads)
{
    for (struct download *download = TAILQ_FIRST(&downloads->all), *next; download;
         download = next) {
        next = TAILQ_NEXT(download, link);
        if (download->readable)
            await_writer(download);
        discard(download);
    }
    free(downloads);
}
