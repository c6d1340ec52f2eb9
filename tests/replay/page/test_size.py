"""The page for very large recordings: 150,000 pauses, or thousands of JVMs."""

import json
import random
import subprocess

import pytest

from browsing import SHOP, fleet, moment, ns_of, stamp
from common import fixture_records
from tools.rig.processes import GCBPF, of_type

PAUSES = 150_000
APART_NS = 72_000_000
LONG, ODD = 77_777, 140_000


def write_recording(out):
    """Returns each pause's time and length. The timelines are random, so they pack badly."""
    header, about, *events = fixture_records(SHOP)
    model = next(pause for pause in of_type(events, "pause") if pause["gc"] and pause["profile"])
    slim = {key: model[key] for key in ("type", "jvm_id", "pid", "operation", "profile", "work")}
    slim |= {"time": "%s", "start_ns": "%d", "duration_ns": "%d", "verdict": {"cause": "%s"}}
    slim["profile"] = [{**slim["profile"][0], "stack": slim["profile"][0]["stack"][-3:]}]
    slim["gc"] = [{"kind": "minor", "heap_before_bytes": "%d", "heap_after_bytes": "%d"}]
    slim["threads"] = [{"tid": 1, "name": "VM Thread", "timeline": [["%d", "on_cpu"]] * 24}]
    template = json.dumps(slim, separators=",:").replace('"%d"', "%d") + "\n"
    out.write(json.dumps(header) + "\n" + json.dumps(about) + "\n")
    bits, pauses = random.Random(1).getrandbits, []
    for number in range(PAUSES):
        at = moment(about["time"]) + number * APART_NS + bits(20)
        ns = {LONG: 60_000_000, ODD: 200_000}.get(number, 2**20 + bits(22))
        cause = "blocked_io" if number == ODD else "gc_work"
        changes = sorted(bits(20) for _ in range(24))
        out.write(template % (stamp(at), at % 10**15, ns, cause, bits(28), bits(24), *changes))
        pauses.append((stamp(at), ns))
    return pauses


def test_a_large_recording_keeps_its_totals_and_the_pauses_that_matter(desktop):
    command = [GCBPF, "report", "-", "-o", desktop.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as report:
        pauses = write_recording(report.stdin)
    assert report.returncode == 0 and 20e6 < desktop.path.stat().st_size <= 25e6
    desktop.visit("")
    assert "of 150,000 pauses have no threads or stacks here" in desktop.text("#notices")
    assert "149,999" in desktop.text("#losses") and "150,000 samples" in desktop.text("#flame")
    assert len(desktop.texts("#lanes *")) < 10_000
    for number in LONG, ODD:
        desktop.visit(f"pause={pauses[number][0]}")
        assert "VM Thread" in desktop.text("#detail")
    some = pauses[100_000:101_000]
    shortest = min(some, key=lambda pause: pause[1])
    desktop.visit(f"since={some[0][0]}&until={some[-1][0]}&pause={shortest[0]}")
    assert "left out" in desktop.text("#detail") and desktop.rows("#operations")[0][1] == "1,000"
    assert ns_of(desktop.text("h1")) == pytest.approx(sum(ns for _, ns in some), rel=0.006)
    desktop.click("#longest a")
    assert "VM Thread" in desktop.text("#detail")


def test_thousands_of_short_lived_jvms_fit(desktop):
    desktop.show([record for record in fleet(2000) if record["type"] in ("jvm", "summary")])
    assert desktop.path.stat().st_size < 2e6 and desktop.text("#about") == "2,000 JVMs"
