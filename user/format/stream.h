/* Where output goes: a standard stream, or a file that is created with care and may be gzipped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct stream {
    FILE *file;
    const char *name;
    int fd;
    struct gzFile_s *gzip;
    int error; /* the first, after which nothing more is written */
    bool is_pipe, dirty, reported;
    bool is_pending, force;    /* its file is yet to be created, and how */
    _Atomic int64_t *wrote_ns; /* if set, writes are small, and the time of each is stored there */
};

struct stream *stream_standard(int fd);
/* "-" is stdout. Reports why, and returns NULL, if the file cannot be created. */
struct stream *stream_create(const char *path, bool force);
/* The same at its first write, so that no file is made or replaced if there is none. */
struct stream *stream_create_later(const char *path, bool force);
struct stream *stream_over(int fd, const char *path); /* a file that is open already */
/* False once nothing more can be written. An error other than a closed pipe is reported. */
bool stream_flush(struct stream *stream);
/* False only after an error that was reported. */
bool stream_close(struct stream *stream);
bool stream_wants_colour(const struct stream *stream);
