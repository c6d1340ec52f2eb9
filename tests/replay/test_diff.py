"""gcbpf diff, on real runs of Tomcat under wrk, and on those with their figures changed."""

import json

import pytest

from common import (
    FIXTURE,
    HOSTILE,
    MS,
    OUTSIDE,
    as_lines,
    fixture_records,
    one_line,
    parse_lines,
    with_hostile_names,
)
from tools.rig.processes import gcbpf, of_type

# With a heap of 24 MB, twice, and then with 256 MB.
BEFORE, AGAIN, AFTER = (
    FIXTURE.with_name(f"{run}.jsonl.gz") for run in ("before", "again", "after")
)
SHOP = FIXTURE.with_name("shop.jsonl.gz")
GB = 2**30


def run(seconds=60, pauses=600, ms=10, gb=30, name="Shop", jvm_id="a", **about):
    """A recording with --min, in which every pause is as long as the others."""
    header, jvm, *_, summary = fixture_records(BEFORE)
    lost = pauses * ms * MS
    summary |= {"traced_ns": seconds * 10**9, "pauses": pauses, "findings": []}
    summary |= {"total_ns": lost, "time_lost_ns": lost, "by_holdup": {}, "by_work": {}}
    summary |= dict.fromkeys(("p50_ns", "p99_ns", "max_ns"), ms * MS)
    summary["by_cause"] = {"gc_work": {"pauses": pauses, "total_ns": lost}}
    summary["by_collection"] = {"G1New": {"collections": pauses}}
    summary["heap"]["allocated_bytes"] = gb and int(gb * GB)
    own = {"jvm_id": jvm_id}
    return [
        {**header, "min_ns": 10**10},
        {**jvm, **own, "name": name, **about},
        {**summary, **own},
    ]


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *options):
        paths = [tmp_path / "before.jsonl", tmp_path / "after.jsonl"]
        for path, records in zip(paths, (before, after)):
            path.write_text(as_lines(records))
        return gcbpf("diff", *paths, *options)

    return compare


@pytest.fixture
def verdicts(diff):
    return lambda before, after: parse_lines(diff(before, after, "--json").stdout)


@pytest.mark.parametrize(
    "before, after, verdict",
    [(BEFORE, AFTER, "better"), (AFTER, AGAIN, "worse"), (BEFORE, AGAIN, "same")],
)
def test_real_runs(before, after, verdict):
    result = gcbpf("diff", before, after, "--json")
    comparison = json.loads(result.stdout)
    assert (result.returncode, result.stderr, comparison["verdict"]) == (0, "", verdict)
    assert ("heap_max" in [c["setting"] for c in comparison["changes"]]) == (verdict != "same")
    for side, path in ("before", before), ("after", after):
        got, summary = comparison[side], fixture_records(path)[-1]
        lost, gigabytes = summary["time_lost_ns"], summary["heap"]["allocated_bytes"] / GB
        assert got["time_lost"] == pytest.approx(
            {
                "ns": lost,
                "ns_per_second": lost * 1e9 / summary["traced_ns"],
                "ns_per_gb": lost / gigabytes,
            }
        )
        assert got["pauses_per_gb"] == pytest.approx(summary["pauses"] / gigabytes)
        assert all(got[field] == summary[field] for field in ("p50_ns", "p99_ns", "max_ns"))
        assert sum(cause["ns"] for cause in got["causes"].values()) == lost
        assert set(got["findings"]) == {found["code"] for found in summary["findings"]}
    activities = comparison["before" if before == BEFORE else "after"]["activities"]
    work_ns = fixture_records(before if before == BEFORE else after)[-1]["work_ns"]
    assert sum(activity["ns"] for activity in activities.values()) == pytest.approx(work_ns)


def test_the_text_has_the_answer_the_tables_and_what_is_new():
    text = gcbpf("diff", AFTER, SHOP).stdout
    assert text.startswith("shop.jar in shop.service: Worse. Time lost went from ")
    for words in "PER GB ALLOCATED", "pause p99", "By cause", "By activity", "Raise the CPU quota":
        assert words in text
    line = next(line for line in text.splitlines() if line.startswith("  cpu_throttled"))
    assert line.split()[3::3] == ["new", "new"] and "New:   The JVM is out of CPU quota" in text
    assert max(map(len, text.splitlines())) <= 100
    assert "gone" in gcbpf("diff", SHOP, "-", input=as_lines(fixture_records(AFTER))).stdout


@pytest.mark.parametrize(
    "after, verdict, caveats, words",
    [
        ({"pauses": 300}, "better", [], "from 10% to 5.0% of the time"),
        ({"pauses": 1200, "seconds": 120, "gb": 60}, "same", [], "No clear change"),
        ({"pauses": 450}, "same", ["small_change"], "No clear change"),
        ({"pauses": 100, "ms": 60}, "same", [], "Pauses got longer: p99"),
        # More work gets done, and so there are more pauses.
        ({"pauses": 700, "gb": 90}, "better", ["different_allocation"], "200ms to 77.8ms per GB"),
        ({"pauses": 840, "gb": 75}, "depends", ["different_allocation"], "more work, it is better"),
        (
            {"pauses": 1000, "gb": 90},
            "depends",
            ["different_allocation"],
            "more work, it is better",
        ),
        ({"pauses": 1200, "gb": 60}, "depends", ["different_allocation"], "same work, it is worse"),
        ({"pauses": 300, "gb": 15}, "depends", ["different_allocation"], "same work, it is better"),
        ({"pauses": 1800, "gb": 5}, "worse", ["different_allocation"], "Worse"),
        ({"pauses": 20, "gb": 1}, None, ["too_different"], "same, it is better"),
        ({"pauses": 2, "gb": 1}, "depends", ["unknown_allocation"], "if the load was the same"),
        (
            {"pauses": 1, "ms": 50_000, "gb": None},
            "worse",
            ["unknown_allocation", "longest_pause"],
            "83%",
        ),
        ({"pauses": 6, "ms": 600}, None, ["too_few_events", "longest_pause"], "Record for longer"),
        ({"pauses": 50, "seconds": 5, "gb": 2.5}, None, ["too_short"], "AFTER is too short"),
        ({"pauses": 50, "seconds": 10, "gb": 5}, "better", ["different_lengths"], "Better"),
        ({"unit": "search.service"}, "same", ["different_places"], "No clear change"),
        ({"name": "Shop2"}, "same", ["different_names"], "No clear change"),
        ({"name": "Billing"}, None, ["different_names"], "BEFORE is of Shop, and AFTER of Billing"),
    ],
)
def test_the_verdict_and_its_caveats(verdicts, after, verdict, caveats, words):
    (comparison,) = verdicts(run(), run(**after))
    assert (comparison["verdict"], [c["code"] for c in comparison["caveats"]]) == (verdict, caveats)
    assert words in comparison["text"]


def test_a_jvm_that_hardly_runs_is_as_bad_as_before(verdicts):
    (comparison,) = verdicts(run(11, 20, 480), run(11, 20, 485))
    assert comparison["verdict"] == "same"


def test_a_quieter_host_is_no_proof(verdicts):
    *records, summary = run(pauses=1500)
    waits = {"gc_work": {"total_ns": 2 * 10**9}, "cpu_contention": {"total_ns": 13 * 10**9}}
    noisy = [*records, {**summary, "by_cause": waits}]
    for after, verdict in (run(), "depends"), (run(pauses=100), "better"):
        (comparison,) = verdicts(noisy, after)
        assert comparison["verdict"] == verdict
        assert ("other_processes" in str(comparison["caveats"])) == (verdict == "depends")


def test_one_long_pause_in_a_calm_hour_is_reported(verdicts):
    *records, summary = calm = run(seconds=3600, ms=1)
    frozen = {**summary, "max_ns": 2 * 10**9, "time_lost_ns": summary["total_ns"] + 2 * 10**9}
    (comparison,) = verdicts(calm, [*records, frozen])
    assert comparison["text"].endswith("The longest pause went from 1.0ms to 2.00s.")


def test_short_restarts_do_not_make_a_long_run_short(verdicts):
    restarts = [record for n in range(20) for record in run(1, 10, gb=0.5, jvm_id=f"{n}")]
    (comparison,) = verdicts(run(), run() + restarts)
    assert (comparison["verdict"], comparison["after"]["jvms"]) == ("same", 21)


def test_an_incomplete_recording_gets_no_verdict(verdicts):
    *records, summary = run(pauses=100, name="shop.jar")
    for after, code in [
        ([*records, {**summary, "lost_pauses": 500}], "lost_pauses"),
        ([*records, {**summary, "recomputed": True}], "incomplete"),
        (of_type(fixture_records(SHOP), "pause"), "unknown_length"),
    ]:
        (comparison,) = verdicts(run(name="shop.jar"), after)
        assert (comparison["verdict"], comparison["caveats"][0]["code"]) == (None, code)
    older = [*records, {**summary, "time_lost_ns": None}]
    (comparison,) = verdicts(older, fixture_records(SHOP))
    assert (comparison["verdict"], comparison["caveats"][0]["code"]) == (None, "older_recording")


def test_jvms_are_matched_by_name_and_then_by_place(verdicts, diff):
    def app(jvm_id, container, **figures):
        names = {"k8s_namespace": "shop", "k8s_pod": jvm_id, "container_name": container}
        return run(name="app.jar", jvm_id=jvm_id, **names, **figures)

    before = app("1", "cart") + app("2", "cart") + app("3", "pay") + run(unit="run-1.scope")
    after = app("4", "pay", pauses=2000) + app("5", "cart", pauses=200) + run(unit="run-2.scope")
    before, after = before + run(name="Old", jvm_id="6"), after + run(name="New", jvm_id="7")
    after += app("8", "search")
    found = verdicts(before, after)
    assert [(c["name"], c["verdict"], (c["after"] or {}).get("place")) for c in found] == [
        ("app.jar", "worse", "shop/pay"),
        ("app.jar", "better", "shop/cart"),
        ("Shop", "same", "run-2.scope"),
        ("New", None, "shop.service"),
        ("Old", None, None),
        ("app.jar", None, "shop/search"),
    ]
    replicas = found[1]["before"]
    assert (replicas["jvms"], replicas["pauses"], replicas["p99_ns"]) == (2, 1200, None)
    assert diff(before, after).stdout.endswith("app.jar in shop/search: Only in AFTER.\n")


@pytest.mark.parametrize("copies", [2, 60])
def test_the_percentiles_of_replicas_are_those_of_all_their_pauses(verdicts, copies):
    header, about, *events, _ = fixture_records(SHOP)
    pauses = [{**p, "threads": [], "profile": None} for p in of_type(events, "pause")] * copies
    slower = [{**pause, "duration_ns": 3 * pause["duration_ns"], "jvm_id": "b"} for pause in pauses]
    (comparison,) = verdicts(run(), [header, about, {**about, "jvm_id": "b"}, *pauses, *slower])
    lengths = sorted(pause["duration_ns"] for pause in pauses + slower)
    assert [comparison["after"][field] for field in ("p50_ns", "p99_ns")] == pytest.approx(
        [lengths[-(-len(lengths) * percent // 100) - 1] for percent in (50, 99)], rel=0.01
    )


def test_the_first_release_and_hostile_names(diff):
    before, after = (with_hostile_names(fixture_records(path)) for path in (FIXTURE, OUTSIDE))
    text = diff(before, after)
    assert text.returncode == 0 and "\x1b" not in text.stdout and "differ in their" in text.stdout
    comparison = json.loads(diff(before, after, "--json").stdout)
    assert comparison["name"] == HOSTILE and comparison["after"]["causes"]["stalls"]["ns"] > 0


def test_bad_input_is_named(diff, tmp_path):
    one_line(gcbpf("diff", BEFORE), 2, "two recordings")
    one_line(gcbpf("diff", BEFORE, AFTER, AGAIN), 2, "two recordings")
    one_line(gcbpf("diff", "-", "-"), 2, "standard input")
    one_line(gcbpf("diff", BEFORE, AFTER, "--min", "1ms"), 2, "does not go with diff")
    one_line(gcbpf("diff", BEFORE, tmp_path / "absent"), 1, "absent", "No such file")
    one_line(gcbpf("diff", __file__, AFTER), 1, "test_diff.py")
    one_line(diff(run(), run()[:1]), 1, "after.jsonl has no traced JVM")
    strangers = diff(run(name="A") + run(name="B", jvm_id="b"), run(name="C"))
    assert strangers.returncode == 1 and "--pid" in strangers.stderr
    assert strangers.stdout.count("Only in") == 3
