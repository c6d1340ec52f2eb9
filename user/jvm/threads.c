/*
 * A cache of thread identities, by the thread id that the JVM sees. A name comes from the BPF
 * programs, the JVM's memory or the kernel's comm. The first two can race with a moving collector,
 * so they are checked first. Java threads get renamed, so their entries expire sooner.
 */
#include "jvm/threads.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/units.h"
#include "base/utf8.h"
#include "jvm/java_names.h"
#include "jvm/thread_kinds.h"

#define MAX_KNOWN 65536
#define PRELOADED_THREADS 64
#define NAME_BYTES 512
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
    uint64_t sent_ns;  /* when BPF read the name, if that is the one in use and is beyond doubt */
    bool lacked_clues; /* it was looked up by its id alone, and its Thread was not found */
    bool is_doubtful;  /* its name is as BPF read it, which does not check ZGC's references */
    UT_hash_handle hh;
};

struct threads {
    const struct process *process;
    const struct vm *vm;
    const struct libjvm *library;
    uint64_t bias;
    struct name_layout names; /* looked up on first use */
    struct known *by_ns_tid;
    thread_list java; /* as of `listed_ns` */
    int64_t now_ns, listed_ns, others_listed_ns, swept_ns, scanned_ns;
    int32_t key_offset;     /* from a pthread_t */
    int32_t pthread_offset; /* the same from what pthread_of() gives, once that is known */
};

/* A long list (it may be a loop, in a fake JVM) is reread so rarely that it costs a few percent. */
static bool list_is_fresh(const struct threads *threads)
{
    int64_t count = (int64_t)threads->java.count, age_ns = threads->now_ns - threads->listed_ns;
    /* In one piece, it is cheap to read; it is going from thread to thread that costs. */
    bool is_walked = vm_has(threads->vm, VM_FIRST_THREAD) || !threads->key_offset;

    return !age_ns || (is_walked && count > LONG_LIST && age_ns < count * REST_PER_THREAD_NS);
}

static void read_java_list(struct threads *threads)
{
    threads->listed_ns = threads->now_ns;
    read_java_threads(threads->vm, &threads->java);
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

static void index_threads(struct threads *threads, const thread_list *list)
{
    LIST_EACH (thread, *list) {
        struct known *known = remember(threads, ns_tid_of(threads->vm, *thread), 0);

        if (known)
            known->address = *thread;
    }
}

/* Without `pthread_offset`, the only way from a thread id to its JavaThread is through the list. */
static void index_java_threads(struct threads *threads)
{
    if (list_is_fresh(threads))
        return;
    read_java_list(threads);
    index_threads(threads, &threads->java);
}

static void index_other_threads(struct threads *threads)
{
    uint64_t head = threads->library->symbols[SYM_OTHER_THREADS];
    thread_list others = {0};

    if (!head || threads->now_ns - threads->others_listed_ns < FRESH_NS)
        return;
    threads->others_listed_ns = threads->now_ns;
    read_other_threads(threads->vm, head + threads->bias, &others);
    index_threads(threads, &others);
    free(others.items);
}

/* Every route is checked by the thread id that it leads to. */
static uint64_t find_address(struct threads *threads, struct known *known,
                             const struct thread_clues *clues)
{
    const struct vm *vm = threads->vm;
    uint64_t address = clues->address;

    if (!threads->pthread_offset && !address)
        index_java_threads(threads);
    else if (!address && clues->pthread)
        address =
            memory_word(&vm->memory, clues->pthread + (uint64_t)(int64_t)threads->pthread_offset);
    if (!address && !known->address)
        index_other_threads(threads);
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
    if (is_comm_of(comm, name) || same_text(name, "main"))
        return true;
    return looks_like_text(name) && !may_be_stale;
}

static const struct thread_kind *class_of(const struct threads *threads, uint64_t address)
{
    uint64_t vtable = memory_word(&threads->vm->memory, address);

    return kind_of_class(libjvm_class_of(threads->library, vtable - threads->bias));
}

static void set_identity(struct threads *threads, struct known *known, const char *name,
                         bool is_java)
{
    struct thread_kind kind =
        kind_of_thread(class_of(threads, known->address), name, known->comm, is_java);

    free(known->identity.name);
    known->identity = (struct thread_identity){known->identity.tid, kind.role, must_copy(name),
                                               kind.works, kind.drives};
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

static const char *read_vm_name(const struct threads *threads, uint64_t address, const char *comm,
                                char buffer[NAME_BYTES])
{
    const struct vm *vm = threads->vm;
    const struct thread_kind *class = class_of(threads, address);

    if (class && class->full_name)
        return class->full_name;
    const char *name = memory_string(&vm->memory, vm_pointer(vm, address, VM_NAMED_THREAD_NAME),
                                     buffer, NAME_BYTES);

    /* Not every thread outside Java is a NamedThread, so that read may have found anything. */
    if (name && is_believable(name, false, comm) &&
        (class || is_comm_of(comm, name) || kind_of_name(name)->role != ROLE_OTHER))
        return name;
    return kind_of_name(comm)->full_name;
}

static void read_identity(struct threads *threads, struct known *known, const char *comm)
{
    bool is_java = known->address && is_java_thread(threads, known->address);
    bool was_java = known->identity.role == ROLE_JAVA || known->identity.role == ROLE_COMPILER;
    /* A thread takes the kernel's name from its parent, and only then from Java. */
    bool renamed =
        *known->comm && strcmp(known->comm, comm) != 0 && !is_comm_of(comm, known->identity.name);
    char buffer[NAME_BYTES];
    const char *name = is_java ? read_java_name(threads, known->address, comm, buffer)
                               : read_vm_name(threads, known->address, comm, buffer);

    snprintf(known->comm, sizeof(known->comm), "%s", comm);
    /* A read that lost a race with the collector is tried again soon. */
    known->read_ns = is_java && !name ? threads->now_ns - FRESH_NS + 1 : threads->now_ns;
    if (name)
        set_identity(threads, known, name, is_java);
    else if (renamed || !known->identity.name || (known->lacked_clues && known->address) ||
             (known->is_doubtful && is_java))
        set_identity(threads, known, comm, is_java || (was_java && !known->address));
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
    set_identity(threads, known, name, true);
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
                    (!clues.comm || !strncmp(known->comm, clues.comm, COMM_SIZE - 1)) &&
                    !(known->lacked_clues && (clues.pthread || clues.address));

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
    known->lacked_clues = !known->address && !clues.pthread && !clues.address;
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

struct threads *threads_new(struct thread_sources sources, int64_t now_ns)
{
    struct threads *threads = must_alloc(sizeof(*threads));
    const struct vm *vm = sources.vm;

    *threads = (struct threads){.process = sources.process,
                                .vm = vm,
                                .library = sources.library,
                                .bias = sources.bias,
                                .now_ns = now_ns,
                                .swept_ns = now_ns};
    /* A thread may exit under the first attempt. */
    for (int attempt = 0;
         attempt < 3 && !threads->key_offset && threads->java.count < MAX_LISTED_THREADS;
         attempt++) {
        read_java_list(threads);
        threads->key_offset = find_key_offset(vm, &threads->java);
    }
    /* A short-lived JVM may be gone before its first pause is read. */
    for (size_t i = 0; i < threads->java.count && threads->java.count <= PRELOADED_THREADS; i++)
        threads_identify(threads,
                         (struct thread_clues){.ns_tid = ns_tid_of(vm, threads->java.items[i]),
                                               .address = threads->java.items[i]});
    return threads;
}

struct thread_search threads_find(struct threads *threads, uint32_t offset, uint64_t wanted)
{
    struct thread_search found = {0};

    read_java_list(threads);
    LIST_EACH (thread, threads->java) {
        int32_t number = (int32_t)memory_number(&threads->vm->memory, *thread + offset, 4);

        if (is_among((int32_t)least(number, 63), wanted) && !found.count++)
            found.first = *thread;
    }
    return found;
}

int32_t threads_key_offset(const struct threads *threads)
{
    return threads->key_offset;
}

void threads_set_pthread_offset(struct threads *threads, int32_t offset)
{
    threads->pthread_offset = offset;
}

void threads_free(struct threads *threads)
{
    if (!threads)
        return;
    forget_before(threads, INT64_MAX);
    free(threads->java.items);
    free(threads);
}
