#include "kernel/open_pauses.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <unistd.h>

#include "kernel/loaded.h"

#define MAX_SIGHTINGS 65536

typedef void entry_visitor(struct kernel *kernel, const struct thread_key *key,
                           const struct thread_entry *entry, void *context);

/* `visit` may delete the entry. */
static void each_entry(struct kernel *kernel, entry_visitor *visit, void *context)
{
    int map = bpf_map__fd(kernel->bpf->maps.threads);
    struct thread_entry entry;
    struct thread_key key, next;
    bool more = __atomic_load_n(&kernel->bpf->bss->in_pauses.threads_in_table, __ATOMIC_RELAXED) &&
                !bpf_map_get_next_key(map, NULL, &next);

    for (int i = 0; more && i < MAX_PAUSED_THREADS; i++) {
        key = next;
        more = !bpf_map_get_next_key(map, &key, &next);
        if (!bpf_map_lookup_elem(map, &key, &entry))
            visit(kernel, &key, &entry, context);
    }
}

bool kernel_abandon_pause(struct kernel *kernel, int index, int64_t start_ns)
{
    struct jvm_slot *slot = &kernel->slots[index];
    __u64 open_ns = (__u64)start_ns;

    bool was_open = open_ns && __atomic_compare_exchange_n(&slot->open_ns, &open_ns, 0, false,
                                                           __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);

    if (was_open) {
        __atomic_fetch_sub(&kernel->bpf->bss->processes[slot->tgid % PROCESS_CELLS].open_pauses, 1,
                           __ATOMIC_SEQ_CST);
        __atomic_fetch_sub(&kernel->bpf->bss->gate.open_pauses, 1, __ATOMIC_SEQ_CST);
    }
    kernel_sweep(kernel);
    return was_open;
}

void kernel_spare_bystanders(struct kernel *kernel, bool spare)
{
    if (kernel->bpf->bss->gate.spares_bystanders != spare)
        kernel->bpf->bss->gate.spares_bystanders = spare;
}

static bool is_stale(const struct kernel *kernel, const struct event_head *head)
{
    if (!head->pause_ns || head->slot >= kernel->max_jvms)
        return false; /* it is being filled in */
    const struct jvm_slot *slot = &kernel->slots[head->slot];

    /* In this order: the end probe sets `ending` before it closes the pause. */
    return __atomic_load_n(&slot->open_ns, __ATOMIC_ACQUIRE) != head->pause_ns &&
           !__atomic_load_n(&slot->ending, __ATOMIC_ACQUIRE);
}

static void remove_if_stale(struct kernel *kernel, const struct thread_key *key,
                            const struct thread_entry *entry, void *unused)
{
    (void)unused;
    if (is_stale(kernel, &entry->event.head) &&
        !bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.threads), key))
        __atomic_fetch_sub(&kernel->bpf->bss->in_pauses.threads_in_table, 1, __ATOMIC_SEQ_CST);
}

void kernel_sweep(struct kernel *kernel)
{
    each_entry(kernel, remove_if_stale, NULL);
}

struct roll_call {
    const struct event_head *pause;
    thread_events threads;
};

static void add_if_in_pause(struct kernel *kernel, const struct thread_key *key,
                            const struct thread_entry *entry, void *context)
{
    struct roll_call *call = context;

    (void)kernel, (void)key;
    if (entry->event.head.slot == call->pause->slot &&
        entry->event.head.pause_ns == call->pause->pause_ns && !entry->absent)
        *APPEND(call->threads) = entry->event;
}

thread_events kernel_paused_threads(struct kernel *kernel, const struct event_head *pause)
{
    struct roll_call call = {.pause = pause};

    each_entry(kernel, add_if_in_pause, &call);
    return call.threads;
}

bool kernel_look(struct kernel *kernel, const struct look_request *request, sighting_visitor *visit,
                 void *context)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct sighting sighting;

    pthread_mutex_lock(&lock);
    kernel->bpf->bss->look_request = *request;
    int fd = bpf_iter_create(bpf_link__fd(kernel->bpf->links.look_at_task));
    FILE *sightings = fd < 0 ? NULL : fdopen(fd, "r");

    for (int i = 0;
         sightings && i < MAX_SIGHTINGS && fread(&sighting, sizeof(sighting), 1, sightings); i++)
        if (visit)
            visit(context, &sighting);
    bool has_looked = sightings && !ferror(sightings);

    if (sightings)
        fclose(sightings);
    else if (fd >= 0)
        close(fd);
    pthread_mutex_unlock(&lock);
    return has_looked;
}
