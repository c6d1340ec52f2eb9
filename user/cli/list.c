/* gcbpf list */
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "format/json/json.h"
#include "format/text/list.h"

struct listing {
    const struct options *options;
    struct sink *sink;
    GROWING(struct jvm *) seen; /* kept open, so that each libjvm is parsed once */
};

static bool list_process(pid_t pid, void *context)
{
    struct listing *listing = context;
    struct failure failure;
    struct jvm *jvm = may_be_jvm(pid) ? jvm_open(pid, &failure) : NULL;

    if (!jvm)
        return true;
    enum jvm_status status = jvm_inspect(jvm, &listing->options->jvm, false, &failure);
    struct record record = status == JVM_READY ? jvm->about : jvm_refusal(jvm, &failure);

    if (status != JVM_NOT_FOUND && is_own_jvm(jvm) &&
        is_selected(&listing->options->selection, &record.jvm))
        listing->sink->put(listing->sink, &record);
    if (listing->seen.count < MAX_PIDS)
        *APPEND(listing->seen) = jvm;
    else
        jvm_free(jvm);
    return true;
}

int run_list(const struct options *options)
{
    struct stream *out = stream_standard(STDOUT_FILENO);
    struct listing listing = {options, options->json ? json_sink(out) : list_sink(out), {0}};

    each_process(list_process, &listing);
    LIST_EACH (jvm, listing.seen)
        jvm_free(*jvm);
    free(listing.seen.items);
    return listing.sink->close(listing.sink) ? STATUS_DONE : STATUS_FAILED;
}
