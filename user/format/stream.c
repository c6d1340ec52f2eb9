#include "format/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/utf8.h"

#define BUFFER_BYTES 65536
#define FAST_GZIP "wb3"

static int create(const char *path, bool force);

static void compress_if_named_so(struct stream *stream)
{
    if (ends_with(stream->name, ".gz"))
        stream->gzip = gzdopen(stream->fd, FAST_GZIP);
}

static void create_pending(struct stream *stream)
{
    stream->is_pending = false;
    stream->fd = create(stream->name, stream->force);
    stream->reported = stream->fd < 0;
    stream->error = stream->fd < 0 ? EBADF : 0;
    compress_if_named_so(stream);
}

static ssize_t write_out(void *cookie, const char *bytes, size_t length)
{
    struct stream *stream = cookie;

    if (stream->is_pending)
        create_pending(stream);
    stream->dirty = true;
    for (size_t done = 0; done < length && !stream->error;) {
        size_t piece = stream->wrote_ns && length - done > PIPE_BUF ? PIPE_BUF : length - done;
        ssize_t count = stream->gzip ? gzwrite(stream->gzip, bytes + done, (unsigned)piece)
                                     : write(stream->fd, bytes + done, piece);

        if (count > 0 && stream->wrote_ns)
            *stream->wrote_ns = clock_ns(CLOCK_MONOTONIC);
        if (count > 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = stream->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR || stream->gzip)
            stream->error = errno ? errno : EIO;
    }
    return (ssize_t)length;
}

static struct stream *wrap(int fd, const char *name)
{
    struct stream *stream = must_alloc(sizeof(*stream) + BUFFER_BYTES);
    struct stat status;

    *stream = (struct stream){
        .file = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_out}),
        .name = name,
        .fd = fd,
        .is_pipe = !fstat(fd, &status) && S_ISFIFO(status.st_mode)};
    setvbuf(stream->file, (char *)(stream + 1), _IOFBF, BUFFER_BYTES);
    return stream;
}

struct stream *stream_standard(int fd)
{
    return wrap(fd, fd == STDOUT_FILENO ? "standard output" : "standard error");
}

struct stream *stream_over(int fd, const char *path)
{
    struct stream *stream = wrap(fd, path);

    compress_if_named_so(stream);
    return stream;
}

/* Root writes where the caller may have planted something, so nothing that exists is trusted. */
static int create(const char *path, bool force)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NOCTTY;
    struct stat status;
    struct caller caller;
    bool exists = !lstat(path, &status);

    if (exists && S_ISLNK(status.st_mode)) {
        complain("%s is a symbolic link; give the path of the file itself", path);
        return -1;
    }
    if (exists && S_ISREG(status.st_mode) && !force) {
        complain("%s exists; add --force to replace it", path);
        return -1;
    }
    bool special = exists && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));

    /* Replaced rather than truncated, so that a hard link gives nothing away. */
    if (exists && S_ISREG(status.st_mode))
        unlink(path);
    /* Appending and readable, so that a truncation leaves no hole and can be seen. */
    int fd = open(path, flags | (special ? O_WRONLY : O_RDWR | O_APPEND | O_CREAT | O_EXCL), 0666);

    if (fd < 0)
        complain("cannot create %s: %s", path,
                 strerror(exists && S_ISDIR(status.st_mode) ? EISDIR : errno));
    else if (!special && sudo_caller(&caller) && fchown(fd, caller.uid, caller.gid))
        complain("%s stays root's: %s", path, strerror(errno));
    return fd;
}

struct stream *stream_create(const char *path, bool force)
{
    if (!strcmp(path, "-"))
        return stream_standard(STDOUT_FILENO);
    int fd = create(path, force);

    return fd < 0 ? NULL : stream_over(fd, path);
}

struct stream *stream_create_later(const char *path, bool force)
{
    if (!strcmp(path, "-"))
        return stream_standard(STDOUT_FILENO);
    struct stream *stream = wrap(-1, path);

    stream->is_pending = true;
    stream->force = force;
    return stream;
}

static bool report(struct stream *stream)
{
    if (stream->error && stream->error != EPIPE && !stream->reported) {
        complain("cannot write %s: %s", stream->name, strerror(stream->error));
        stream->reported = true;
    }
    return !stream->error;
}

bool stream_flush(struct stream *stream)
{
    struct pollfd reader_gone = {.fd = stream->fd};

    fflush(stream->file);
    if (stream->gzip && stream->dirty && !stream->error &&
        gzflush(stream->gzip, Z_SYNC_FLUSH) != Z_OK)
        stream->error = errno ? errno : EIO;
    /* With nothing to write, a closed pipe would otherwise go unnoticed until the next pause. */
    if (stream->is_pipe && !stream->dirty && !stream->error && poll(&reader_gone, 1, 0) > 0)
        stream->error = EPIPE;
    stream->dirty = false;
    return report(stream);
}

bool stream_close(struct stream *stream)
{
    fclose(stream->file);
    bool closed = stream->gzip ? gzclose(stream->gzip) == Z_OK
                               : stream->fd <= STDERR_FILENO || !close(stream->fd);

    if (!closed && !stream->error)
        stream->error = errno ? errno : EIO;
    report(stream);
    bool succeeded = !stream->reported;

    free(stream);
    return succeeded;
}

bool stream_wants_colour(const struct stream *stream)
{
    const char *no_colour = getenv("NO_COLOR");

    return isatty(stream->fd) && !(no_colour && *no_colour) && !same_text(getenv("TERM"), "dumb");
}
