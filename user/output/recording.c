#include "output/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/utf8.h"
#include "format/json/json.h"
#include "model/copy.h"

#define GZIP_START "\x1f\x8b\x08"
#define PLAIN_START "{\"type\":\"header\""
#define NAME_IS_TAKEN                                                                              \
    "what has its name now is not an empty file of root or of the same owner; remove that, and "   \
    "give logrotate `nocreate`"

struct recording {
    struct sink sink;
    struct stream *stream;
    int directory; /* held open, since its path may later lead somewhere that root must not write */
    const char *file_name;
    bool reported_obstacle;

    /* Lines are kept until they are known to have landed in a file that still has its start. */
    FILE *lines;
    char *text;
    size_t bytes;

    /* What a new file starts with, as of the first of those lines. */
    struct record *header;
    GROWING(struct record *) jvms;
};

static void put_line(FILE *out, const struct record *record)
{
    json_record(out, record);
    putc_unlocked('\n', out);
}

/* The JVMs keep their times, which are before the header's: so a reader knows a continuation. */
static void put_start(struct recording *recording)
{
    if (!recording->header)
        return;
    recording->header->time_ns = clock_ns(CLOCK_REALTIME);
    put_line(recording->stream->file, recording->header);
    LIST_EACH (jvm, recording->jvms)
        put_line(recording->stream->file, *jvm);
}

/* Ends the present file properly, and goes on in `fd`, which may be open on that same file. */
static void start_again(struct recording *recording, int fd)
{
    const char *name = recording->stream->name;
    bool closed = stream_close(recording->stream);

    recording->stream = stream_over(fd, name);
    recording->stream->reported = !closed;
    if (!closed || ftruncate(fd, 0))
        recording->stream->error = errno ? errno : EIO;
    put_start(recording);
}

/* An empty file that logrotate has made will do, if it is no link and no stranger's. */
static int open_successor(const struct recording *recording, const struct stat *old,
                          const struct stat *found)
{
    const int flags = O_RDWR | O_APPEND | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    struct stat opened;

    if (!found) {
        int fd = openat(recording->directory, recording->file_name, flags | O_CREAT | O_EXCL,
                        old->st_mode & 0666);

        if (fd >= 0 && fchown(fd, old->st_uid, old->st_gid))
            debug("%s keeps its owner: %s", recording->stream->name, strerror(errno));
        return fd;
    }
    int fd =
        S_ISREG(found->st_mode) ? openat(recording->directory, recording->file_name, flags) : -1;

    if (fd >= 0 && !fstat(fd, &opened) && S_ISREG(opened.st_mode) && !opened.st_size &&
        opened.st_nlink == 1 && (opened.st_uid == old->st_uid || opened.st_uid == geteuid()))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static void meet_obstacle(struct recording *recording, const struct stat *old, const char *why)
{
    struct stream *stream = recording->stream;

    if (!old->st_nlink) { /* nobody could ever read what went there */
        complain("%s was removed, and cannot be made again: %s", stream->name, why);
        stream->error = ENOENT;
        stream->reported = true;
    } else if (!recording->reported_obstacle) {
        complain("%s was moved, and the recording goes on in the moved file: %s", stream->name,
                 why);
    }
}

static void follow_rename(struct recording *recording)
{
    struct stat old, found;
    bool exists = !fstatat(recording->directory, recording->file_name, &found, AT_SYMLINK_NOFOLLOW);

    if ((!exists && errno != ENOENT) || fstat(recording->stream->fd, &old) ||
        (exists && found.st_dev == old.st_dev && found.st_ino == old.st_ino))
        return;
    int fd = open_successor(recording, &old, exists ? &found : NULL);

    if (fd >= 0)
        start_again(recording, fd);
    else if (!exists && errno == EEXIST) /* logrotate has just made one */
        return;
    else
        meet_obstacle(recording, &old, exists ? NAME_IS_TAKEN : strerror(errno));
    recording->reported_obstacle = fd < 0;
}

static bool has_its_start(const struct stream *stream)
{
    const char *start = stream->gzip ? GZIP_START : PLAIN_START;
    char found[sizeof(PLAIN_START)] = "";

    return pread(stream->fd, found, strlen(start), 0) < 0 || same_text(found, start);
}

static bool write_lines(struct recording *recording)
{
    fflush(recording->lines);
    fwrite(recording->text, 1, recording->bytes, recording->stream->file);
    return stream_flush(recording->stream);
}

static bool flush_sink(struct sink *sink)
{
    struct recording *recording = (struct recording *)sink;

    if (!recording->stream->error)
        follow_rename(recording);
    bool works = write_lines(recording);

    /* Checked afterwards, as a truncation can come at any moment, and cuts a gzip stream in two. */
    if (works && recording->header && !has_its_start(recording->stream)) {
        int fd = fcntl(recording->stream->fd, F_DUPFD_CLOEXEC, 0);

        if (fd < 0)
            return true; /* the lines are kept for the next try */
        start_again(recording, fd);
        works = write_lines(recording);
    }
    rewind(recording->lines);
    return works;
}

static void forget_jvm(struct recording *recording, const char *jvm_id)
{
    size_t kept = 0;

    LIST_EACH (jvm, recording->jvms) {
        if (same_text((*jvm)->jvm_id, jvm_id))
            free(*jvm);
        else
            recording->jvms.items[kept++] = *jvm;
    }
    recording->jvms.count = kept;
}

static void put_record(struct sink *sink, const struct record *record)
{
    struct recording *recording = (struct recording *)sink;

    put_line(recording->lines, record);
    if (!record_frames(record))
        return;
    flush_sink(sink);
    forget_jvm(recording, record->jvm_id);
    if (record->type == RECORD_JVM) {
        struct record *first = *APPEND(recording->jvms) = record_copy(record, NULL);

        first->jvm.is_update = false;
    } else if (record->type == RECORD_HEADER) {
        recording->header = record_copy(record, NULL);
    }
}

static bool close_sink(struct sink *sink)
{
    struct recording *recording = (struct recording *)sink;

    write_lines(recording);
    bool closed = stream_close(recording->stream);

    LIST_EACH (jvm, recording->jvms)
        free(*jvm);
    free(recording->jvms.items);
    free(recording->header);
    fclose(recording->lines);
    free(recording->text);
    if (recording->directory >= 0)
        close(recording->directory);
    free(recording);
    return closed;
}

struct sink *recording_sink(struct stream *stream)
{
    struct recording *recording = must_alloc(sizeof(*recording));
    char *path = must_copy(stream->name);
    const char *slash = strrchr(stream->name, '/');

    *recording =
        (struct recording){.sink = {put_record, flush_sink, close_sink},
                           .stream = stream,
                           .directory = open_at(AT_FDCWD, dirname(path), O_PATH | O_DIRECTORY),
                           .file_name = slash ? slash + 1 : stream->name};
    free(path);
    recording->lines = open_memstream(&recording->text, &recording->bytes);
    if (!recording->lines)
        abort();
    return &recording->sink;
}
