#include "capture/gather.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "jvm/thread_kinds.h"
#include "tick_choice.h"

#define KEY_EVIDENCE 16
#define KEY_SAMPLES 64
#define KEY_STACKS 2
#define KEPT_BYTES (64 << 10) /* between pauses */

#define BYTES_OF(list) ((list).count * sizeof(*(list).items))

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int weightiest_first(const void *a, const void *b)
{
    const struct evidence_event *left = a, *right = b;

    return left->priority != right->priority ? order(right->priority, left->priority)
                                             : order(right->weight_ns, left->weight_ns);
}

static uint64_t activity_ns(const struct thread_event *thread, uint64_t released_ns)
{
    char comm[COMM_BYTES + 1] = "";

    memcpy(comm, thread->comm, COMM_BYTES);
    return kind_of_name(comm)->role == ROLE_GC
               ? UINT64_MAX
               : times_activity_ns(&thread->times, released_ns, thread->holds_up);
}

static int most_active_first(const void *a, const void *b, void *released_ns)
{
    return order(activity_ns(b, *(uint64_t *)released_ns),
                 activity_ns(a, *(uint64_t *)released_ns));
}

static void add_evidence(struct gathering *gathering, const struct evidence_event *evidence)
{
    struct evidence_event *lightest = NULL;

    LIST_EACH (kept, gathering->evidence) {
        if (kept->head.tid == evidence->head.tid && kept->kind == evidence->kind) {
            if (evidence->weight_ns > kept->weight_ns)
                *kept = *evidence;
            return;
        }
        if (!lightest || weightiest_first(kept, lightest) > 0)
            lightest = kept;
    }
    if (gathering->evidence.count < MAX_EVIDENCE || !lightest) {
        *APPEND(gathering->evidence) = *evidence;
        return;
    }
    gathering->lost.evidence++;
    if (weightiest_first(evidence, lightest) < 0)
        *lightest = *evidence;
}

static size_t detail_bytes(const struct gathering *gathering)
{
    return BYTES_OF(gathering->threads) + BYTES_OF(gathering->evidence) +
           BYTES_OF(gathering->samples) + BYTES_OF(gathering->stacks) +
           BYTES_OF(gathering->segments) + BYTES_OF(gathering->tasks);
}

static void cut_to(size_t *count, size_t kept, __u32 *lost)
{
    *lost += (__u32)(*count - kept);
    *count = kept;
}

/* As the BPF programs do, by whole ticks, so that the rest still speak for all of the pause. */
static void thin_samples(struct gathering *gathering)
{
    for (uint32_t stride = 2; gathering->samples.count > KEY_SAMPLES && stride <= UINT16_MAX;
         stride *= 2) {
        size_t kept = 0;

        LIST_EACH (sample, gathering->samples) {
            if (!is_tick_kept(sample->tick, stride))
                continue;
            sample->ticks = (uint16_t)(sample->ticks > stride ? sample->ticks : stride);
            gathering->samples.items[kept++] = *sample;
        }
        cut_to(&gathering->samples.count, kept, &gathering->lost.samples);
    }
}

static void keep_key_details(struct gathering *gathering, uint64_t released_ns)
{
    if (gathering->threads.count > KEY_THREADS) {
        qsort_r(gathering->threads.items, gathering->threads.count, sizeof(struct thread_event),
                most_active_first, &released_ns);
        cut_to(&gathering->threads.count, KEY_THREADS, &gathering->lost.threads);
    }
    if (gathering->evidence.count > KEY_EVIDENCE) {
        qsort(gathering->evidence.items, gathering->evidence.count, sizeof(struct evidence_event),
              weightiest_first);
        cut_to(&gathering->evidence.count, KEY_EVIDENCE, &gathering->lost.evidence);
    }
    thin_samples(gathering);
    if (gathering->stacks.count > KEY_STACKS) { /* the last to stop, and the requester, come last */
        memmove(gathering->stacks.items,
                gathering->stacks.items + gathering->stacks.count - KEY_STACKS,
                KEY_STACKS * sizeof(struct stack_event));
        cut_to(&gathering->stacks.count, KEY_STACKS, &gathering->lost.evidence);
    }
    cut_to(&gathering->segments.count, 0, &gathering->lost.segments);
}

static struct raw *new_raw(enum raw_kind kind, size_t body_bytes)
{
    struct raw *raw = must_alloc(sizeof(*raw) + body_bytes);

    raw->kind = kind;
    raw->bytes = sizeof(*raw) + body_bytes;
    return raw;
}

static void *append(char **end, const void *items, size_t bytes)
{
    char *start = *end;

    *end += bytes;
    return bytes ? memcpy(start, items, bytes) : start;
}

#define COPY_LIST(list)                                                                            \
    (__typeof__(pause->list))                                                                      \
    {                                                                                              \
        append(&end, gathering->list.items, BYTES_OF(gathering->list)), gathering->list.count      \
    }

/* Moves on to a newer pause. False for an event that came after the end of its own. */
static bool turn_to_pause(struct gathering *gathering, uint64_t pause_ns)
{
    if (pause_ns > gathering->pause_ns) {
        gathering->pause_ns = pause_ns;
        gathering->threads.count = gathering->evidence.count = gathering->samples.count =
            gathering->stacks.count = gathering->segments.count = gathering->tasks.count = 0;
        gathering->lost = (struct pause_losses){0};
    }
    return pause_ns == gathering->pause_ns;
}

struct raw *gather_so_far(struct gathering *gathering, int64_t open_ns, size_t room_bytes)
{
    struct gathering nothing = {0};

    /* Earlier pauses may still be in the ring, so this must not move on to the open one. */
    if (gathering->pause_ns != (uint64_t)open_ns)
        gathering = &nothing;
    if (detail_bytes(gathering) > room_bytes)
        keep_key_details(gathering, 0);
    struct raw *raw = new_raw(RAW_LOOK, detail_bytes(gathering));
    struct raw_pause *pause = &raw->look.so_far;
    char *end = (char *)(raw + 1);

    raw->look.open_ns = open_ns;
    pause->evidence = COPY_LIST(evidence);
    pause->samples = COPY_LIST(samples);
    pause->segments = COPY_LIST(segments);
    return raw;
}

struct raw *gather_beat(struct beat beat)
{
    struct raw *raw = new_raw(RAW_BEAT, 0);

    raw->beat = beat;
    return raw;
}

static struct raw *finish_pause(struct gathering *gathering, const struct pause_event *event,
                                size_t bytes, size_t room_bytes)
{
    if (detail_bytes(gathering) > room_bytes)
        keep_key_details(gathering, event->clock.released_ns);
    if (gathering->threads.count > 1)
        qsort(gathering->threads.items, gathering->threads.count, sizeof(struct thread_event),
              by_tid);
    struct raw *raw = new_raw(RAW_PAUSE, detail_bytes(gathering) + bytes);
    struct raw_pause *pause = &raw->pause;
    char *end = (char *)(raw + 1);

    pause->threads = COPY_LIST(threads);
    pause->evidence = COPY_LIST(evidence);
    pause->samples = COPY_LIST(samples);
    pause->stacks = COPY_LIST(stacks);
    pause->segments = COPY_LIST(segments);
    pause->tasks = COPY_LIST(tasks);
    pause->event = append(&end, event, bytes);
    pause->lost = (struct pause_losses){.threads = event->lost.threads + gathering->lost.threads,
                                        .segments = event->lost.segments + gathering->lost.segments,
                                        .evidence = event->lost.evidence + gathering->lost.evidence,
                                        .samples = event->lost.samples + gathering->lost.samples};
    if (raw->bytes > KEPT_BYTES)
        gathering_free(gathering);
    gathering->pause_ns = event->vm.head.pause_ns + 1; /* whatever still comes for it is too late */
    return raw;
}

static struct raw *on_its_own(enum raw_kind kind, const void *event, size_t bytes)
{
    struct raw *raw = new_raw(kind, bytes);
    void *body = memcpy(raw + 1, event, bytes);

    if (kind == RAW_MARK)
        raw->mark = body;
    else if (kind == RAW_NAME)
        raw->name = body;
    else if (kind == RAW_HOLDUP)
        raw->holdup = body;
    else
        raw->caller = body;
    return raw;
}

struct raw *gather(struct gathering *gathering, const struct event_head *event, size_t bytes,
                   size_t room_bytes)
{
    enum event_type type = (enum event_type)event->type;
    const void *body = event;

    if (type != EVENT_MARK && type != EVENT_NAME && type != EVENT_CALLER && type != EVENT_HOLDUP &&
        !turn_to_pause(gathering, event->pause_ns))
        return NULL;
    switch (type) {
    case EVENT_PAUSE:
        return finish_pause(gathering, body, bytes, room_bytes);
    case EVENT_MARK:
        return on_its_own(RAW_MARK, body, bytes);
    case EVENT_NAME:
        return on_its_own(RAW_NAME, body, bytes);
    case EVENT_CALLER:
        return on_its_own(RAW_CALLER, body, bytes);
    case EVENT_HOLDUP:
        return on_its_own(RAW_HOLDUP, body, bytes);
    case EVENT_THREAD: /* the kernel's side bounds these four, and counts what it drops */
        *APPEND(gathering->threads) = *(const struct thread_event *)body;
        break;
    case EVENT_SEGMENT:
        *APPEND(gathering->segments) = *(const struct segment_event *)body;
        break;
    case EVENT_SAMPLE:
        *APPEND(gathering->samples) = *(const struct sample_event *)body;
        break;
    case EVENT_STACK:
        *APPEND(gathering->stacks) = *(const struct stack_event *)body;
        break;
    case EVENT_TASK:
        if (gathering->tasks.count < MAX_TASKS)
            *APPEND(gathering->tasks) = *(const struct task_event *)body;
        else
            gathering->lost.evidence++;
        break;
    case EVENT_EVIDENCE:
        add_evidence(gathering, body);
        break;
    case EVENT_HELD: /* it is only there to wake us */
        break;
    }
    return NULL;
}

void gathering_free(struct gathering *gathering)
{
    free(gathering->threads.items);
    free(gathering->evidence.items);
    free(gathering->samples.items);
    free(gathering->stacks.items);
    free(gathering->segments.items);
    free(gathering->tasks.items);
    *gathering = (struct gathering){0};
}
