/* Linked around gcbpf's own functions, this writes a capture of one JVM to $GCBPF_CAPTURE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "capture/gather.h"
#include "capture_file.h"

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name)

WRAP(gather);
WRAP(assembly_new);

static FILE *out;
static struct resolver *live;

static void put_chunk(enum chunk_kind kind, const void *body, size_t bytes)
{
    flockfile(out);
    fwrite(&(struct chunk){kind, (uint32_t)bytes}, sizeof(struct chunk), 1, out);
    fwrite(body, 1, bytes, out);
    fwrite(&(uint64_t){0}, 1, -bytes % 8, out);
    funlockfile(out);
}

__attribute__((constructor)) static void open_capture(void)
{
    out = fopen(or_else(getenv("GCBPF_CAPTURE"), "capture"), "we");
    if (!out)
        abort();
    put_chunk(CHUNK_SIZES, chunk_sizes, sizeof(chunk_sizes));
}

static const char *put_answer(struct answer answer, const char *text)
{
    if (text) {
        snprintf(answer.text, sizeof(answer.text), "%s", text);
        put_chunk(CHUNK_ANSWER, &answer, sizeof(answer));
    }
    return text;
}

static bool put_bool(uint32_t question, uint64_t key, bool is_true)
{
    return put_answer((struct answer){.question = question, .key = key}, is_true ? "" : NULL);
}

static const char *ask_name(struct resolver *self __attribute__((unused)), enum question question,
                            uint64_t key, struct arena *arena)
{
    return put_answer((struct answer){.question = question, .key = key},
                      live->name(live, question, key, arena));
}

static const struct thread_identity *ask_thread(struct resolver *self __attribute__((unused)),
                                                struct thread_clues clues)
{
    const struct thread_identity *found = live->thread(live, clues);

    if (found)
        put_answer((struct answer){.question = ASK_THREAD,
                                   .key = (uint64_t)clues.ns_tid,
                                   .number = (int32_t)found->role,
                                   .tid = found->tid,
                                   .works = found->works},
                   found->name);
    return found;
}

static bool ask_poll(struct resolver *self __attribute__((unused)), const struct arrival *arrival)
{
    return put_bool(ASK_POLL, arrival_key(arrival), live->stopped_at_poll(live, arrival));
}

static const char *ask_method(struct resolver *self __attribute__((unused)),
                              const struct arrival *arrival, struct arena *arena)
{
    return put_answer((struct answer){.question = ASK_METHOD, .key = arrival_key(arrival)},
                      live->method(live, arrival, arena));
}

static const char *ask_running_method(struct resolver *self __attribute__((unused)),
                                      const struct sample_event *sample, struct arena *arena)
{
    return put_answer((struct answer){.question = ASK_RUNNING_METHOD, .key = sample_key(sample)},
                      live->running_method(live, sample, arena));
}

static text_list ask_java_stack(struct resolver *self __attribute__((unused)),
                                const struct stack_event *stack, struct arena *arena)
{
    text_list frames = live->java_stack(live, stack, arena);

    for (size_t i = 0; i < frames.count; i++)
        put_answer((struct answer){.question = ASK_JAVA_FRAME, .key = frame_key(stack, i)},
                   frames.items[i]);
    return frames;
}

static int ask_activity(struct resolver *self __attribute__((unused)),
                        const struct sample_event *sample)
{
    int activity = live->activity(live, sample);

    put_answer((struct answer){.question = ASK_ACTIVITY, .key = sample_key(sample)},
               activity == UNKNOWN ? NULL : activity_names[activity]);
    return activity;
}

struct raw *wrapped_gather(struct gathering *gathering, const struct event_head *event,
                           size_t bytes, size_t room_bytes)
{
    static struct stack_event stack;

    /* Only the resolver reads a stack's words, and they hold the JVM's data. */
    if (event->type == EVENT_STACK || event->type == EVENT_CALLER)
        put_chunk(CHUNK_EVENT, memcpy(&stack, event, offsetof(struct stack_event, words)), bytes);
    else
        put_chunk(CHUNK_EVENT, event, bytes);
    return real_gather(gathering, event, bytes, room_bytes);
}

struct assembly *wrapped_assembly_new(const struct traits *traits, struct resolver *resolver,
                                      record_handler *handler, void *context)
{
    static struct resolver asking = {ask_name,           ask_thread,     ask_poll,    ask_method,
                                     ask_running_method, ask_java_stack, ask_activity};

    live = resolver;
    put_chunk(CHUNK_TRAITS, traits, sizeof(*traits));
    return real_assembly_new(traits, &asking, handler, context);
}
