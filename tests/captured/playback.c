/* Replays a capture's events, with a resolver that gives the captured answers. */
#include "playback.h"

#include <stdlib.h>
#include <string.h>

#include "capture/gather.h"

struct player {
    struct resolver resolver;
    GROWING(struct answer) answers;
    struct thread_identity identity;
};

static struct answer *find(struct resolver *resolver, uint32_t question, uint64_t key)
{
    LIST_EACH (answer, ((struct player *)resolver)->answers)
        if (answer->question == question && answer->key == key)
            return answer;
    return NULL;
}

static const char *text_of(const struct answer *answer, struct arena *arena)
{
    return answer ? arena_copy(arena, answer->text) : NULL;
}

static const char *tell_name(struct resolver *resolver, enum question question, uint64_t key,
                             struct arena *arena)
{
    return text_of(find(resolver, question, key), arena);
}

static const struct thread_identity *tell_thread(struct resolver *resolver,
                                                 struct thread_clues clues)
{
    struct player *player = (struct player *)resolver;
    struct answer *answer = find(resolver, ASK_THREAD, (uint64_t)clues.ns_tid);

    if (!answer)
        return NULL;
    player->identity = (struct thread_identity){answer->tid & INT32_MAX,
                                                (enum role)((uint32_t)answer->number % ROLES),
                                                answer->text, answer->works, false};
    return &player->identity;
}

static bool tell_poll(struct resolver *resolver, const struct arrival *arrival)
{
    return find(resolver, ASK_POLL, arrival_key(arrival));
}

static const char *tell_method(struct resolver *resolver, const struct arrival *arrival,
                               struct arena *arena)
{
    return text_of(find(resolver, ASK_METHOD, arrival_key(arrival)), arena);
}

static const char *tell_running_method(struct resolver *resolver, const struct sample_event *sample,
                                       struct arena *arena)
{
    return text_of(find(resolver, ASK_RUNNING_METHOD, sample_key(sample)), arena);
}

static text_list tell_java_stack(struct resolver *resolver, const struct stack_event *stack,
                                 struct arena *arena)
{
    text_list frames = {arena_alloc(arena, MAX_JAVA_FRAMES * sizeof(char *)), 0};

    for (const struct answer *answer;
         frames.count < MAX_JAVA_FRAMES &&
         (answer = find(resolver, ASK_JAVA_FRAME, frame_key(stack, frames.count)));)
        frames.items[frames.count++] = text_of(answer, arena);
    return frames;
}

static int tell_activity(struct resolver *resolver, const struct sample_event *sample)
{
    const struct answer *answer = find(resolver, ASK_ACTIVITY, sample_key(sample));

    return answer ? name_index(activity_names, answer->text) : UNKNOWN;
}

/* Returns the next chunk of that kind, in a block of its own size for free(), or NULL. */
static void *next_chunk(const char **at, const char *end, enum chunk_kind kind, size_t *bytes)
{
    struct chunk chunk;

    while ((size_t)(end - *at) >= sizeof(chunk)) {
        const char *body = *at + sizeof(chunk);

        memcpy(&chunk, *at, sizeof(chunk));
        size_t padded = ((size_t)chunk.bytes + 7) / 8 * 8;

        if (padded > (size_t)(end - body))
            break;
        *at = body + padded;
        *bytes = chunk.bytes;
        if (chunk.kind == kind)
            return memcpy(must_alloc(chunk.bytes), body, chunk.bytes);
    }
    return NULL;
}

static bool read_chunk(const char **at, const char *end, enum chunk_kind kind, void *into,
                       size_t size)
{
    size_t bytes;
    void *body = next_chunk(at, end, kind, &bytes);
    bool fits = body && bytes == size;

    if (fits)
        memcpy(into, body, size);
    free(body);
    return fits;
}

/* As the BPF programs send it. */
static bool is_whole(const struct event_head *event, size_t bytes)
{
    const size_t before_gcs = offsetof(struct pause_event, gcs);

    if (bytes < sizeof(*event) || event->type > EVENT_HELD)
        return false;
    if (event->type != EVENT_PAUSE)
        return bytes == chunk_sizes[event->type];
    return bytes >= before_gcs &&
           bytes ==
               before_gcs +
                   sizeof(struct gc_entry) *
                       min_ns(((const struct pause_event *)(const void *)event)->gc_count, MAX_GCS);
}

static void play_events(struct playback *playback, struct assembly *assembly, const char *at,
                        const char *end)
{
    struct gathering gathering = {0};
    struct raw beat = {.kind = RAW_BEAT};
    size_t bytes;

    for (struct event_head *event; (event = next_chunk(&at, end, CHUNK_EVENT, &bytes));
         free(event)) {
        if (!is_whole(event, bytes) || (playback->edit && !playback->edit(event, bytes)))
            continue;
        /* A holdup is sent as it ends, and so all before it has come. */
        if (event->type == EVENT_HOLDUP && (int64_t)event->pause_ns - beat.beat.now_ns > SECOND) {
            beat.beat.now_ns = (int64_t)event->pause_ns;
            assemble(assembly, &beat);
        }
        struct raw *raw = gather(&gathering, event, bytes, playback->room_bytes);

        if (raw)
            assemble(assembly, raw);
        free(raw);
    }
    gathering_free(&gathering);
}

static bool read_start(const char *at, const char *end, struct traits *traits)
{
    uint32_t sizes[COUNT_OF(chunk_sizes)];

    if (!read_chunk(&at, end, CHUNK_SIZES, sizes, sizeof(sizes)) ||
        memcmp(sizes, chunk_sizes, sizeof(sizes)) != 0 ||
        !read_chunk(&at, end, CHUNK_TRAITS, traits, sizeof(*traits)))
        return false;
    traits->collector[sizeof(traits->collector) - 1] = '\0';
    traits->pid &= INT32_MAX;
    traits->fault_ns &= INT32_MAX;
    traits->page_bytes &= INT32_MAX;
    traits->attached_ns &= INT64_MAX >> 5;
    traits->gc_workers = least(traits->gc_workers, INT32_MAX);
    for (size_t i = offsetof(struct traits, exact); i < sizeof(*traits); i++)
        ((uint8_t *)traits)[i] &= 1; /* the rest are bools */
    return true;
}

bool play(struct playback *playback, const void *capture, size_t bytes)
{
    struct player player = {.resolver = {tell_name, tell_thread, tell_poll, tell_method,
                                         tell_running_method, tell_java_stack, tell_activity}};
    const char *at = capture, *end = at + bytes;
    struct traits traits;
    struct answer answer;

    if (!read_start(at, end, &traits))
        return false;
    traits.sampling &= !playback->does_not_sample;
    while (!playback->answers_nothing &&
           read_chunk(&at, end, CHUNK_ANSWER, &answer, sizeof(answer))) {
        answer.text[sizeof(answer.text) - 1] = '\0';
        if (playback->edit_answer)
            playback->edit_answer(&answer);
        if (!find(&player.resolver, answer.question, answer.key))
            *APPEND(player.answers) = answer;
    }
    struct assembly *assembly =
        assembly_new(&traits, &player.resolver, playback->handler, playback->context);

    play_events(playback, assembly, capture, end);
    assembly_finish(assembly, (struct beat){0}, ENDED_BY_TRACE);
    playback->lost = assembly->lost;
    playback->thread_ns = assembly->thread_ns;
    playback->made_up_ns = assembly->made_up_ns;
    assembly_free(assembly);
    free(player.answers.items);
    return true;
}
