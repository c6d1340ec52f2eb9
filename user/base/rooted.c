/*
 * The kernel is given one name at a time, and never follows a link or "..". Either is replaced in
 * the path's text, and the walk starts again from the root: so no rename can lead it outside.
 */
#include "base/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"

#define MAX_REWRITES 64
#define REWRITTEN (-2)

/* The path becomes its part before `until`, then `middle`, then its part from `rest` on. */
static int rewrite(char path[PATH_MAX], const char *until, const char *middle, const char *rest)
{
    char fresh[PATH_MAX];
    int length =
        snprintf(fresh, sizeof(fresh), "%.*s%s%s", (int)(until - path), path, middle, rest);

    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(path, fresh, (size_t)length + 1);
    return REWRITTEN;
}

/* The start of the name before `name`, or of the path. */
static const char *name_before(const char *path, const char *name)
{
    while (name > path && name[-1] == '/')
        name--;
    while (name > path && name[-1] != '/')
        name--;
    return name;
}

/* Opens the name that reaches from `name` to `rest`. */
static int step(int directory, char path[PATH_MAX], const char *name, const char *rest)
{
    char text[PATH_MAX];

    snprintf(text, sizeof(text), "%.*s", (int)(rest - name), name);
    if (!strcmp(text, ".") || !strcmp(text, ".."))
        return rewrite(path, text[1] ? name_before(path, name) : name, "", rest);
    int fd = open_at(directory, text, O_PATH | O_NOFOLLOW);
    ssize_t length = fd < 0 ? -1 : readlinkat(fd, "", text, sizeof(text) - 1);

    if (length < 0)
        return fd;
    close(fd);
    text[length] = '\0';
    return rewrite(path, *text == '/' ? path : name, text, rest);
}

static int walk(int root, char path[PATH_MAX])
{
    int fd = open_at(root, ".", O_PATH);

    for (const char *name = path, *rest; fd >= 0 && *(name += strspn(name, "/")); name = rest) {
        int directory = fd;

        rest = strchrnul(name, '/');
        fd = step(directory, path, name, rest);
        close(directory);
    }
    return fd;
}

int open_in_root(int root, const char *path)
{
    char text[PATH_MAX] = "";
    int fd = rewrite(text, text, path, "");

    for (int i = 0; fd == REWRITTEN && i < MAX_REWRITES; i++)
        fd = walk(root, text);
    if (fd == REWRITTEN)
        errno = ELOOP;
    return fd < 0 ? -1 : fd;
}
