#include <unistd.h>

#include "cli/commands.h"
#include "format/stream.h"

static const char help[] =
    "gcbpf shows every stop-the-world pause of a HotSpot JVM, and says why it was long.\n"
    "It needs root, but no agent, JVM flag or restart.\n"
    "\n"
    "Usage:\n"
    "  gcbpf -p PID[,PID...] [OPTIONS]       trace these JVMs until they exit\n"
    "  gcbpf [OPTIONS]                       trace every JVM on the host, present and future\n"
    "  gcbpf [OPTIONS] -- COMMAND [ARG...]   start COMMAND and trace its JVMs from the start\n"
    "  gcbpf list [--json]                   the JVMs on this host, and how each can be traced\n"
    "  gcbpf doctor [-p PID]                 what works here, and how to fix what does not\n"
    "  gcbpf serve [--listen ADDR:PORT]      Prometheus metrics (default 127.0.0.1:9477)\n"
    "  gcbpf report FILE... [OPTIONS]        show recordings; - is stdin; needs no root\n"
    "  gcbpf diff BEFORE AFTER [--json]      whether a change helped, from two recordings\n"
    "\n"
    "What to show:\n"
    "  -d, --duration TIME    stop after TIME: a number and a unit (250us, 1.5ms, 30s, 5m)\n"
    "  -m, --min TIME         show only what lasts this long; totals still count everything\n"
    "  -t, --threads          details and a line per thread under each pause\n"
    "  -j, --json             JSON Lines instead of the table\n"
    "  -o, --output FILE      also record to FILE, gzipped if it ends in .gz\n"
    "      --force            replace FILE if it exists\n"
    "      --timeline         keep each thread's state changes, for the timeline views\n"
    "      --profile          keep each pause's sampled stacks, for flame graphs; with -o or -j\n"
    "\n"
    "Which JVMs, without -p:\n"
    "      --name PATTERN     main class or jar contains, or matches, this shell pattern\n"
    "      --cgroup PATH      in this cgroup or below it\n"
    "      --container NAME   container, pod, namespace or NAMESPACE/POD, as a shell pattern;\n"
    "                         or the start of a container id or pod UID\n"
    "      --max-jvms N       trace at most N at once (default 256)\n"
    "\n"
    "How to hook them:\n"
    "      --hooks KIND       auto (default), usdt or symbols\n"
    "      --detail           more probes, at more cost: handshakes, and each clean-up task\n"
    "      --no-sampling      take no samples: no work by activity, and no profile\n"
    "      --debug-dir DIR    look for debug symbols in DIR/.build-id (default /usr/lib/debug)\n"
    "      --kubelet-logs DIR name pods from DIR/pods and DIR/containers (default /var/log)\n"
    "\n"
    "For serve:\n"
    "      --grace TIME       keep an exited JVM's series this long (default 5m)\n"
    "      --history TIME     keep this much of the long pauses and findings, for /report and\n"
    "                         /pauses on localhost; both take ?pid=, ?pod=, ?container=, ?unit=\n"
    "      --history-size NM  in at most N megabytes (default 16M)\n"
    "\n"
    "For report (also -m, -t, -p and -o):\n"
    "      --format KIND      text, json, html, perfetto, jfr or folded; else by the name given to "
    "-o\n"
    "      --since WHEN, --until WHEN    only this stretch, as in 2026-03-01T14:30:00Z\n"
    "\n"
    "  -v, --verbose          diagnostics, libbpf's among them\n"
    "  -h, --help    -V, --version\n"
    "\n"
    "Examples:\n"
    "  sudo gcbpf -p 4242                       watch one JVM; Ctrl-C prints the findings\n"
    "  sudo gcbpf -p 4242 -m 20ms -t            long pauses, thread by thread\n"
    "  sudo gcbpf -- java -jar app.jar          trace a program from its first safepoint\n"
    "  sudo gcbpf -d 10m --timeline -o a.jsonl.gz && gcbpf report a.jsonl.gz -o a.html\n"
    "  sudo gcbpf -p 4242 --profile -o a.jsonl && gcbpf report a.jsonl -o a.folded\n"
    "  gcbpf diff before.jsonl.gz after.jsonl.gz\n"
    "\n"
    "Exit status: 0 done, 1 could not do it, 2 wrong usage; with --, the command's own.\n";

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
