#include "jvm/threads.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/units.h"
#include "base/utf8.h"
#include "jvm/java_names.h"
#include "jvm/thread_names.h"

#define MAX_JAVA_THREADS 65536
#define MAX_KNOWN 65536
#define PRELOADED_THREADS 64
#define NAME_BYTES 512
#define PTHREAD_BYTES 4096 /* more than any C library's struct pthread and key table */
#define LONG_LIST 4096
#define REST_PER_THREAD_NS (50 * US)
#define FRESH_NS (2 * SECOND)
#define FORGET_NS (60 * SECOND)

struct known {
    struct thread_identity identity;
    pid_t ns_tid;
    uint64_t address;
    char comm[COMM_SIZE];
    int64_t read_ns;
    uint64_t sent_ns; /* when BPF read the name, if that is the one in use and is beyond doubt */
    bool is_doubtful; /* its name is as BPF read it, which does not check ZGC's references */
    UT_hash_handle hh;
};

struct threads {
    const struct process *process;
    const struct vm *vm;
    struct name_layout names; /* looked up on first use */
    struct known *by_ns_tid;
    GROWING(uint64_t) java; /* the JavaThreads, as of `listed_ns` */
    int64_t now_ns, listed_ns, swept_ns, scanned_ns;
    int32_t pthread_offset;
};

/* A long list, which may be a fake's loop, is read seldom enough to cost a few percent at most. */
static bool list_is_fresh(const struct threads *threads)
{
    int64_t count = (int64_t)threads->java.count, age_ns = threads->now_ns - threads->listed_ns;
    /* In one piece, it is cheap to read; it is going from thread to thread that costs. */
    bool is_walked = vm_has(threads->vm, VM_FIRST_THREAD) || !threads->pthread_offset;

    return !age_ns || (is_walked && count > LONG_LIST && age_ns < count * REST_PER_THREAD_NS);
}

static void read_java_list(struct threads *threads)
{
    const struct vm *vm = threads->vm;
    uint64_t list = vm_static(vm, VM_THREAD_LIST, 8);
    uint64_t length = vm_number(vm, list, VM_LIST_LENGTH, 4);

    threads->listed_ns = threads->now_ns;
    threads->java.count = 0;
    for (uint64_t thread = vm_static(vm, VM_FIRST_THREAD, 8);
         thread && threads->java.count < MAX_JAVA_THREADS;
         thread = vm_pointer(vm, thread, VM_NEXT_THREAD))
        *APPEND(threads->java) = thread;
    if (threads->java.count || length > MAX_JAVA_THREADS)
        return;
    while (threads->java.count < length)
        *APPEND(threads->java) = 0;
    if (!memory_read(&vm->memory, vm_pointer(vm, list, VM_LIST_THREADS), threads->java.items,
                     length * sizeof(uint64_t)))
        threads->java.count = 0;
}

pid_t ns_tid_of(const struct vm *vm, uint64_t thread)
{
    return (pid_t)vm_number(vm, vm_pointer(vm, thread, VM_OSTHREAD), VM_OSTHREAD_TID, 4);
}

static bool is_java_thread(struct threads *threads, uint64_t address)
{
    if (!list_is_fresh(threads))
        read_java_list(threads);
    LIST_EACH (thread, threads->java)
        if (*thread == address)
            return true;
    return false;
}

static struct known *find_known(const struct threads *threads, pid_t ns_tid)
{
    struct known *known;

    HASH_FIND(hh, threads->by_ns_tid, &ns_tid, sizeof(ns_tid), known);
    return known;
}

static struct known *remember(struct threads *threads, pid_t ns_tid, pid_t tid)
{
    struct known *known = find_known(threads, ns_tid);

    if (!known && HASH_COUNT(threads->by_ns_tid) < MAX_KNOWN) {
        known = must_alloc(sizeof(*known));
        known->ns_tid = ns_tid;
        known->identity.role = ROLE_OTHER;
        known->read_ns = threads->now_ns - FRESH_NS;
        HASH_ADD(hh, threads->by_ns_tid, ns_tid, sizeof(ns_tid), known);
    }
    if (known && tid)
        known->identity.tid = tid;
    return known;
}

/* Without that offset, the only way from a thread id to its JavaThread is through the whole list.
 */
static void index_java_threads(struct threads *threads)
{
    if (list_is_fresh(threads))
        return;
    read_java_list(threads);
    LIST_EACH (thread, threads->java) {
        struct known *known = remember(threads, ns_tid_of(threads->vm, *thread), 0);

        if (known)
            known->address = *thread;
    }
}

/* Every route is checked by the thread id that it leads to. */
static uint64_t find_address(struct threads *threads, struct known *known,
                             const struct thread_clues *clues)
{
    const struct vm *vm = threads->vm;
    uint64_t address = clues->address;

    if (!threads->pthread_offset)
        index_java_threads(threads);
    else if (!address && clues->pthread)
        address =
            memory_word(&vm->memory, clues->pthread + (uint64_t)(int64_t)threads->pthread_offset);
    address = address ? address : known->address;
    return ns_tid_of(vm, address) == known->ns_tid ? address : 0;
}

static bool looks_like_text(const char *text)
{
    uint32_t point;

    for (size_t left = strlen(text), used; left; text += used, left -= used) {
        used = utf8_decode(text, left, &point);
        if (point == UTF8_REPLACEMENT || utf8_is_control(point))
            return false;
    }
    return true;
}

/* The kernel's name is the full one cut to fit, but the JVM does not pass on main's. */
static bool is_believable(const char *name, bool may_be_stale, const char *comm)
{
    if ((*comm && !strncmp(name, comm, COMM_SIZE - 1)) || same_text(name, "main"))
        return true;
    return looks_like_text(name) && !may_be_stale;
}

static void set_identity(struct known *known, const char *name, bool is_java)
{
    free(known->identity.name);
    known->identity.name = must_copy(name);
    known->identity.role = role_of(name, is_java);
    known->is_doubtful = false;
    known->sent_ns = 0;
}

static const char *read_java_name(struct threads *threads, uint64_t address, const char *comm,
                                  char buffer[NAME_BYTES])
{
    if (!threads->names.name)
        threads->names = java_name_layout(threads->vm);
    struct java_name name =
        java_thread_name(threads->vm, &threads->names, address, buffer, NAME_BYTES);

    return name.text && is_believable(name.text, name.may_be_stale, comm) ? name.text : NULL;
}

static const char *read_vm_name(const struct vm *vm, uint64_t address, const char *comm,
                                char buffer[NAME_BYTES])
{
    const char *name = memory_string(&vm->memory, vm_pointer(vm, address, VM_NAMED_THREAD_NAME),
                                     buffer, NAME_BYTES);

    /* Not every thread outside Java is a NamedThread, so that read may have found anything. */
    if (name && is_believable(name, false, comm) &&
        (starts_with(name, comm) || role_of(name, false) != ROLE_OTHER))
        return name;
    return thread_kind_of(comm)->full_name;
}

static void read_identity(struct threads *threads, struct known *known, const char *comm)
{
    bool is_java = known->address && is_java_thread(threads, known->address);
    bool was_java = known->identity.role == ROLE_JAVA || known->identity.role == ROLE_COMPILER;
    /* A thread takes the kernel's name from its parent, and only then from Java. */
    bool renamed =
        *known->comm && strcmp(known->comm, comm) != 0 && !starts_with(known->identity.name, comm);
    char buffer[NAME_BYTES];
    const char *name = is_java ? read_java_name(threads, known->address, comm, buffer)
                               : read_vm_name(threads->vm, known->address, comm, buffer);

    snprintf(known->comm, sizeof(known->comm), "%s", comm);
    /* A read that lost a race with the collector is tried again soon. */
    known->read_ns = is_java && !name ? threads->now_ns - FRESH_NS + 1 : threads->now_ns;
    if (name)
        set_identity(known, name, is_java);
    else if (renamed || !known->identity.name || (known->is_doubtful && is_java))
        set_identity(known, comm, is_java || (was_java && !known->address));
}

void threads_learn(struct threads *threads, const struct name_event *event)
{
    char buffer[NAME_BYTES];
    const char *name = java_name_of_event(event, buffer, sizeof(buffer));
    struct known *known = name && looks_like_text(name) && event->ns_tid > 0
                              ? remember(threads, event->ns_tid, (pid_t)event->head.tid)
                              : NULL;

    if (!known)
        return;
    bool is_confirmed = !known->is_doubtful && same_text(name, known->identity.name);
    bool is_doubtful = !is_confirmed && !is_believable(name, vm_flag_on(threads->vm, FLAG_Z), "");

    /* A doubtful name serves only a thread that is gone before it can be read again. */
    known->read_ns = threads->now_ns - (is_doubtful ? FRESH_NS : 0);
    if (is_doubtful && known->address == event->thread && known->identity.name)
        return;
    known->address = event->thread;
    known->comm[0] = '\0';
    set_identity(known, name, true);
    known->is_doubtful = is_doubtful;
    known->sent_ns = is_doubtful ? 0 : event->head.pause_ns;
}

static bool remember_thread(pid_t tid, void *context)
{
    struct threads *threads = context;

    return remember(threads, process_thread_ns_tid(threads->process, tid), tid);
}

static pid_t find_tid(struct threads *threads, pid_t ns_tid)
{
    struct known *known = find_known(threads, ns_tid);

    if (threads->process->in_our_pid_namespace)
        return ns_tid;
    if ((!known || !known->identity.tid) && threads->now_ns - threads->scanned_ns >= SECOND) {
        threads->scanned_ns = threads->now_ns;
        process_each_thread(threads->process, remember_thread, threads);
        known = find_known(threads, ns_tid);
    }
    return known ? known->identity.tid : 0;
}

/* The JVM's own threads keep their names. */
static int64_t lifetime_ns(const struct known *known, const struct thread_clues *clues)
{
    enum role role = known->identity.role;

    if (clues->blamed_ns > known->sent_ns && role == ROLE_JAVA)
        return 1; /* this round */
    return role == ROLE_VM || role == ROLE_GC || clues->is_hidden ? FORGET_NS / 2 : FRESH_NS;
}

const struct thread_identity *threads_identify(struct threads *threads, struct thread_clues clues)
{
    char comm[COMM_SIZE] = "";

    struct known *known = find_known(threads, clues.ns_tid);
    bool named = known && known->identity.name;

    if (clues.ns_tid <= 0)
        return NULL;
    if (named && !*known->comm && clues.comm) /* its name came from the BPF programs */
        strncat(known->comm, clues.comm, COMM_SIZE - 1);
    bool is_fresh = named && threads->now_ns - known->read_ns < lifetime_ns(known, &clues) &&
                    (!clues.comm || !strncmp(known->comm, clues.comm, COMM_SIZE - 1));

    if (is_fresh && known->identity.tid)
        return &known->identity;
    clues.tid = clues.tid ? clues.tid : find_tid(threads, clues.ns_tid);
    if (known && clues.tid)
        known->identity.tid = clues.tid;
    if (is_fresh)
        return &known->identity;
    if (clues.comm)
        strncat(comm, clues.comm, COMM_SIZE - 1);
    else if (!process_thread_comm(threads->process, clues.tid, comm))
        return named ? &known->identity : NULL;
    known = remember(threads, clues.ns_tid, clues.tid);
    if (!known)
        return NULL;
    known->address = find_address(threads, known, &clues);
    read_identity(threads, known, comm);
    return &known->identity;
}

static void forget_before(struct threads *threads, int64_t time_ns)
{
    struct known *known, *next;

    HASH_ITER (hh, threads->by_ns_tid, known, next) {
        if (known->read_ns >= time_ns)
            continue;
        HASH_DEL(threads->by_ns_tid, known); /* NOLINT(*.Malloc): uthash moves the head on */
        free(known->identity.name);
        free(known);
    }
}

void threads_start_round(struct threads *threads, int64_t now_ns)
{
    threads->now_ns = now_ns;
    if (now_ns - threads->swept_ns < FORGET_NS && HASH_COUNT(threads->by_ns_tid) < MAX_KNOWN)
        return;
    threads->swept_ns = now_ns;
    forget_before(threads,
                  HASH_COUNT(threads->by_ns_tid) < MAX_KNOWN ? now_ns - FORGET_NS : now_ns);
}

/* Reads the thread's struct pthread, and returns the place in it that pthread_of() gives, or -1. */
static int read_pthread(const struct vm *vm, uint64_t thread, uint64_t *words)
{
    uint64_t pthread = vm_pointer(vm, vm_pointer(vm, thread, VM_OSTHREAD), VM_OSTHREAD_PTHREAD);

    memset(words, 0, PTHREAD_BYTES);
    /* It may end with its mapping; what could be read until there is enough. */
    memory_read(&vm->memory, pthread, words, PTHREAD_BYTES);
#ifdef __x86_64__
    return 0;
#else
    const char *tid = memmem(words, PTHREAD_BYTES, &(pid_t){ns_tid_of(vm, thread)}, sizeof(pid_t));

    return tid ? (int)(tid - (const char *)words) : -1;
#endif
}

/* HotSpot keeps each Thread pointer under a pthread key, so at one distance for every thread. */
static int32_t learn_pthread_offset(struct threads *threads)
{
    uint64_t first[PTHREAD_BYTES / sizeof(uint64_t)], last[COUNT_OF(first)];

    read_java_list(threads);
    if (!threads->java.count)
        return 0;
    uint64_t first_thread = threads->java.items[0];
    uint64_t last_thread = threads->java.items[threads->java.count - 1];
    int place = read_pthread(threads->vm, first_thread, first);

    if (place < 0 || place != read_pthread(threads->vm, last_thread, last))
        return 0;
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] == first_thread && last[i] == last_thread)
            return (int32_t)(i * sizeof(uint64_t)) - place;
    return 0;
}

struct threads *threads_new(const struct process *process, const struct vm *vm, int64_t now_ns)
{
    struct threads *threads = must_alloc(sizeof(*threads));

    *threads = (struct threads){.process = process, .vm = vm, .now_ns = now_ns, .swept_ns = now_ns};
    /* The newest thread may exit under the first attempt. */
    for (int attempt = 0;
         attempt < 3 && !threads->pthread_offset && threads->java.count < MAX_JAVA_THREADS;
         attempt++)
        threads->pthread_offset = learn_pthread_offset(threads);
    /* A short-lived JVM may be gone before its first pause is read. */
    for (size_t i = 0; i < threads->java.count && threads->java.count <= PRELOADED_THREADS; i++)
        threads_identify(threads,
                         (struct thread_clues){.ns_tid = ns_tid_of(vm, threads->java.items[i]),
                                               .address = threads->java.items[i]});
    return threads;
}

struct thread_search threads_find(struct threads *threads, uint32_t offset, int32_t lowest,
                                  int32_t highest)
{
    struct thread_search found = {0};

    read_java_list(threads);
    LIST_EACH (thread, threads->java) {
        int32_t number = (int32_t)memory_number(&threads->vm->memory, *thread + offset, 4);

        if (number >= lowest && number <= highest && !found.count++)
            found.first = *thread;
    }
    return found;
}

int32_t threads_pthread_offset(const struct threads *threads)
{
    return threads->pthread_offset;
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    forget_before(threads, INT64_MAX);
    free(threads->java.items);
    free(threads);
}
