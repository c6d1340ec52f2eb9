#include "output/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/threading.h"
#include "output/queue.h"

#define QUEUE_BYTES (16 << 20)
#define IDLE_LOOK_NS (500 * MS) /* for a closed pipe or a rotated file */
#define STALL_NS (2 * SECOND)
#define LEAD_PATIENCE_NS SECOND
#define CLOSE_LEAD_BYTES (256 << 10)
/* At the end of the run. */
#define FILE_PATIENCE_NS (10 * SECOND)
#define READER_PATIENCE_NS SECOND
#define SLOW_READER_NS (10 * SECOND)
#define LARGEST_PIPE_BYTES (1 << 20) /* unless the host allows more */

struct output {
    const char *name, *goes_on;
    int fd;
    struct sink *sink;
    struct output *lead;
    bool is_file, shares_stderr;
    _Atomic int64_t wrote_ns; /* tells a slow reader from one that has stopped */
    bool reported_stall, reported_end;

    pthread_mutex_t lock; /* never held while writing */
    pthread_cond_t has_work, has_written;
    struct queue queue;
    uint64_t written; /* the number of the last record */
    size_t in_hand;
    int64_t writing_since_ns; /* 0 while it is not */
    bool closing, ended, failed;
};

static int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static int64_t stalled_ns(const struct output *output)
{
    return output->writing_since_ns ? now_ns() - most(output->writing_since_ns, output->wrote_ns)
                                    : 0;
}

/*
 * Waits for the recording, unless it is far behind, so that it has all that was shown even after
 * kill -9.
 */
static void await_lead(struct output *lead, uint64_t number)
{
    pthread_mutex_lock(&lead->lock);
    int64_t deadline_ns = now_ns() + LEAD_PATIENCE_NS - stalled_ns(lead);

    while (lead->written < number && !lead->ended && lead->queue.bytes < CLOSE_LEAD_BYTES &&
           now_ns() < deadline_ns) {
        pthread_cond_signal(&lead->has_work);
        wait_until(&lead->has_written, &lead->lock, deadline_ns);
    }
    pthread_mutex_unlock(&lead->lock);
}

static bool write_records(struct output *output, const struct batch *batch)
{
    const struct queued *queued;

    if (output->shares_stderr) /* or a message could land in the middle of a line */
        flockfile(stderr);
    STAILQ_FOREACH (queued, batch, link)
        output->sink->put(output->sink, queued->record);
    bool works = output->sink->flush(output->sink);

    if (output->shares_stderr)
        funlockfile(stderr);
    return works;
}

/* Called locked. Returns false when nothing more can be, or is to be, written. */
static bool write_batch(struct output *output)
{
    struct batch batch;
    const struct queued *queued;
    uint64_t number = output->written;

    output->in_hand = queue_take(&output->queue, &batch);
    STAILQ_FOREACH (queued, &batch, link)
        number = queued->number;
    if (output->lead && output->in_hand) {
        pthread_mutex_unlock(&output->lock);
        await_lead(output->lead, number);
        pthread_mutex_lock(&output->lock);
    }
    output->writing_since_ns = now_ns();
    pthread_mutex_unlock(&output->lock);
    bool works = write_records(output, &batch);

    batch_free(&batch);
    pthread_mutex_lock(&output->lock);
    output->written = number;
    output->in_hand = 0;
    output->writing_since_ns = 0;
    pthread_cond_broadcast(&output->has_written);
    return works && !(output->closing && queue_is_empty(&output->queue));
}

static void *write_all(void *argument)
{
    struct output *output = argument;

    prctl(PR_SET_NAME, "gcbpf-output");
    pthread_mutex_lock(&output->lock);
    do {
        if (!output->closing && queue_is_empty(&output->queue))
            wait_until(&output->has_work, &output->lock, now_ns() + IDLE_LOOK_NS);
    } while (write_batch(output));
    output->writing_since_ns = now_ns();
    pthread_mutex_unlock(&output->lock);
    bool closed = output->sink->close(output->sink);

    pthread_mutex_lock(&output->lock);
    queue_clear(&output->queue);
    output->ended = true;
    output->failed = !closed;
    pthread_cond_broadcast(&output->has_written);
    pthread_mutex_unlock(&output->lock);
    return NULL;
}

struct output *output_start(struct sink *sink, const struct output_options *options,
                            struct output *lead)
{
    struct output *output = must_alloc(sizeof(*output));
    struct stream *stream = options->stream;
    struct stat own = {0}, log;

    fstat(stream->fd, &own);
    *output =
        (struct output){.name = stream->name,
                        .goes_on = options->goes_on,
                        .fd = stream->fd,
                        .sink = sink,
                        .lead = lead,
                        .is_file = S_ISREG(own.st_mode),
                        .shares_stderr = !fstat(STDERR_FILENO, &log) && log.st_dev == own.st_dev &&
                                         log.st_ino == own.st_ino};
    if (!output->is_file)
        stream->wrote_ns = &output->wrote_ns;
    pthread_mutex_init(&output->lock, NULL);
    pthread_cond_init(&output->has_work, NULL);
    pthread_cond_init(&output->has_written, NULL);
    queue_init(&output->queue, QUEUE_BYTES);
    if (!thread_start(write_all, output)) {
        complain("cannot start a thread to write %s; raise the limit on processes (`ulimit -u`, "
                 "TasksMax=)",
                 output->name);
        sink->close(sink);
        output->ended = output->failed = true;
    }
    return output;
}

void output_put(struct output *output, const struct record *record)
{
    pthread_mutex_lock(&output->lock);
    if (!output->ended)
        queue_offer(&output->queue, record);
    else
        output->queue.missed++;
    pthread_mutex_unlock(&output->lock);
}

int64_t output_missed_records(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    int64_t records = output->queue.missed;

    pthread_mutex_unlock(&output->lock);
    return records;
}

void output_wake(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    bool has_work = !queue_is_empty(&output->queue);

    pthread_mutex_unlock(&output->lock);
    if (has_work)
        pthread_cond_signal(&output->has_work);
}

bool output_check(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    bool ended = output->ended, failed = output->failed;
    bool stalls = !ended && (output->queue.dropping || stalled_ns(output) >= STALL_NS);

    pthread_mutex_unlock(&output->lock);
    if (stalls && !output->reported_stall)
        complain("%s %s; %s goes on, and what it misses is counted", output->name,
                 output->is_file ? "is not taking writes fast enough"
                                 : "is not being read fast enough",
                 output->goes_on ? output->goes_on : "tracing");
    if (ended && output->goes_on && !output->reported_end)
        complain("%s %s; %s goes on", output->name, failed ? "gets nothing more" : "was closed",
                 output->goes_on);
    output->reported_stall |= stalls;
    output->reported_end = ended;
    return !ended || output->goes_on;
}

void output_close(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    output->closing = true;
    pthread_cond_signal(&output->has_work);
    pthread_mutex_unlock(&output->lock);
}

/* Called locked. For as long as it writes something every so often. */
static void await_end(struct output *output, int64_t patience_ns, int64_t deadline_ns)
{
    while (!output->ended && stalled_ns(output) < patience_ns && now_ns() < deadline_ns)
        wait_until(&output->has_written, &output->lock,
                   least(now_ns() + patience_ns - stalled_ns(output), deadline_ns));
}

/* Called locked. A wider pipe keeps the end of the output for a reader that comes back later. */
static void widen_and_await_end(struct output *output, int bytes, int64_t longest_ns)
{
    int size = fcntl(output->fd, F_GETPIPE_SZ);

    if (size > 0)
        fcntl(output->fd, F_SETPIPE_SZ, size < bytes ? bytes : 2 * size);
    if (output->writing_since_ns)
        output->writing_since_ns = now_ns();
    await_end(output, READER_PATIENCE_NS / 4, now_ns() + longest_ns);
}

static void await_reader(struct output *output)
{
    await_end(output, READER_PATIENCE_NS, now_ns() + SLOW_READER_NS);
    if (!output->ended)
        widen_and_await_end(output, LARGEST_PIPE_BYTES / 2, READER_PATIENCE_NS);
    if (output->ended)
        return;
    queue_shed(&output->queue);
    widen_and_await_end(output, LARGEST_PIPE_BYTES, SLOW_READER_NS);
}

bool output_await_end(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    if (output->is_file)
        await_end(output, FILE_PATIENCE_NS, INT64_MAX);
    else
        await_reader(output);
    bool succeeded = !output->failed;

    if (!output->ended) {
        complain("gave up on %s, which lacks up to %" PRId64 " records", output->name,
                 queue_clear(&output->queue) + (int64_t)output->in_hand);
        leave_thread_behind();
        succeeded = output->goes_on && !output->is_file;
    }
    pthread_mutex_unlock(&output->lock);
    return succeeded;
}

void output_free(struct output *output)
{
    pthread_cond_destroy(&output->has_work);
    pthread_cond_destroy(&output->has_written);
    pthread_mutex_destroy(&output->lock);
    free(output);
}
