/* gcbpf, with no PID */
#include "cli/commands.h"
#include "cli/run.h"
#include "discover/fleet.h"

int run_watch(const struct options *options)
{
    struct run run = {0};

    run_hold_signals();
    if (!run_start(&run, options, options->max_jvms))
        return STATUS_FAILED;
    fleet_new(run.session, &(struct fleet_options){options->jvm, options->selection, NULL});
    session_run(run.session);
    return run_end(&run);
}
