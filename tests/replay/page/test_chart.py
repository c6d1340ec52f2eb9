"""What lies on the time axis, its detail, and the flame graph."""

import pytest
from selenium.webdriver import Keys

from browsing import SHENANDOAH, SHOP, ZGC, moment, ns_of, stamp
from common import FIXTURE, OUTSIDE, fixture_records
from tools.rig.processes import gcbpf, of_type


def test_each_kind_of_event_can_be_clicked(page):
    page.show(OUTSIDE)
    for mark, key, words in [
        (".stall", "stall", 'waited for "resizer" to leave a critical section'),
        (".holdup", "holdup", "Raise the CPU quota"),
        (".open_pause", "open", "gc.pipe"),
        (".handshake", "handshake", "asked for it"),
    ]:
        page.click(f"#lanes .mark{mark}")
        assert key in page.address() and words in page.text("#detail")


def test_a_cycle_leads_to_its_evacuation(page):
    cycles = of_type(fixture_records(SHENANDOAH), "collection")
    cycle = next(
        c for c in cycles if c["evacuation"] and c["collection_set_bytes"] and not c["outcome"]
    )
    phase = next(phase for phase in cycle["phases"] if "evacuation" in phase["name"])
    start = moment(cycle["time"])
    page.show(
        SHENANDOAH, address=f"since={cycle['time']}&until={stamp(start + cycle['duration_ns'])}"
    )
    page.click("#lanes .mark.collection")
    assert f"cycle #{cycle['gc_id']}" in page.text("#detail h2")
    assert [row[0] for row in page.rows("#detail")] == [phase["name"] for phase in cycle["phases"]]
    (rule, *_), drawn = page.boxes("#lanes .rule"), page.boxes("#lanes .mark.phase")[0]
    share = (phase["start_ns"] - cycle["start_ns"]) / cycle["duration_ns"]
    assert drawn["x"] == pytest.approx(rule["x"] + share * rule["width"], abs=2)
    page.click("#lanes .mark.phase")
    assert ns_of(page.text("#detail h2")) == pytest.approx(phase["duration_ns"], rel=0.006)
    assert "Workers evacuated" in page.text("#detail")
    assert [row[0] for row in page.rows("#evacuation")][:2] == [
        "Collection set",
        "Workers evacuated",
    ]
    assert phase["name"] in page.text("#phases")


def test_a_pause_is_drawn_with_its_length_and_shows_its_threads(page):
    records = fixture_records()
    pause = next(p for p in of_type(records, "pause") if p["verdict"]["cause"] == "blocked_io")
    (summary,) = of_type(records, "summary", pause["pid"])
    page.show(FIXTURE, address=f"jvm={pause['jvm_id']}")
    (rule, *_), (drawn, _) = page.boxes("#lanes .rule"), page.boxes('.column[fill*="purple"]')
    assert drawn["width"] / rule["width"] == pytest.approx(
        pause["duration_ns"] / summary["traced_ns"], rel=0.02
    )
    page.click("#lanes .mark.blocked_io")
    assert page.address()["pause"] == pause["time"]
    for words in "waited in write()", "pipe_write", "reaching the safepoint", "-Xlog:async":
        assert words in page.text("#detail")
    assert len(page.texts("#detail .strip")) == 2 + len(pause["threads"])


def test_keys_work_anywhere_and_buttons_do_the_same(page):
    times = [pause["time"] for pause in of_type(fixture_records(SHOP), "pause")]
    page.show(SHOP)
    page.click("#longest a", 5)
    at = times.index(page.address()["pause"])
    page.click("h1")
    for act, what, step in [
        (page.press, Keys.ARROW_LEFT, -1),
        (page.press, Keys.ARROW_RIGHT, 1),
        (page.click, "#next", 1),
        (page.click, "#previous", -1),
    ]:
        act(what)
        at += step
        assert page.address()["pause"] == times[at] and times[at][11:23] in page.text("#detail")


def test_stalls_that_begin_together_are_each_reached(desktop):
    header, about, *events, summary = fixture_records(ZGC)
    stall = of_type(events, "stall")[0]
    desktop.show(
        [header, about, *({**stall, "tid": n, "thread": f"t{n}"} for n in range(9)), summary]
    )
    for number in range(1, 9):
        desktop.press(Keys.ARROW_RIGHT)
        assert f'"t{number}" waited' in desktop.text("#detail")
    desktop.browser.refresh()
    desktop.settle()
    assert '"t8" waited' in desktop.text("#detail")


def test_the_heap_is_drawn_against_its_maximum(page):
    header, about, *events, summary = fixture_records(SHOP)
    pause = next(pause for pause in of_type(events, "pause") if pause["gc"])
    pause["gc"][0] |= {"heap_before_bytes": 158 << 20, "heap_after_bytes": 155 << 20}
    page.show([header, {**about, "heap_max_bytes": 160 << 20}, pause, summary])
    (zero, _, top), (dot,) = page.boxes("#heap .rule"), page.boxes("#heap .left")
    height = (zero["y"] - dot["y"] - dot["height"] / 2) / (zero["y"] - top["y"])
    assert height == pytest.approx(155 / 160, abs=0.015)
    assert "96.9% in use" in page.text("#heap .title") and "160\xa0MB" in page.text("#heap")
    page.show([header, {**about, "heap_max_bytes": None}, pause, summary])
    assert "maximum unknown" in page.text("#heap .title") and not page.texts("#heap .maximum")


def samples_under(frame, *options):
    lines = gcbpf("report", SHOP, "--format", "folded", *options).stdout.splitlines()
    return sum(int(line.split()[-1]) for line in lines if line.startswith(frame))


def test_the_flame_graph_of_the_run_a_stretch_and_a_pause(page):
    def check(operation, *options):
        titles = page.each(".graph button", "node.title")
        for name, frame in ("all", ""), (operation, f"{operation};"):
            assert any(f"{name}: {samples_under(frame, *options)} sample" in t for t in titles)

    pause = max(of_type(fixture_records(SHOP), "pause"), key=lambda pause: pause["samples"])
    page.show(SHOP)
    check("G1CollectForAllocation")
    page.click('.graph button[title^="HeapDumper:"]')
    assert page.boxes('.graph button[title^="HeapDumper:"]')[0]["width"] == pytest.approx(
        page.boxes(".graph")[0]["width"]
    )
    page.zoom(0.02, 0.7)
    check("G1CollectForAllocation", *page.text("#command").split()[3:])
    page.visit(f"pause={pause['time']}")
    assert {ns_of(row[2]) for row in page.rows("#detail > table")} == {
        float(f"{ns:.3g}") for ns in pause["work"].values()
    }
    page.click("#flame-one")
    check(pause["operation"], "--since", pause["time"], "--until", pause["time"])
    assert page.address()["flame"] == "pause"
