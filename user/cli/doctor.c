/* gcbpf doctor: tries each thing that tracing needs, rather than guess from versions. */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/utf8.h"
#include "capture/session.h"
#include "cli/commands.h"
#include "discover/cgroup_view.h"
#include "discover/inspection.h"
#include "discover/locator.h"
#include "discover/mappings.h"
#include "format/stream.h"
#include "format/text/detail.h"
#include "jvm/abilities.h"
#include "kernel/kallsyms.h"
#include "kernel/uprobes.h"
#include "model/loss_words.h"
#include "model/place.h"

#define TOPIC_COLUMNS 20
#define TRIAL_NS (1300 * MS) /* an open stall is reported after a second */
#define TICK_PATIENCE_NS SECOND

struct doctor {
    struct session_client client; /* hears whether probes attach and fire, and how the JVM is */
    struct session *session;
    struct event *trial_end;
    GROWING(int64_t) attached;
    struct screen screen;
    bool failed, found_stuck;
};

static const char *status_word(enum style style)
{
    if (style == ALARM)
        return "FAILED";
    return style == WARNING ? "missing" : "ok";
}

static void say(struct doctor *doctor, enum style style, const char *topic, const char *text)
{
    screen_print(&doctor->screen, style, "%-8s", status_word(style));
    screen_cell(&doctor->screen, PLAIN, topic, TOPIC_COLUMNS);
    screen_wrap(&doctor->screen, PLAIN, "%s", text);
    doctor->failed |= style == ALARM;
}

static bool need(struct doctor *doctor, bool works, const char *topic, const char *gives,
                 const char *fix)
{
    say(doctor, works ? PLAIN : ALARM, topic, works ? gives : fix);
    return works;
}

static void want(struct doctor *doctor, bool works, const char *topic, const char *gives,
                 const char *fix)
{
    say(doctor, works ? PLAIN : WARNING, topic, works ? gives : fix);
}

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* At our own entry point, which will not run again. */
static void try_uprobes(struct doctor *doctor, struct kernel *kernel)
{
    extern const char image_start[] __asm__("__ehdr_start");
    uint64_t entry = getauxval(AT_ENTRY) - (uintptr_t)image_start;
    int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct failure failure;
    struct uprobes *uprobes = kernel_attach(kernel, getpid(), self, &entry, 1, 0, &failure);
    const char *fix = "not available; use a kernel built with CONFIG_UPROBE_EVENTS=y";

    if (!uprobes && failure.reason == REFUSED_PERMISSION)
        fix = "refused; this kernel requires CAP_SYS_ADMIN for them";
    else if (!uprobes && failure.reason == REFUSED_LIMIT)
        fix = failure.message;
    need(doctor, uprobes, "uprobes",
         kernel_attaches_at_once(kernel) ? "attached all at once" : "attached one by one", fix);
    uprobes_detach(uprobes);
    close(self);
}

static void try_sampling(struct doctor *doctor, struct kernel *kernel)
{
    int64_t rate = kernel_sampling_rate(kernel),
            until_ns = clock_ns(CLOCK_MONOTONIC) + TICK_PATIENCE_NS;
    char tickless[128] = "";
    struct arena arena = {0};

    /* Busily, since an idle CPU has no tick. */
    while (rate && !kernel_has_found_tick(kernel) && clock_ns(CLOCK_MONOTONIC) < until_ns)
        ;
    read_small_file(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", tickless, sizeof(tickless));
    tickless[strspn(tickless, "0123456789,-")] = '\0';
    want(doctor, kernel_has_found_tick(kernel) && !*tickless, "work by activity",
         arena_printf(&arena, "sampled on the scheduler's tick, at %d Hz", (int)rate),
         kernel_has_found_tick(kernel)
             ? arena_printf(
                   &arena,
                   "not sampled on CPUs %s, which have no tick (nohz_full); run the JVM on others",
                   tickless)
             : "the scheduler's tick cannot be sampled; use a kernel with "
               "CONFIG_HIGH_RES_TIMERS=y, without highres=off");
    arena_free(&arena);
}

static void try_extras(struct doctor *doctor, struct kernel *kernel)
{
    const struct host_facts *facts = kernel_facts(kernel);
    struct mappings *mappings = mappings_open();

    want(doctor, has_capability(CAP_SYS_PTRACE) && has_capability(CAP_DAC_READ_SEARCH),
         "other users' JVMs", "readable",
         "cannot be read; grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
    want(doctor, has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN),
         "replaced libjvm", "traced through its mapping",
         "a JVM whose JDK was upgraded cannot be traced; grant CAP_CHECKPOINT_RESTORE");
    want(doctor, mappings, "new JVMs", "announced by the kernel",
         "found by searching /proc; allow perf_event_open (CAP_PERFMON, seccomp, "
         "kernel.perf_event_paranoid) and raise `ulimit -l`");
    try_sampling(doctor, kernel);
    want(doctor, kallsyms_readable(), "kernel stacks", "named",
         "addresses are hidden; grant CAP_SYSLOG, and set kernel.kptr_restrict below 2");
    want(doctor, facts->has_run_queues, "run queues", "readable",
         "a thread that never switches in a pause goes unseen; use a kernel with "
         "CONFIG_FAIR_GROUP_SCHED=y");
    want(doctor, facts->has_throttling, "CPU quotas",
         "throttling is told apart from waiting for a CPU",
         "this kernel has none (CONFIG_CFS_BANDWIDTH), so there is nothing to fix");
    want(doctor, kernel_tells_steal(kernel), "hypervisor steal",
         facts->has_steal_clock ? "measured" : "none, as there is no hypervisor",
         "counts as the JVM's own work: the hypervisor offers no steal clock, or the kernel lacks "
         "CONFIG_PARAVIRT");
    want(doctor, !facts->pid_level, "PID namespace", "the host's",
         "JVMs outside gcbpf's own are invisible; share the host's (--pid=host, hostPID: true)");
    want(doctor, cgroup_paths_are_the_hosts(), "cgroup paths", "the host's", FOREIGN_CGROUP_PATHS);
    mappings_close(mappings);
}

static void describe(struct doctor *doctor, const struct jvm *jvm, struct arena *arena)
{
    abilities list = list_abilities(jvm);
    const char *unknown = NULL;

    LIST_EACH (ability, list) {
        say(doctor, ability->works ? PLAIN : WARNING, arena_printf(arena, "  %s", ability->topic),
            ability->message);
        if (!ability->works)
            unknown =
                unknown ? arena_printf(arena, "%s, %s", unknown, ability->topic) : ability->topic;
    }
    free(list.items);
    if (!jvm_is_untested(&jvm->about.jvm))
        return;
    screen_print(&doctor->screen, WARNING, "%-8s%-*s", "newer", TOPIC_COLUMNS, "  release");
    screen_wrap(&doctor->screen, PLAIN,
                "JDK %ld is newer than any that this gcbpf was tested on (8 to %d). %s%s%s",
                jvm_release(&jvm->about.jvm), NEWEST_TESTED_RELEASE,
                unknown ? "Unknown on it: " : "All of the above was found on it.",
                or_else(unknown, ""), unknown ? ". A newer gcbpf may know them." : "");
}

static void describe_place(struct doctor *doctor, const struct place *place, struct arena *arena)
{
    const char *names = names_in_words(&place->names, arena);

    if (names || place_lacks_names(place))
        want(doctor, !place_lacks_names(place), "  names", names,
             place->pod_uid ? "not in the kubelet's log directories; give those with --kubelet-logs"
                            : "its container is not in Docker's or Podman's usual directories, so "
                              "it goes by its id");
}

static void say_of_jvm(struct doctor *doctor, enum style style, int64_t pid, const char *message)
{
    char topic[32];

    snprintf(topic, sizeof(topic), "PID %d", (int)pid);
    say(doctor, style, topic, message);
}

static void try_attaching(struct doctor *doctor, struct inspection *inspection)
{
    int64_t pid = inspection->record->pid;
    struct failure failure;

    LIST_EACH (attached, doctor->attached)
        if (*attached == pid)
            return;
    *APPEND(doctor->attached) = pid;
    if (session_adopt(doctor->session, inspection->jvm, &failure))
        inspection->jvm = NULL;
    else
        say_of_jvm(doctor, ALARM, pid, failure.message);
}

static void try_jvm(void *context, struct inspection *inspection, const struct record *record)
{
    struct doctor *doctor = context;
    struct arena arena = {0};

    if (!inspection) {
        say_of_jvm(doctor, ALARM, record->pid, record->jvm.message);
        return;
    }
    if (inspection->outcome != LOOK_READY) {
        say_of_jvm(doctor, ALARM, inspection->pid, inspection->failure.message);
        return;
    }
    const struct jvm_info *info = &record->jvm;

    say(doctor, PLAIN, arena_printf(&arena, "PID %d", inspection->pid),
        arena_printf(&arena, "%s: Java %s, %s, hooked through %s", info->name,
                     or_else(info->java_version, "?"), or_else(info->collector, "?"),
                     same_text(info->hooks, "usdt") ? "USDT probes" : "symbols"));
    describe(doctor, inspection->jvm, &arena);
    describe_place(doctor, &info->place, &arena);
    if (doctor->session)
        try_attaching(doctor, inspection);
    arena_free(&arena);
}

static void say_stuck(struct doctor *doctor, const char *word, int64_t pid, const char *text)
{
    screen_print(&doctor->screen, ALARM, "%-8sPID %-*d", word, TOPIC_COLUMNS - 4, (int)pid);
    screen_wrap(&doctor->screen, PLAIN, "%s", text);
    doctor->found_stuck = true;
}

/* What the trial has shown of the JVM itself. */
static void say_if_stuck(struct doctor *doctor, int64_t pid, const struct summary *summary)
{
    struct arena arena = {0};

    LIST_EACH (open, summary->open_pauses) {
        if (open->ended_by != ENDED_BY_TRACE)
            continue;
        say_stuck(doctor, "PAUSED", pid,
                  arena_printf(&arena, "for %s, in %s: %s", age_in_words(open, &arena),
                               or_else(open->so_far.operation, "a VM operation"),
                               why_so_far(open, &arena)));
        put_open_pause_evidence(&doctor->screen, open, pid, 8 + TOPIC_COLUMNS);
    }
    LIST_EACH (total, summary->by_stall)
        if (total->ended_by == ENDED_BY_TRACE)
            say_stuck(doctor, "STALLED", pid,
                      arena_printf(&arena, "it waits for %s",
                                   awaited_in(total->name, &total->holder, total->file, &arena)));
    LIST_EACH (total, summary->by_holdup) {
        int kind = name_index(holdup_kind_names, total->name);

        if (total->total_ns >= NOTABLE_OPEN_NS)
            say_stuck(doctor, "HELD UP", pid,
                      arena_printf(&arena, "%s for %s of this check: %s", holdup_labels[kind],
                                   brief_ns(total->total_ns).text,
                                   holdup_line(kind, &total->blame, &arena)));
    }
    arena_free(&arena);
}

static void hear_departure(struct session_client *client, const struct departure *departure)
{
    struct doctor *doctor = (struct doctor *)client;

    if (departure->refusal)
        say_of_jvm(doctor, ALARM, departure->pid, departure->refusal->jvm.message);
    if (departure->summary && departure->why_no_threads)
        say_of_jvm(doctor, WARNING, departure->pid, departure->why_no_threads);
    if (departure->summary && departure->lacks_pressure)
        say_of_jvm(doctor, WARNING, departure->pid,
                   "waits for the CPU and memory are seen only in pauses; run it in a cgroup v2 "
                   "group other than the root, on a kernel with PSI switched on");
    if (departure->summary)
        say_if_stuck(doctor, departure->pid, &departure->summary->summary);
}

/* Each JVM gets the whole trial, however long the attach takes. */
static void restart_trial(struct session_client *client, pid_t pid __attribute__((unused)))
{
    struct timeval length = as_timeval(TRIAL_NS);

    evtimer_add(((struct doctor *)client)->trial_end, &length);
}

static void end_trial(evutil_socket_t fd __attribute__((unused)),
                      short what __attribute__((unused)), void *session)
{
    session_stop(session);
}

static void run_trial(struct doctor *doctor)
{
    doctor->trial_end = evtimer_new(session_loop(doctor->session), end_trial, doctor->session);
    doctor->client.traced = restart_trial;
    restart_trial(&doctor->client, 0);
    session_run(doctor->session);
    doctor->client.traced = NULL;
    event_free(doctor->trial_end);
}

static const char *conclusion(const struct doctor *doctor)
{
    if (doctor->failed)
        return "Tracing cannot work.";
    if (doctor->found_stuck)
        return "Tracing works, and the JVM is in trouble now: `gcbpf -p` follows it.";
    return "Tracing works.";
}

int run_doctor(const struct options *options)
{
    struct stream *out = stream_standard(STDOUT_FILENO);
    struct doctor doctor = {.client.left = hear_departure, .screen = screen_on(out)};
    struct failure failure;
    struct utsname host;

    descriptors_raise_limit();
    struct session *session = doctor.session = session_new(
        &(struct session_options){
            .max_jvms = (int)options->pid_count + 1, .sampling = true, .locator = &host_locator},
        &failure);

    uname(&host);
    screen_wrap(&doctor.screen, BOLD, "gcbpf " VERSION " on Linux %s, %s", host.release,
                host.machine);
    if (need(&doctor, session, "BPF", "programs load and attach to the scheduler",
             failure.message)) {
        session_set_client(session, &doctor.client);
        descriptors_take_stock();
        try_uprobes(&doctor, session_kernel(session));
        try_extras(&doctor, session_kernel(session));
    }
    inspect_each(options->pids, options->pid_count,
                 &(struct inspection){.options = options->jvm, .keeps = true}, try_jvm, &doctor);
    if (session && options->pid_count)
        run_trial(&doctor);
    if (session)
        session_end(session);
    free(doctor.attached.items);
    screen_wrap(&doctor.screen, BOLD, "%s", conclusion(&doctor));
    return stream_close(out) && !doctor.failed ? STATUS_DONE : STATUS_FAILED;
}
