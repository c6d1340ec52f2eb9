#include "jvm/launcher.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "jvm/process.h"
#include "model/record.h"

#define CMDLINE_BYTES (256 << 10) /* class paths are long */
#define NAME_BYTES 200

static bool takes_a_value(const char *option)
{
    static const char *const options[] = {"-cp",
                                          "-classpath",
                                          "--class-path",
                                          "-p",
                                          "--module-path",
                                          "--upgrade-module-path",
                                          "--add-modules",
                                          "--limit-modules",
                                          "--add-exports",
                                          "--add-opens",
                                          "--add-reads",
                                          "--patch-module",
                                          "--enable-native-access",
                                          "--source",
                                          NULL};

    return name_index(options, option) != UNKNOWN;
}

const char *name_in_command(const char *words, size_t bytes, struct arena *arena)
{
    const char *end = words + bytes;
    bool skips = true; /* the program */

    for (const char *word = words, *nul;
         word < end && (nul = memchr(word, '\0', (size_t)(end - word))); word = nul + 1) {
        if (skips) {
            skips = false;
        } else if (*word == '@') {
            return NULL; /* the name may be in that file, and what follows its arguments */
        } else if (*word == '-' && !starts_with(word, "--module=")) {
            skips = takes_a_value(word);
        } else {
            const char *name = *word == '-' ? strchr(word, '=') + 1 : word;
            const char *slash = strrchr(name, '/');

            return arena_text(arena, slash ? slash + 1 : name, NAME_BYTES);
        }
    }
    return NULL;
}

const char *launched_name(pid_t pid, struct arena *arena)
{
    char path[32], *words = must_alloc(CMDLINE_BYTES);

    snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
    ssize_t bytes = read_small_file(AT_FDCWD, path, words, CMDLINE_BYTES);
    const char *name = bytes > 0 ? name_in_command(words, (size_t)bytes, arena) : NULL;

    free(words);
    return name;
}
