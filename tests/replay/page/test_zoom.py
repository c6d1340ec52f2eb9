"""Every figure follows the zoom, and the address holds the view."""

import gzip
import random

import pytest
from selenium.webdriver import Keys

from browsing import FROZEN, RECORDINGS, SHOP, ZGC, moment, ns_of, stamp, summaries_of
from common import FIXTURE, OUTSIDE, as_lines, fixture_records
from tools.rig.processes import of_type

STRETCHES = 25
IN_THE_PAGE = """
const [ranges, done] = arguments;
const modules = Promise.all([import("recording.js"), import("stretch.js")]);
modules.then(([{runs, parseTime}, {summarise}]) =>
  done(ranges.map((range) => Object.fromEntries(runs.map((run) =>
    [run.about.jvm_id, summarise(run, range.map(parseTime))])))));
"""


def leaves(node, path=()):
    if not isinstance(node, (dict, list)):
        return {} if node is None else {path: node}
    items = node.items() if isinstance(node, dict) else enumerate(node)
    return {k: v for key, value in items for k, v in leaves(value, (*path, key)).items()}


def stretches_of(records):
    """Most begin or end inside something long, where the cutting is done."""
    chance = random.Random(17)
    spans = [
        (moment(record["time"]), record.get("span_ns") or record.get("duration_ns") or 0)
        for record in records[1:]
    ]
    weights = [length + 10**7 for _, length in spans]
    for _ in range(STRETCHES):
        ends = [
            at + chance.randint(-(10**7), ns) for at, ns in chance.choices(spans, weights, k=2)
        ]
        yield [stamp(end) for end in sorted(ends)]


def later(record, ns):
    return {**record, "time": stamp(moment(record["time"]) + ns)}


def last_part(days=0):
    """The last file of a rotated recording: its summary covers the whole trace."""
    header, about, *rest = fixture_records(SHOP)
    rest = rest[len(rest) * 2 // 3 :]
    return [{**header, "time": rest[0]["time"]}, later(about, -days * 86400 * 10**9), *rest]


def with_clock_step(seconds):
    records = fixture_records(ZGC)
    half = len(records) // 2
    return records[:half] + [later(record, seconds * 10**9) for record in records[half:]]


ALTERED = {
    "rotated": last_part,
    "cut-off": lambda: fixture_records(OUTSIDE)[:-2],
    "clock-on": lambda: with_clock_step(3600),
    "clock-back": lambda: with_clock_step(-1),
}


@pytest.mark.parametrize(
    "recording", [*RECORDINGS, *ALTERED], ids=lambda each: getattr(each, "name", each)
)
def test_a_stretch_has_the_totals_that_report_gives_it(desktop, recording, tmp_path):
    if recording in ALTERED:
        records, recording = ALTERED[recording](), tmp_path / "altered.jsonl.gz"
        recording.write_bytes(gzip.compress(as_lines(records).encode()))
    desktop.show(recording)
    ranges = list(stretches_of(fixture_records(recording)))
    compared = 0
    for (since, until), ours in zip(
        ranges, desktop.browser.execute_async_script(IN_THE_PAGE, ranges)
    ):
        for summary in summaries_of(recording, "--since", since, "--until", until):
            own = ours[summary["jvm_id"]]
            if "findings" in own:  # the stretch holds the whole run
                assert own["total_ns"] == summary["total_ns"]
                continue
            for each in own, summary:
                each["open_pauses"].sort(key=lambda pause: pause["traced_ns"])
            got, wanted = leaves(own), leaves(summary)
            assert {path[:2] for path in wanted if path[0] in own} <= {path[:2] for path in got}
            # An old summary's length was measured apart from the times of its records.
            slack = 10**6 if recording == FIXTURE else 2000
            assert got.pop(("traced_ns",)) == pytest.approx(wanted[("traced_ns",)], abs=slack)
            for path, value in got.items():
                is_time = path[-1].endswith("_ns")
                assert value == pytest.approx(wanted[path], abs=2000 * is_time), (
                    path,
                    since,
                    until,
                )
            compared += 1
    assert compared >= STRETCHES - 3


def options_in(page):
    return page.text("#command").split()[3:]


def test_a_drag_changes_every_figure(page):
    page.show(SHOP)
    assert "Chief cause: throttled" in page.text("h1")
    parts = ["h1", "#losses", "#activities", "#longest", "#distribution", "#operations"]
    parts += ["#gc-causes", "#collections", "#flame .status", "#range", "title"]
    whole = [page.text(part) for part in parts]
    with page.staying_put("#lanes .rule"):
        page.zoom(0.55, 0.95)
    assert all(page.text(part) != before for part, before in zip(parts, whole))
    address = page.address()
    assert options_in(page) == ["--since", address["since"], "--until", address["until"]]
    assert address["since"][11:19] in page.text("#range") and page.is_shown("#whole")
    (summary,) = summaries_of(SHOP, *options_in(page))
    assert ns_of(page.text("h1")) == pytest.approx(summary["time_lost_ns"], rel=0.006)
    assert "this stretch" in page.text("h1") and "throttled" not in page.text("h1")
    assert {name: int(count) for name, count, *_ in page.rows("#operations")} == {
        name: total["pauses"] for name, total in summary["by_operation"].items()
    }
    assert "in the whole run" in page.text("#findings h2")
    assert page.text("#findings summary") == "Outside this stretch: cpu_throttled"
    page.click("#whole")
    assert [page.text(part) for part in parts] == whole


def test_buttons_and_keys_zoom(page):
    page.show(SHOP)
    lengths = [ns_of(page.text("#range b"))]
    for act, what in [(page.click, "#zoom-in"), (page.press, "+"), (page.click, "#zoom-out")]:
        act(what)
        lengths.append(ns_of(page.text("#range b")))
    assert [length / lengths[0] for length in lengths] == pytest.approx([1, 0.5, 0.25, 0.5], 0.03)
    page.press(Keys.ESCAPE)
    assert not page.address()
    page.click(".finding a")
    assert "Chief cause: throttled" in page.text("#in-view")
    assert ns_of(page.text("#range b")) < lengths[0] / 2 and page.boxes("#chart")[0]["top"] < 400


def test_a_jvm_that_is_frozen_throughout_fills_the_chart(page):
    page.show(FROZEN)
    for _ in "whole", "zoomed":
        (rule, *_), (pause,) = page.boxes("#lanes .rule"), page.boxes("#lanes .column")
        assert pause["width"] == pytest.approx(rule["width"], abs=2)
        assert "100% of th" in page.text("h1") and "SafepointHang.lambda" in page.text("#detail")
        page.zoom(0.4, 0.6)


def test_a_pause_that_began_before_the_stretch_is_in_it(page):
    pause = max(of_type(fixture_records(), "pause"), key=lambda pause: pause["duration_ns"])
    since, until = (stamp(moment(pause["time"]) + ms * 10**6) for ms in (50, 150))

    def check():
        (rule, *_), (drawn,) = page.boxes("#lanes .rule"), page.boxes("#lanes .column")
        assert drawn["width"] == pytest.approx(rule["width"], abs=2)
        assert page.text("h1").startswith("Lost 100\xa0ms, 100% of")
        assert "waited in write()" in page.text("#losses") and "pipe_write" in page.text("#detail")

    page.show(FIXTURE, address=f"jvm={pause['jvm_id']}&since={since}&until={until}")
    check()
    page.show(FIXTURE, "--pid", str(pause["pid"]), "--since", since, "--until", until)
    check()


def test_reload_back_and_a_sent_link_keep_the_view(page):
    page.show(OUTSIDE)
    views = []

    def seen():
        return [page.text(part) for part in ("#about", "#range", "h1", "#detail", "title")]

    for act in (
        lambda: page.zoom(0.35, 0.7),
        lambda: page.click("#ranking a", 0),
        lambda: page.click("#longest a", 1),
    ):
        views.append(seen())
        act()
    assert set(page.address()) == {"jvm", "since", "until", "pause"}
    last, link = seen(), page.run("return location.hash.slice(1)")
    assert len({str(view) for view in [*views, last]}) == 4
    page.browser.refresh()
    page.settle()
    assert seen() == last
    for view in reversed(views):
        page.back()
        assert seen() == view
    page.show(OUTSIDE, address=link)
    assert seen() == last and page.boxes("#timeline")[0]["top"] < 200


@pytest.mark.parametrize(
    "address, words",
    [
        ("jvm=other&pause=2001-01-01T00:00:00Z", "a JVM and an event"),
        ("since=soon&until=%&stall=~~", "an event and a stretch"),
        (
            "since=2001-01-01T00:00:00Z&until=2002-01-01T00:00:00+01:00",
            "has nothing from this stretch",
        ),
    ],
)
def test_an_address_from_another_report_is_told_apart(desktop, address, words):
    desktop.show(SHOP, address=address)
    assert words in desktop.text("#answer")


def test_the_last_part_of_a_long_trace_says_what_it_lacks_and_keeps_its_links(desktop):
    records = last_part(days=400)
    pause = of_type(records, "pause")[7]
    desktop.show(records, address=f"pause={pause['time']}")
    assert pause["time"][11:23] in desktop.text("#detail")
    assert records[0]["time"][11:19] in desktop.text("#range")
    assert "totals cover 21\xa0s, but this report has the events of only" in desktop.text(
        "#notices"
    )


def test_a_pause_that_min_hides_is_not_taken_for_open(desktop):
    look = next(r for r in of_type(fixture_records(OUTSIDE), "open_pause") if not r["ended_by"])
    header, about, *_, summary = fixture_records(SHOP)
    own = {"jvm_id": about["jvm_id"], "time": later(about, 5 * 10**9)["time"]}
    desktop.show([{**header, "min_ns": 2 * 10**9}, about, {**look, **own}, summary])
    assert not desktop.texts("#lanes .open_pause") and "not ended" not in desktop.text("main")


def test_a_history_has_a_frozen_jvm_as_it_is_now(desktop):
    header, about, *looks, _, _, summary = fixture_records(FROZEN)
    summary["ended_by"] = summary["open_pauses"][0]["ended_by"] = None
    desktop.show(
        [{**header, "min_ns": 10**7, "history_ns": 3600 * 10**9}, about, *looks, summary]
    )
    desktop.zoom(0.9, 0.99)
    assert "100% of this stretch" in desktop.text("h1") and "A history" in desktop.text("#notices")
    assert desktop.texts("#detail .strip")[1:]


def test_a_stretch_of_a_recording_without_short_pauses_says_so(desktop):
    desktop.show(SHOP, "--min", "5ms")
    assert "The totals count everything" in desktop.text("#notices")
    desktop.zoom(0.1, 0.9)
    assert "lack the shorter ones" in desktop.text("#notices")
