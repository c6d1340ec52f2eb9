"""Runs inside a guest: the Debian package's unit, unchanged, under the guest's systemd."""

from tools.deployment import engines
from tools.deployment.engines import Contained
from tools.deployment.evidence import await_named, expect, expect_fields, expect_traced, parse
from tools.deployment.parcel import DEBUG_DIRECTORY, PACKAGE, PARCEL
from tools.rig import servers
from tools.rig.debian import output
from tools.rig.processes import Record

DEFAULT_PORT = 9477


def journal() -> str:
    return output("journalctl", "--unit=gcbpf", "--output=cat", "--all")


def log() -> list[Record]:
    return parse(journal())


def fetch(path: str) -> str:
    return servers.fetch(DEFAULT_PORT, path)


def unit() -> Record:
    return dict(line.split("=", 1) for line in output("systemctl", "show", "gcbpf").splitlines())


def check_jvm(target: Contained, timing: str) -> None:
    about = await_named(log, target.pid)
    expect(f"timing of {target.name}", about["timing"], timing)
    expect_fields(
        "its place", about, container_name=target.name, container_id=target.id, cgroup=target.cgroup
    )
    expect_traced(target, int(unit()["MainPID"]), fetch)


def main() -> None:
    print(output("systemctl", "--version").splitlines()[0])
    output("dpkg", "--install", PARCEL / PACKAGE)
    expect_fields("once installed", unit(), LoadState="loaded", ActiveState="inactive")
    engines.start_engines()
    with engines.jvm_under_each_engine() as targets:
        output("systemctl", "start", "gcbpf")
        for target in targets:
            check_jvm(target, "exact")
        # The same JVM without its debug file, which shows that nothing else gave the symbols.
        hide = f"--mount=type=tmpfs,destination={DEBUG_DIRECTORY},notmpcopyup"
        with engines.contained_jvm(engines.PODMAN, "bare", hide) as bare:
            check_jvm(bare, "estimated")
        report = fetch(f"/report?pid={targets[0].pid}")
        expect("/report names the container", targets[0].name in report, True)
        expect_fields("the unit", unit(), ActiveState="active", NRestarts="0")
        output("systemctl", "stop", "gcbpf")
        expect_fields("once stopped", unit(), ActiveState="inactive", Result="success")
    print(*(line for line in journal().splitlines() if not line.startswith("{")), sep="\n")
