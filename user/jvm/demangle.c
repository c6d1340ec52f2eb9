#include "jvm/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#define SPELLING_BYTES 512

struct spelling {
    char text[SPELLING_BYTES];
    size_t used;
    jmp_buf when_full;
};

/* A short name can expand to gigabytes. The demangler allocates nothing, so longjmp is safe. */
static void append(const char *piece, size_t bytes, void *context)
{
    struct spelling *spelling = context;
    size_t room = sizeof(spelling->text) - spelling->used;

    memcpy(spelling->text + spelling->used, piece, bytes < room ? bytes : room);
    if (bytes >= room)
        longjmp(spelling->when_full, 1);
    spelling->used += bytes;
}

const char *demangled(const char *name, struct arena *arena)
{
    static _Thread_local struct spelling spelling;

    spelling.used = 0;
    if (setjmp(spelling.when_full))
        return arena_text(arena, spelling.text, sizeof(spelling.text));
    /*
     * Expanding a parameter pack (Dp) can take as long with no output, so append() cannot stop it.
     */
    if (strstr(name, "Dp") || !cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, &spelling))
        return arena_copy(arena, name);
    return arena_text(arena, spelling.text, spelling.used);
}
