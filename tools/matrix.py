"""Prints what gcbpf reports on each JDK here, by running every collector of each."""

import tempfile
from pathlib import Path
from typing import Any, Callable

from tools.rig import jdks
from tools.rig.processes import Jvm, Record, Tracer, of_type

Values = Callable[[list[Record]], list[Any]]


def of_gcs(field: str) -> Values:
    return lambda records: [gc[field] for pause in of_type(records, "pause") for gc in pause["gc"]]


def of_pauses(field: str) -> Values:
    return lambda records: [pause["safepoint"][field] for pause in of_type(records, "pause")]


COLUMNS: dict[str, Values] = {
    "GC id": of_gcs("id"),
    "Cause": of_gcs("cause"),
    "Heap": of_gcs("heap_after_bytes"),
    "Requester": lambda records: [
        pause["requester"]
        for pause in of_type(records, "pause")
        if pause["operation"] == "ThreadDump"
    ],
    "Running": of_pauses("threads_running"),
    "Waited for": of_pauses("threads_waited_for"),
    "Page traps": of_pauses("threads_page_trap"),
    "JNI critical": of_pauses("threads_jni_critical"),
    "Clean-up": of_pauses("cleanup_ns"),
}


def trace(jdk: jdks.Jdk, collector: str) -> list[Record]:
    with Jvm(*jdks.COLLECTOR_FLAGS[collector], jdk=jdk, first=["gc:1"]) as jvm, Tracer(
        "-p", jvm.pid, "--debug-dir", "/nonexistent"
    ) as tracer:
        jvm.do("churn:300", "gc:1", "dump:1", "sleep:200")
        return tracer.finish()


def cell(runs: dict[str, list[Record]], values: Values) -> str:
    lacking = [
        name for name, records in runs.items() if not values(records) or None in values(records)
    ]
    if lacking == list(runs):
        return "no"
    return f"not {', '.join(lacking)}" if lacking else "yes"


def print_row(title: str, jdk: jdks.Jdk) -> None:
    runs = {collector: trace(jdk, collector) for collector in jdk.collectors}
    about = of_type(runs["G1"], "jvm")[0]
    print(
        "",
        f"{title} ({jdk.version})",
        ", ".join(runs),
        about["hooks"],
        about["timing"],
        *(cell(runs, values) for values in COLUMNS.values()),
        "",
        sep=" | ",
        flush=True,
    )


def main() -> None:
    print("", "Build", "Collectors", "Hooks", "Timing", *COLUMNS, "", sep=" | ")
    print("|---" * (len(COLUMNS) + 4) + "|")
    for jdk in filter(None, [jdks.fetched(jdks.UNNAMED_THREADS), *jdks.everything()]):
        print_row(jdk.name, jdk)
    with tempfile.TemporaryDirectory() as directory:
        print_row(
            f"{jdks.default().name}, stripped", jdks.stripped_jdk(jdks.default(), Path(directory))
        )


if __name__ == "__main__":
    main()
