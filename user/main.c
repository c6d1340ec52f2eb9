#include <signal.h>
#include <stdio.h>

#include "cli/commands.h"

int main(int argc, char **argv)
{
    static int (*const commands[])(const struct options *) = {
        [COMMAND_TRACE] = run_trace, [COMMAND_DOCTOR] = run_version, [COMMAND_HELP] = run_help, [COMMAND_VERSION] = run_version};
    struct options options;

    setvbuf(stderr, NULL, _IOLBF, 0);
    /* A closed pipe, or a file at its size limit, is a write error like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return parse_options(argc, argv, &options) ? commands[options.command](&options) : STATUS_USAGE;
}
