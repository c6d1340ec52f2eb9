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
    struct fleet *fleet = fleet_new(
        run.session, &(struct fleet_options){.jvm = options->jvm, .selection = options->selection});

    session_run(run.session);
    fleet_stop(fleet);
    int status = run_end(&run);

    fleet_free(fleet);
    return status;
}
