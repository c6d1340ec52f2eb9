#include "format/perfetto/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/units.h"
#include "base/utf8.h"
#include "format/json/json.h"

/* 26 days. Up to here, microseconds in a double round back to the same nanoseconds. */
#define LONGEST_EXACT_NS (INT64_C(1) << 51)

struct spool {
    FILE *file; /* for each event, a stamp and a line */
    const char *directory;
    int64_t first_ns, last_ns;
    bool has_events;
};

struct spool *spool_new(void)
{
    struct spool *spool = must_alloc(sizeof(*spool));

    *spool = (struct spool){.directory = or_else(getenv("TMPDIR"), "/tmp"), .first_ns = INT64_MAX};
    int fd = open(spool->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd < 0) { /* as in a container with a read-only root */
        spool->directory = "memory";
        fd = memfd_create("trace", MFD_CLOEXEC);
    }
    spool->file = fd < 0 ? NULL : fdopen(fd, "w+");
    if (!spool->file) {
        complain("cannot keep the trace's events: %s", strerror(errno));
        exit(STATUS_FAILED);
    }
    return spool;
}

FILE *spool_event(struct spool *spool, struct stamp stamp)
{
    stamp.start_ns = most(stamp.start_ns, 0);
    stamp.end_ns = most(stamp.end_ns, stamp.start_ns);
    if (stamp.kind == STAMP_INSTANT || stamp.kind == STAMP_SLICE)
        spool->first_ns = least(spool->first_ns, stamp.start_ns);
    spool->last_ns = most(spool->last_ns, stamp.end_ns);
    if (spool->has_events)
        putc_unlocked('\n', spool->file);
    spool->has_events = true;
    fwrite(&stamp, sizeof(stamp), 1, spool->file);
    return spool->file;
}

/* A longer trace has whole microseconds, which are exact. Cutting both ends keeps the nesting. */
static int64_t trace_time(const struct spool *spool, int64_t time_ns)
{
    int64_t ns = most(time_ns - spool->first_ns, 0);

    return spool->last_ns - spool->first_ns < LONGEST_EXACT_NS ? ns : ns - ns % US;
}

static void put_microseconds(FILE *out, const char *key, int64_t ns)
{
    fprintf(out, "\"%s\":%" PRId64 ".%03" PRId64 ",", key, ns / US, ns % US);
}

static void copy_events(struct spool *spool, FILE *out)
{
    const char *separator = "\n{";
    struct stamp stamp;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t bytes;

    while (!ferror(out) && fread(&stamp, sizeof(stamp), 1, spool->file) == 1 &&
           (bytes = getline(&line, &capacity, spool->file)) > 0) {
        int64_t start_ns = trace_time(spool, stamp.start_ns);

        fputs(separator, out);
        separator = ",\n{";
        if (stamp.kind != STAMP_NONE)
            put_microseconds(out, "ts", start_ns);
        if (stamp.kind == STAMP_SLICE)
            put_microseconds(out, "dur", trace_time(spool, stamp.end_ns) - start_ns);
        fwrite(line, 1, (size_t)bytes - (line[bytes - 1] == '\n'), out);
    }
    free(line);
}

static void put_trace(struct spool *spool, FILE *out)
{
    fputs("{\"displayTimeUnit\":\"ms\",\"otherData\":{\"start_time\":", out);
    json_text(out, spool->first_ns == INT64_MAX ? NULL : rfc3339(spool->first_ns).text);
    fputs("},\"traceEvents\":[", out);
    copy_events(spool, out);
    fputs("\n]}\n", out);
}

bool spool_end(struct spool *spool, FILE *out)
{
    bool is_whole = !fseek(spool->file, 0, SEEK_SET) && !ferror(spool->file);

    if (is_whole)
        put_trace(spool, out);
    is_whole = is_whole && !ferror(spool->file);
    if (!is_whole)
        complain("cannot keep the trace's events in %s; set TMPDIR to a directory with room",
                 spool->directory);
    fclose(spool->file);
    free(spool);
    return is_whole;
}
