/* gcbpf list */
#include <stdlib.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "cli/commands.h"
#include "discover/inspection.h"
#include "format/json/json.h"
#include "format/text/list.h"

struct listing {
    const struct selection *selection;
    struct sink *sink;
    bool is_incomplete, has_listed;
};

static void list_process(void *context, struct inspection *inspection, const struct record *record)
{
    struct listing *listing = context;

    if (inspection && inspection->outcome == LOOK_STARVED) {
        if (!listing->is_incomplete)
            complain("%s", inspection->failure.message);
        listing->is_incomplete = true;
    } else if (record && is_selected(listing->selection, &record->jvm)) {
        listing->sink->put(listing->sink, record);
        listing->has_listed = true;
    }
}

int run_list(const struct options *options)
{
    struct stream *out = stream_standard(STDOUT_FILENO);
    struct listing listing = {.selection = &options->selection,
                              .sink = options->json ? json_sink(out) : list_sink(out)};
    pid_list pids = list_processes();

    descriptors_raise_limit();
    inspect_each(pids.items, pids.count,
                 &(struct inspection){.options = options->jvm, .searches = true}, list_process,
                 &listing);
    free(pids.items);
    if (!listing.has_listed && options->selection.container && !options->json)
        complain("--container takes a whole name, a pattern such as 'cart-*', or an id's start");
    return listing.sink->close(listing.sink) && !listing.is_incomplete ? STATUS_DONE
                                                                       : STATUS_FAILED;
}
