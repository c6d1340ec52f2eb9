"""What the page opens with: the findings, the time lost and what to do."""

import pytest

from browsing import FROZEN, HEIGHT, RECORDINGS, SHOP, ZGC, ns_of
from common import FIXTURE, HOSTILE, OUTSIDE, fixture_records, with_hostile_names
from tools.rig.processes import of_type

RECORDS = fixture_records()


def test_the_findings_come_first_and_then_the_time_lost(page):
    page.show(SHOP)
    summary = fixture_records(SHOP)[-1]
    assert page.texts(".finding .wrong") == [found["text"] for found in summary["findings"]]
    assert summary["findings"][0]["advice"] in page.text(".finding")
    tops = [page.boxes(part)[0]["top"] for part in (".finding", "h1", "#losses", "#chart")]
    assert tops == sorted(tops) and page.boxes(".finding")[0]["bottom"] < HEIGHT
    outside, inside = page.texts("#losses .group")
    assert outside.startswith("Outside pauses") and inside.startswith("In pauses")
    assert [ns_of(text) for text in (page.text("h1"), inside, outside)] == pytest.approx(
        [
            summary["time_lost_ns"],
            summary["total_ns"],
            summary["time_lost_ns"] - summary["total_ns"],
        ],
        rel=0.006,
    )
    assert ns_of(page.text("#range b")) == pytest.approx(summary["traced_ns"], rel=0.006)


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_every_loss_has_advice(desktop, recording):
    desktop.show(recording)
    for _ in "whole", "zoomed":
        cells = desktop.each("#losses td.prose", "node.querySelector('.advice').textContent")
        assert cells and all(len(cell) > 30 and "own work" not in cell for cell in cells), cells
        desktop.zoom(0.1, 0.9)


def test_a_cause_counts_in_and_outside_pauses_together(desktop):
    *records, summary = fixture_records(SHOP)
    ms = {"gc_work": 500, "cpu_throttled": 300}
    summary["by_cause"] = {c: {"pauses": 1, "total_ns": n * 10**6} for c, n in ms.items()}
    summary["by_holdup"]["cpu_throttled"]["total_ns"] = 200_000_001
    desktop.show([*records, {**summary, "total_ns": 8 * 10**8, "time_lost_ns": 10**9}])
    assert "Chief cause: throttled (50% of that)" in desktop.text("h1")


def test_time_outside_pauses_is_explained(desktop):
    desktop.show(OUTSIDE)
    for words in (
        *("resizer", "SIGSTOP from", "quota of 30ms", "the JVM died in", "gc.pipe", "pacing"),
        "Raise the CPU quota",
    ):
        assert words in desktop.text("#losses")
    summaries = of_type(fixture_records(OUTSIDE), "summary")
    codes = {found["code"] for summary in summaries for found in summary["findings"]}
    desktop.click("#findings summary")
    assert set(desktop.texts(".finding .quiet b")) == codes and desktop.is_shown("details .wrong")


def test_a_long_stop_is_one(desktop):
    stops = [r for r in of_type(fixture_records(OUTSIDE), "holdup") if r["kind"] == "stopped"]
    desktop.show(OUTSIDE)
    row = next(row for row in desktop.rows("#losses") if row[0] == "Stopped")
    assert len(stops) > 1 and row[4] == "1"
    assert ns_of(row[5]) == pytest.approx(stops[-1]["so_far_ns"], rel=0.006)


def test_the_culprit_that_is_named_is_the_one_that_the_advice_is_about(desktop):
    header, about, *events, _ = fixture_records(SHOP)
    pauses = of_type(events, "pause")[:30]
    for number, pause in enumerate(pauses):
        ns, comm = (10**8, "steady") if number else (15 * 10**7, "once")
        pause["verdict"] = {"cause": "cpu_contention", "culprit": {"pid": len(comm), "comm": comm}}
        pause |= {"duration_ns": ns, "breakdown": {"cpu_wait_ns": ns}}
    desktop.show([header, about, *pauses])
    assert "Move steady" in desktop.text("#losses .advice")
    assert desktop.text("#losses .why").startswith("steady")


def test_a_healthy_jvm_has_no_chief_cause(desktop):
    desktop.show(FIXTURE.with_name("after.jsonl.gz"))
    assert desktop.text("#findings h2") == "No findings"
    assert "too little to act on" in desktop.text("h1")
    advice = desktop.texts(".advice")
    assert advice and all("Nothing to change" in text or "If it grows" in text for text in advice)


def test_stalls_count_as_time_lost(page):
    page.show(ZGC)
    summary = fixture_records(ZGC)[-1]
    assert summary["stalled_ns"] > 15 * summary["total_ns"]
    assert f"{summary['time_lost_ns'] / summary['traced_ns']:.0%} of the time" in page.text("h1")
    assert "stalls" in page.text("h1")
    assert summary["findings"][0]["advice"] in page.text("#losses .advice")


def test_the_first_releases_stalls_count_too(desktop):
    stalls = of_type(RECORDS, "stall")
    desktop.show(FIXTURE, "--pid", str(stalls[0]["pid"]))
    assert "Chief cause: allocation stalls" in desktop.text("h1")
    outside = ns_of(desktop.text("#losses .group"))
    assert 0.8 < outside / sum(stall["duration_ns"] for stall in stalls) <= 1


def test_the_first_releases_last_pause_is_drawn(desktop):
    summary = of_type(RECORDS, "summary")[0]
    about = of_type(RECORDS, "jvm", summary["pid"])
    desktop.show([RECORDS[0], *about, {**summary, "unfinished_pause_ns": 3 * 10**9}])
    assert "Not counted: a last pause that had lasted 3\xa0s" in desktop.text("#notices")
    assert desktop.is_shown("#lanes .open_pause")


@pytest.mark.parametrize("recording", [OUTSIDE, SHOP, FROZEN], ids=lambda path: path.name)
def test_hostile_names_stay_text(desktop, recording):
    desktop.show(with_hostile_names(fixture_records(recording)))
    desktop.click("#longest a")
    assert all(HOSTILE in desktop.text(part) for part in ("#losses", "#detail", "#longest"))
    assert not desktop.texts("img") and desktop.browser.title.endswith("gcbpf")


@pytest.mark.parametrize(
    "records, words",
    [
        (RECORDS[:1], "No JVM was traced"),
        (RECORDS[:2], "No pauses"),
        ([{"type": "pause", "duration_ns": 5}], "unknown"),
        ([*RECORDS[:2], {**RECORDS[1], "type": "lost", "pauses": 7}], "LOST, and missing"),
    ],
)
def test_with_nothing_to_draw_there_is_no_axis(desktop, records, words):
    desktop.show(records)
    assert words in desktop.text("#answer")
    assert not desktop.is_shown("#chart") and "1970" not in desktop.text("#toolbar")


def test_a_crash_loop_has_one_card_for_each_finding_and_reports_the_exits(desktop):
    (about, *_), (summary, *_) = of_type(RECORDS, "jvm"), of_type(RECORDS, "summary")
    names = {"k8s_namespace": "shop", "k8s_pod": "cart-7", "container_name": "app"}
    records = [RECORDS[0]]
    for run in range(6):
        own = {"jvm_id": f"run-{run}", "pid": 100 + run}
        findings = [
            {"code": code, "lost_ns": ns, "text": code, "last_time": summary["time"]}
            for code, ns in (("cpu_contention", 9_000_000 + run), ("heap_full", 5))
        ]
        records += [{**about, **names, **own}, {**summary, **own, "findings": findings}]
        records[-1]["ended_by"] = "jvm_exit" if run < 5 else None
    desktop.show(records)
    assert desktop.texts(".wrong") == ["cpu_contention", "heap_full"]
    assert "(pod shop/cart-7, container app, PID 105" in desktop.text(".finding")
    assert "also Workload 104 · also Workload 103 · and 3 more like it" in desktop.text(".finding")
    exits = f"5 of these 6 JVMs exited, the last at {summary['time'][11:19]}"
    assert exits in desktop.text("#notices")
