#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/threading.h"
#include "cli/commands.h"
#include "cli/run.h"

int main(int argc, char **argv)
{
    static int (*const commands[])(const struct options *) = {
        [COMMAND_TRACE] = run_trace,    [COMMAND_WATCH] = run_watch,
        [COMMAND_LAUNCH] = run_launch,  [COMMAND_LIST] = run_list,
        [COMMAND_DOCTOR] = run_doctor,  [COMMAND_SERVE] = run_serve,
        [COMMAND_REPORT] = run_report,  [COMMAND_HELP] = run_help,
        [COMMAND_VERSION] = run_version};
    struct options options;

    descriptors_plug_standard();
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (!parse_options(argc, argv, &options))
        return STATUS_USAGE;
    /* A launched command must first inherit the signals as they were. */
    if (options.command != COMMAND_LAUNCH)
        run_survive_write_errors();
    /* An arena for each thread would cost megabytes, and the threads seldom allocate at once. */
    mallopt(M_ARENA_MAX, 1);
    int status = commands[options.command](&options);

    log_finish();
    if (threads_left_behind())
        _exit(status);
    return status;
}
