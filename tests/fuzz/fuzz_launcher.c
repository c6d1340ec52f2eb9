/* Another process's /proc/PID/cmdline. */
#include "fuzz.h"
#include "jvm/launcher.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};

    require_text(name_in_command((const char *)data, size, &arena));
    arena_free(&arena);
    return 0;
}
