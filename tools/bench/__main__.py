import sys

from tools.bench import footprint, history, hooks, pauses, replay, server

PARTS = {
    "empty": pauses.empty_safepoints,
    "young": pauses.young_pauses,
    "server": server.under_load,
    "hooks": hooks.between_pauses,
    "profile": hooks.in_pauses,
    "throughput": pauses.throughput,
    "threads": pauses.idle_threads,
    "running": pauses.running_threads,
    "cpus": pauses.possible_cpus,
    "stalls": pauses.stalls,
    "start": footprint.start_and_end,
    "symbols": footprint.symbols,
    "serve": footprint.serving,
    "history": history.full_history,
    "rate": footprint.json_rate,
    "report": replay.reports,
    "page": replay.pages,
}

if not set(sys.argv[1:]) <= set(PARTS):
    sys.exit(f"The parts are: {' '.join(PARTS)}")
print("Medians, with their 95% confidence intervals in brackets.")
for part in sys.argv[1:] or PARTS:
    print(f"\n[{part}]", flush=True)
    PARTS[part]()
