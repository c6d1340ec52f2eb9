#include <unistd.h>

#include "cli/commands.h"
#include "format/stream.h"

static const char help[] =
    "gcbpf says what is wrong with a slow or stuck HotSpot JVM, and what to do about it.\n"
    "Tracing needs root, but no agent, JVM flag or restart.\n"
    "\n"
    "Usage:\n"
    "  gcbpf -p PID[,PID...] [OPTIONS]       trace these JVMs; Ctrl-C prints the findings\n"
    "  gcbpf [OPTIONS]                       trace every JVM on the host, present and future\n"
    "  gcbpf [OPTIONS] -- COMMAND [ARG...]   run COMMAND and trace its JVMs from their start\n"
    "  gcbpf list [--json]                   list the JVMs on this host, and any that is paused\n"
    "  gcbpf doctor [-p PID]                 check what works here, and say how to fix the rest\n"
    "  gcbpf serve [OPTIONS]                 serve Prometheus metrics for every JVM on the host\n"
    "  gcbpf report FILE... [OPTIONS]        show recordings (- is stdin); needs no root\n"
    "  gcbpf diff BEFORE AFTER [--json]      say whether a change helped, from two recordings\n"
    "\n"
    "What to show:\n"
    "  -d, --duration TIME      stop after TIME: a number and a unit (250us, 1.5ms, 30s, 5m)\n"
    "  -m, --min TIME           hide what is shorter than TIME; totals still count everything\n"
    "  -t, --threads            add details and a line per thread under each pause\n"
    "  -j, --json               print JSON Lines instead of the table\n"
    "  -o, --output FILE        also record to FILE, gzipped if it ends in .gz\n"
    "      --force              replace FILE if it exists\n"
    "      --timeline           record each thread's state changes, for the timeline views\n"
    "      --profile            record stacks for flame graphs; needs -o, -j or --history\n"
    "\n"
    "Which JVMs:\n"
    "  -p, --pid PID[,PID...]   only these; not with serve, list or the four options below\n"
    "      --name PATTERN       those whose main class or jar contains or matches this pattern\n"
    "      --cgroup PATH        those in this cgroup or below it\n"
    "      --container NAME     those in this container, pod, namespace or NAMESPACE/POD;\n"
    "                           NAME is a shell pattern, or the start of an id\n"
    "      --max-jvms N         trace at most N at once (default 256)\n"
    "\n"
    "How to trace them:\n"
    "      --hooks KIND         where probes go: auto, usdt or symbols (default auto)\n"
    "      --detail             also time handshakes and clean-up tasks, at more cost\n"
    "      --no-sampling        do not sample stacks, so the work in pauses is not broken down\n"
    "      --debug-dir DIR      find debug symbols in DIR/.build-id (default /usr/lib/debug)\n"
    "      --kubelet-logs DIR   find pod names in DIR/pods and DIR/containers (default /var/log)\n"
    "\n"
    "For serve:\n"
    "      --listen ADDR:PORT   :PORT alone means every address (default 127.0.0.1:9477)\n"
    "      --grace TIME         keep an exited JVM's metrics this long (default 5m)\n"
    "      --history TIME       keep long pauses and findings this long, and serve them to\n"
    "                           localhost at /report and /pauses\n"
    "      --history-size SIZE  the most memory that the history may use (default 16M)\n"
    "\n"
    "For report (also -p, -m, -t, -j, -o and --force):\n"
    "      --format KIND        text, json, html, perfetto, jfr or folded;\n"
    "                           without it, the extension given to -o decides\n"
    "      --since WHEN         start at this time, as in 2026-03-01T14:30:00Z\n"
    "      --until WHEN         end at this time\n"
    "\n"
    "Other options:\n"
    "  -v, --verbose            print diagnostics, including libbpf's\n"
    "  -h, --help               print this help\n"
    "  -V, --version            print the version\n"
    "\n"
    "Examples:\n"
    "  sudo gcbpf -p 4242 -d 1m                 watch one JVM for a minute, then print findings\n"
    "  sudo gcbpf -p 4242 -m 20ms -t            show long pauses, thread by thread\n"
    "  sudo gcbpf -- java -jar app.jar          trace a program from its first pause\n"
    "  sudo gcbpf -d 10m --timeline --profile -o a.jsonl.gz\n"
    "  gcbpf report a.jsonl.gz -o a.html\n"
    "  gcbpf diff before.jsonl.gz after.jsonl.gz\n"
    "\n"
    "Exit status: 0 success, 1 failure, 2 wrong usage; with --, that of COMMAND.\n";

static int print(const char *text)
{
    struct stream *out = stream_standard(STDOUT_FILENO);

    fputs(text, out->file);
    return stream_close(out) ? STATUS_DONE : STATUS_FAILED;
}

int run_help(const struct options *options)
{
    (void)options;
    return print(help);
}

int run_version(const struct options *options)
{
    (void)options;
    return print("gcbpf " VERSION "\n");
}
