#include "jvm/library_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct cached {
    struct libjvm *library;
    struct stat file;
    int users;
    bool shared;
};

static GROWING(struct cached) cache;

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

/* Returns whether the symbols may serve other JVMs: one container's files must not steer another's
 * probes. */
static bool find_debug_file(struct libjvm *library, const struct process *process,
                            const char *libjvm_path, const char *directory)
{
    char path[PATH_MAX];

    if (library->has_symtab || !*library->build_id)
        return true;
    debug_path(path, directory ? directory : DEBUG_DIRECTORY, library);
    if (libjvm_add_debug_file(library, reopen_regular(open(path, O_PATH | O_CLOEXEC))))
        return true;
    if (!libjvm_add_debug_file(
            library, process_open_path(process, debug_path(path, DEBUG_DIRECTORY, library)))) {
        snprintf(path, sizeof(path), "%.*s.debuginfo", (int)(strlen(libjvm_path) - strlen(".so")),
                 libjvm_path);
        libjvm_add_debug_file(library, process_open_path(process, path));
    }
    return false;
}

const struct libjvm *library_acquire(const struct process *process,
                                     const struct jvm_mapping *mapping, const char *debug_directory,
                                     struct failure *failure)
{
    int fd = process_open_mapping(process, mapping);
    struct stat file;

    if (fd < 0 || fstat(fd, &file)) {
        fail(failure, refusal_for(errno), "cannot open %s: %s%s", mapping->path, strerror(errno),
             refusal_for(errno) == REFUSED_PERMISSION ? "; run gcbpf with sudo" : "");
        return NULL;
    }
    LIST_EACH (cached, cache) {
        if (cached->shared && same_file(&cached->file, &file)) {
            close(fd);
            cached->users++;
            return cached->library;
        }
    }
    struct libjvm *library = libjvm_read(fd, failure);

    if (library)
        *APPEND(cache) = (struct cached){
            library, file, 1, find_debug_file(library, process, mapping->path, debug_directory)};
    return library;
}

void library_release(const struct libjvm *library)
{
    LIST_EACH (cached, cache) {
        if (cached->library == library && !--cached->users) {
            libjvm_free(cached->library);
            *cached = cache.items[--cache.count];
            break;
        }
    }
}
