#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/threading.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "discover/cgroup_view.h"
#include "discover/locator.h"

static bool prepare_discovery(const struct options *options)
{
    if (options->kubelet_logs && !use_kubelet_logs(options->kubelet_logs)) {
        complain("--kubelet-logs '%s': expected the directory that holds pods/ and containers/, "
                 "but there is no such directory",
                 options->kubelet_logs);
        return false;
    }
    if (options->selection.cgroup && !cgroup_paths_are_the_hosts())
        complain("--cgroup may match nothing: " FOREIGN_CGROUP_PATHS);
    return true;
}

int main(int argc, char **argv)
{
    static int (*const commands[])(const struct options *) = {
        [COMMAND_TRACE] = run_trace,   [COMMAND_WATCH] = run_watch,
        [COMMAND_LAUNCH] = run_launch, [COMMAND_LIST] = run_list,
        [COMMAND_DOCTOR] = run_doctor, [COMMAND_SERVE] = run_serve,
        [COMMAND_REPORT] = run_report, [COMMAND_DIFF] = run_diff,
        [COMMAND_HELP] = run_help,     [COMMAND_VERSION] = run_version};
    struct options options;

    descriptors_plug_standard();
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (!parse_options(argc, argv, &options) || !prepare_discovery(&options))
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
