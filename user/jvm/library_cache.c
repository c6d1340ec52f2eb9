#include "jvm/library_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/threading.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

#define KEPT_UNUSED 4 /* JVMs come and go, and mostly from the same few JDKs */

struct cached {
    struct libjvm *library; /* NULL while it is being read */
    struct functions *functions;
    struct stat file;
    int users;
    bool shared, is_reading_functions;
    struct cached *next; /* the newest first */
};

/* Never held while a file is read. Only those who want the same file wait for its reader. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t was_read = PTHREAD_COND_INITIALIZER;
static struct cached *cache;

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           !memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim));
}

static const char *debug_path(char *path, const char *directory, const struct libjvm *library)
{
    snprintf(path, PATH_MAX, "%s/.build-id/%.2s/%s.debug", directory, library->build_id,
             library->build_id + 2);
    return path;
}

static int open_debug_file(const char *path, const struct process *in_root_of)
{
    return in_root_of ? process_open_path(in_root_of, path)
                      : reopen_regular(open_at(AT_FDCWD, path, O_PATH));
}

static bool add_symbols(struct libjvm *library, const char *path, const struct process *in_root_of)
{
    if (!libjvm_add_debug_file(library, open_debug_file(path, in_root_of)))
        return false;
    size_t bytes = strlen(path) + 1; /* not as text: a path may be any bytes */

    library->debug_path = memcpy(arena_alloc(&library->arena, bytes), path, bytes);
    library->debug_path_is_own = in_root_of;
    return true;
}

static void add_trusted_symbols(struct libjvm *library, const char *directory)
{
    char path[PATH_MAX];

    add_symbols(library, debug_path(path, directory ? directory : DEBUG_DIRECTORY, library), NULL);
}

static void add_own_symbols(struct libjvm *library, const struct process *process,
                            const char *libjvm_path)
{
    char path[PATH_MAX];

    if (add_symbols(library, debug_path(path, DEBUG_DIRECTORY, library), process))
        return;
    snprintf(path, sizeof(path), "%.*s.debuginfo", (int)(strlen(libjvm_path) - strlen(".so")),
             libjvm_path);
    add_symbols(library, path, process);
}

static bool lacks_symbols(const struct libjvm *library)
{
    return library && !library->has_symtab && *library->build_id;
}

static struct cached *find_shared(const struct stat *file)
{
    struct cached *cached = cache;

    while (cached && !(cached->shared && same_file(&cached->file, file)))
        cached = cached->next;
    return cached;
}

/* One without a library is the caller's to fill. */
static struct cached *take_entry(const struct stat *file)
{
    struct cached *cached;

    pthread_mutex_lock(&lock);
    while ((cached = find_shared(file)) && !cached->library)
        pthread_cond_wait(&was_read, &lock);
    if (!cached) {
        cached = must_alloc(sizeof(*cached));
        *cached = (struct cached){.file = *file, .shared = true, .next = cache};
        cache = cached;
    }
    cached->users++;
    pthread_mutex_unlock(&lock);
    return cached;
}

static void drop_unused(void)
{
    int kept = 0;

    for (struct cached **link = &cache, *cached; (cached = *link);) {
        if (cached->users || (cached->shared && ++kept <= KEPT_UNUSED)) {
            link = &cached->next;
            continue;
        }
        *link = cached->next;
        libjvm_free(cached->library);
        functions_free(cached->functions);
        free(cached);
    }
}

const struct libjvm *library_acquire(int fd, const struct process *process, const char *path,
                                     const char *debug_directory, struct failure *failure)
{
    struct stat file;

    if (fstat(fd, &file)) {
        fail(failure, refusal_for(errno), "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct cached *cached = take_entry(&file);

    if (cached->library)
        return cached->library;
    struct libjvm *library = libjvm_read(fd, failure);

    if (lacks_symbols(library))
        add_trusted_symbols(library, debug_directory);
    pthread_mutex_lock(&lock);
    cached->library = library;
    cached->users = library != NULL;
    /* One container's files must not steer another's probes. */
    cached->shared = library && !lacks_symbols(library);
    drop_unused();
    pthread_cond_broadcast(&was_read);
    pthread_mutex_unlock(&lock);
    if (lacks_symbols(library))
        add_own_symbols(library, process, path);
    return library;
}

static struct functions *read_functions(const struct libjvm *library, int handle,
                                        const struct process *process, bool keeps_names)
{
    int fd = library->debug_path
                 ? open_debug_file(library->debug_path, library->debug_path_is_own ? process : NULL)
                 : reopen(handle, O_RDONLY);
    struct functions *functions = functions_read(library, fd, keeps_names);

    if (fd >= 0)
        close(fd);
    malloc_trim(0); /* the whole symbol table has just been freed */
    return functions;
}

const struct functions *library_functions(const struct libjvm *library, int handle,
                                          const struct process *process, bool keeps_names)
{
    pthread_mutex_lock(&lock);
    struct cached *cached = cache;

    while (cached->library != library)
        cached = cached->next;
    while (cached->is_reading_functions)
        pthread_cond_wait(&was_read, &lock);
    struct functions *functions = cached->functions;

    cached->is_reading_functions = !functions;
    pthread_mutex_unlock(&lock);
    if (functions)
        return functions;
    functions = read_functions(library, handle, process, keeps_names);
    pthread_mutex_lock(&lock);
    cached->functions = functions;
    cached->is_reading_functions = false;
    pthread_cond_broadcast(&was_read);
    pthread_mutex_unlock(&lock);
    return functions;
}

void library_release(const struct libjvm *library)
{
    pthread_mutex_lock(&lock);
    for (struct cached *cached = cache; library && cached; cached = cached->next)
        cached->users -= cached->library == library;
    drop_unused();
    pthread_mutex_unlock(&lock);
}
