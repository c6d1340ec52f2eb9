#include "format/perfetto/tracks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "base/utf8.h"
#include "format/json/json.h"
#include "model/place.h"

/* Past any real id: for tracks that are not threads, and for a PID that two JVMs share. */
#define FIRST_MADE_UP_ID 5000000
#define KEY_BYTES 256
#define MAX_ROWS_OF_A_NAME 16

/* A process or a thread of the trace. */
struct track {
    int64_t id;
    const char *name;  /* a process's */
    int64_t offset_ns; /* a process's: from its host's clock to the time of day */
    bool has_offset;
    struct stamp latest; /* a thread's outermost slice */
    UT_hash_handle hh;
};

struct tracks {
    struct spool *spool;
    struct track *all;
    struct arena kept, scratch;
    int64_t next_id, offset_ns; /* the latest that was known */
};

struct tracks *tracks_new(struct spool *spool)
{
    struct tracks *tracks = must_alloc(sizeof(*tracks));

    *tracks = (struct tracks){.spool = spool, .next_id = FIRST_MADE_UP_ID};
    return tracks;
}

FILE *start_event(struct row row, char phase, const char *name, struct stamp stamp)
{
    FILE *out = spool_event(row.tracks->spool, stamp);

    fprintf(out, "\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":", phase,
            row.process->id, row.tid);
    json_text(out, or_else(name, "unknown"));
    return out;
}

static void name_track(struct row row, const char *kind, const char *name)
{
    FILE *out = start_event(row, 'M', kind, (struct stamp){.kind = STAMP_NONE});

    fputs(",\"args\":{\"name\":", out);
    json_text(out, name);
    fputs("}}", out);
}

/* Only now, since a pod's name may come at any time. */
void tracks_end(struct tracks *tracks)
{
    for (struct track *track = tracks->all; track; track = track->hh.next)
        if (track->name)
            name_track((struct row){tracks, track, 0}, "process_name", track->name);
    HASH_CLEAR(hh, tracks->all);
    arena_free(&tracks->kept);
    arena_free(&tracks->scratch);
    free(tracks);
}

/* A new one has the id 0. */
static struct track *find_track(struct tracks *tracks, const char *key)
{
    struct track *track;

    HASH_FIND_STR(tracks->all, key, track);
    if (!track) {
        track = arena_alloc(&tracks->kept, sizeof(*track));
        key = arena_copy(&tracks->kept, key);
        HASH_ADD_KEYPTR(hh, tracks->all, key, strlen(key), track);
    }
    return track;
}

static const char *process_name(struct tracks *tracks, const struct record *record)
{
    struct jvm_info jvm = jvm_as_told_by(record).jvm;
    const char *place = container_in_words(&jvm.place, &tracks->scratch);

    place = or_else(place, jvm.place.unit);
    return arena_printf(&tracks->kept, "%s (PID %s on %s%s%s)", or_else(jvm.name, "JVM"),
                        brief_count(record->pid).text, or_else(jvm.host, "?"), place ? ", " : "",
                        or_else(place, ""));
}

struct row process_of(struct tracks *tracks, const struct record *record)
{
    struct arena *arena = &tracks->scratch;

    arena_reset(arena);
    struct track *process =
        find_track(tracks, arena_printf(arena, "jvm %s", or_else(record->jvm_id, "")));

    if (!process->id) {
        struct track *pid = find_track(tracks, arena_printf(arena, "pid %" PRId64, record->pid));

        pid->id = process->id = !pid->id && record->pid > 0 ? record->pid : tracks->next_id++;
    }
    if (!process->name || record->type == RECORD_JVM)
        process->name = process_name(tracks, record);
    return (struct row){tracks, process, 0};
}

static struct track *thread_of(struct row process, int64_t tid, const char *name)
{
    struct tracks *tracks = process.tracks;
    int64_t pid = process.process->id;
    char key[KEY_BYTES];

    snprintf(key, sizeof(key), "%" PRId64 " %" PRId64 " %s", pid, tid, tid > 0 ? "" : name);
    struct track *thread = find_track(tracks, arena_copy(&tracks->scratch, key));

    if (!thread->id) {
        process.tid = thread->id = tid > 0 && pid < FIRST_MADE_UP_ID ? tid : tracks->next_id++;
        name_track(process, "thread_name", name);
    }
    return thread;
}

struct row row_of(struct row process, int64_t tid, const char *name)
{
    process.tid = thread_of(process, tid, name)->id;
    return process;
}

/* Slices that begin together nest, as the looks at one pause do. */
static bool take_room(struct track *thread, struct stamp slice)
{
    if (slice.start_ns == thread->latest.start_ns)
        slice.end_ns = most(slice.end_ns, thread->latest.end_ns);
    else if (slice.start_ns < thread->latest.end_ns)
        return false;
    thread->latest = slice;
    return true;
}

struct row row_with_room(struct row process, const char *name, struct stamp slice)
{
    struct track *thread = thread_of(process, 0, name);

    for (int row = 2; !take_room(thread, slice) && row <= MAX_ROWS_OF_A_NAME; row++)
        thread =
            thread_of(process, -row, arena_printf(&process.tracks->scratch, "%s (%d)", name, row));
    process.tid = thread->id;
    return process;
}

int64_t dated_ns(struct row process, const struct record *record, int64_t start_ns, int64_t age_ns)
{
    struct track *clock = process.process;
    bool is_dated = record->time_ns != UNKNOWN && age_ns != UNKNOWN;

    if (start_ns == UNKNOWN)
        return is_dated ? most(record->time_ns - age_ns, 0) : UNKNOWN;
    /* Fixed once, so that a step of the wall clock cannot make slices overlap. */
    if (!clock->has_offset) {
        if (is_dated)
            process.tracks->offset_ns = record->time_ns - age_ns - start_ns;
        clock->offset_ns = process.tracks->offset_ns;
        clock->has_offset = true;
    }
    return most(start_ns + clock->offset_ns, 0);
}
