/* gcbpf -p PID */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/run.h"

#define RETRY_NS (10 * MS)
#define LAUNCHER_NS (2 * SECOND) /* a process this young may yet load libjvm */
#define STARTING_NS (10 * SECOND)

struct chosen {
    struct jvm *jvms[MAX_PIDS];
    size_t count;
    bool interrupted;
};

static bool await_jvm(struct chosen *chosen, struct jvm *jvm, const struct options *options)
{
    int64_t give_up_ns = clock_ns(CLOCK_MONOTONIC) + STARTING_NS;
    struct failure failure;

    for (;;) {
        enum jvm_status status = jvm_inspect(jvm, &options->jvm, false, &failure);

        if (status == JVM_READY)
            return true;
        if (status == JVM_REFUSED || clock_ns(CLOCK_MONOTONIC) > give_up_ns ||
            (status == JVM_NOT_FOUND && process_age_ns(&jvm->process) > LAUNCHER_NS))
            break;
        if ((chosen->interrupted = run_nap(RETRY_NS)))
            return false;
    }
    complain_about(jvm, &failure);
    return false;
}

static bool choose(struct chosen *chosen, pid_t id, const struct options *options)
{
    struct failure failure;
    struct jvm *jvm = jvm_open(id, &failure);

    if (!jvm) {
        complain("%s", failure.message);
        return false;
    }
    if (jvm->process.pid != id)
        complain("%d is a thread; tracing its process, %d", id, jvm->process.pid);
    for (size_t i = 0; i < chosen->count; i++) {
        if (chosen->jvms[i]->process.pid == jvm->process.pid) {
            jvm_free(jvm);
            return true;
        }
    }
    chosen->jvms[chosen->count++] = jvm;
    return await_jvm(chosen, jvm, options);
}

static int trace(struct chosen *chosen, const struct options *options)
{
    struct run run = {0};
    struct failure failure;

    if (!run_start(&run, options, (int)chosen->count))
        return STATUS_FAILED;
    for (size_t i = 0; i < chosen->count; i++) {
        if (!session_adopt(run.session, chosen->jvms[i], &failure)) {
            complain_about(chosen->jvms[i], &failure);
            run_end(&run);
            return STATUS_FAILED;
        }
        chosen->jvms[i] = NULL;
    }
    session_run(run.session);
    return run_end(&run);
}

int run_trace(const struct options *options)
{
    struct chosen chosen = {0};
    bool ready = true;

    run_hold_signals();
    for (size_t i = 0; ready && i < options->pid_count; i++)
        ready = choose(&chosen, options->pids[i], options);
    int status = ready ? trace(&chosen, options) : chosen.interrupted ? STATUS_DONE : STATUS_FAILED;

    for (size_t i = 0; i < chosen.count; i++)
        jvm_free(chosen.jvms[i]);
    return status;
}
