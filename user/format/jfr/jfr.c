#include "format/jfr/jfr.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/utf8.h"
#include "format/jfr/jdk_events.h"
#include "format/jfr/own_events.h"

/* What the JDK's events need of a `jvm` record. */
struct known_jvm {
    int64_t heap_max_bytes;
    long release;
    int64_t seq_offset, last_seq;
    struct cpu_use cpu;
    UT_hash_handle hh;
};

struct jfr {
    struct sink sink;
    struct stream *stream;
    struct jfr_file *file;
    struct known_jvm *jvms;
    struct arena kept, scratch;
};

static struct known_jvm *jvm_of(struct jfr *jfr, const struct record *record)
{
    const char *id = or_else(record->jvm_id, "");
    struct known_jvm *jvm;

    HASH_FIND_STR(jfr->jvms, id, jvm);
    if (!jvm && record->type == RECORD_JVM) {
        jvm = arena_alloc(&jfr->kept, sizeof(*jvm));
        jvm->heap_max_bytes = record->jvm.sizes.heap_max_bytes;
        jvm->release = jvm_release(&record->jvm);
        id = arena_copy(&jfr->kept, id);
        HASH_ADD_KEYPTR(hh, jfr->jvms, id, strlen(id), jvm);
    }
    return jvm;
}

/* Views join events by safepoint id, so a JVM's second trace continues the first one's ids. */
static void renumber(struct known_jvm *jvm, struct record *record)
{
    struct pause *pause =
        record->type == RECORD_OPEN_PAUSE ? &record->open_pause.so_far : &record->pause;

    if (record->type == RECORD_JVM && !record->jvm.is_update)
        jvm->seq_offset = jvm->last_seq;
    if ((record->type == RECORD_PAUSE || record->type == RECORD_OPEN_PAUSE) && pause->seq > 0) {
        add_known(&pause->seq, jvm->seq_offset);
        jvm->last_seq = most(jvm->last_seq, pause->seq);
    }
}

static void add_split(struct cpu_use *sum, const struct pause *pause)
{
    if (!pause->gc.count || least(pause->cpu.user_ns, pause->cpu.system_ns) == UNKNOWN)
        return;
    add_known(&sum->system_ns, pause->cpu.system_ns);
    add_known(&sum->on_cpu_ns, pause->cpu.user_ns + pause->cpu.system_ns);
}

static void put_record(struct sink *sink, const struct record *original)
{
    struct jfr *jfr = (struct jfr *)sink;
    struct record record = *original;
    struct known_jvm unknown = {.heap_max_bytes = UNKNOWN}, *jvm = jvm_of(jfr, &record);

    jvm = jvm ? jvm : &unknown;
    renumber(jvm, &record);
    if (record.type == RECORD_PAUSE)
        add_split(&jvm->cpu, &record.pause);
    struct jfr_source source = {jfr->file,           &record,      &jfr->scratch,
                                jvm->heap_max_bytes, jvm->release, &jvm->cpu};

    arena_reset(&jfr->scratch);
    if (record.type == RECORD_PAUSE)
        jdk_events_of_pause(&source);
    else if (record.type == RECORD_COLLECTION)
        jdk_events_of_collection(&source);
    own_events_of(&source);
}

static bool close_sink(struct sink *sink)
{
    struct jfr *jfr = (struct jfr *)sink;

    jfr_file_end(jfr->file);
    bool closed = stream_close(jfr->stream);

    HASH_CLEAR(hh, jfr->jvms);
    arena_free(&jfr->kept);
    arena_free(&jfr->scratch);
    free(jfr);
    return closed;
}

struct sink *jfr_sink(struct stream *stream)
{
    struct jfr *jfr = must_alloc(sizeof(*jfr));

    *jfr = (struct jfr){.sink = {put_record, sink_has_no_buffer, close_sink},
                        .stream = stream,
                        .file = jfr_file_new(stream->file, jfr_types)};
    return &jfr->sink;
}
