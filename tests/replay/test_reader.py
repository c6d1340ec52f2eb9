"""gcbpf report on recordings as people keep them, and on what is no recording."""

import gzip
import json
import re
import zlib

import pytest

from common import (
    FIXTURE,
    HOSTILE,
    OUTSIDE,
    as_lines,
    check_schema,
    fixture_records,
    one_line,
    parse_lines,
    with_hostile_names,
)
from tools.rig.processes import gcbpf, of_type

PLAIN = gzip.decompress(FIXTURE.read_bytes())
RECORDS = fixture_records()
PAUSES = of_type(RECORDS, "pause")
LINES = PLAIN.splitlines(keepends=True)


@pytest.fixture
def report(tmp_path):
    def run(content, *options):
        (tmp_path / "input").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return gcbpf("report", tmp_path / "input", *options)

    return run


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_the_first_format_opens_whole():
    result = gcbpf("report", FIXTURE, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert is_within(RECORDS, parse_lines(result.stdout))
    check_schema(parse_lines(result.stdout))


FORMS = {
    "BOM": lambda: b"\xef\xbb\xbf" + PLAIN,
    "CRLF and blank lines": lambda: b"\r\n" + PLAIN.replace(b"\n", b"\r\n \r\n"),
    "no last newline": PLAIN.rstrip,
    "UTF-16 LE": lambda: PLAIN.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE without BOM": lambda: PLAIN.decode().encode("utf-16-be"),
    "gzipped UTF-16": lambda: gzip.compress(PLAIN.decode().encode("utf-16")),
    "two gzip members": lambda: gzip.compress(PLAIN[:5000]) + gzip.compress(PLAIN[5000:]),
    "gzip, then plain": lambda: gzip.compress(PLAIN[:5000]) + PLAIN[5000:],
    "zeros after a crash": lambda: PLAIN + bytes(5000),
    "jq's indentation": lambda: "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "type last": lambda: as_lines(dict(reversed(record.items())) for record in RECORDS),
    "floats": lambda: re.sub(rb'("duration_ns":\d+)', rb"\1.0e0", PLAIN),
    "a later release's additions": lambda: as_lines(
        [*({**record, "new": [{"type": "x"}, None]} for record in RECORDS), {"type": "novel"}]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_read_the_same(form, report):
    result = report(FORMS[form](), "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == report(PLAIN, "--json").stdout


def test_standard_input():
    assert gcbpf("report", "-", input=PLAIN.decode()).stdout == gcbpf("report", FIXTURE).stdout


def test_a_cut_off_end_is_only_a_warning(report):
    whole = parse_lines(report(PLAIN, "--json").stdout)
    packed = FIXTURE.read_bytes()[: FIXTURE.stat().st_size // 2]
    cut_line = b"".join(LINES[:20]) + LINES[20][:150]
    for content, kept in (
        (cut_line, 20),
        (packed, zlib.decompressobj(31).decompress(packed).count(b"\n")),
    ):
        result = report(content, "--json")
        assert (
            result.returncode == 0
            and f"input:{kept + 1}: the recording is cut off" in result.stderr
        )
        assert parse_lines(result.stdout) == whole[:kept]
    assert "cover only the records that were read" in report(cut_line).stdout
    joined = report(cut_line + PLAIN, "--json")
    assert joined.returncode == 0 and parse_lines(joined.stdout) == whole[:20] + whole


def test_pauses_alone_get_a_summary(report):
    chosen = [pause for pause in PAUSES if pause["verdict"]["cause"] == "cpu_throttled"]
    result = report(as_lines(chosen))
    assert (result.returncode, result.stderr) == (0, "")
    assert f": {len(chosen)} pauses, " in result.stdout and "Raise the CPU quota" in result.stdout


@pytest.mark.parametrize(
    "content, words",
    [
        ("[0.012s][info][gc] Using G1\n", ["input:1", "a JVM's log"]),
        ("", ["empty"]),
        (json.dumps(RECORDS[:3]), ["JSON array", "jq -c"]),
        ('{"level":"info"}\n', ["input:1", 'no "type"']),
        ('{"type":"Feature"}\n', ["no record of gcbpf's"]),
        ('\n{"type":"header","format":2,"host":{}}\n', ["input:2", "format 2", "newer gcbpf"]),
        (b"\x28\xb5\x2f\xfd....", ["zstd"]),
        ('{"a":' + "[" * 100000, ["nested deeper", "32"]),
        (gzip.compress(b"{" + b" " * (64 << 20)), ["input:1", "16 MiB"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_is_no_recording_is_named(content, words, report, tmp_path):
    one_line(report(content, "-o", tmp_path / "out.html"), 1, *words)
    assert not (tmp_path / "out.html").exists()


@pytest.mark.parametrize(
    "line, cause",
    [
        (LINES[5][:100], "cut off"),
        (b"garbage", "not a JSON object"),
        (b'{"type":"pause","duration_ns":}', "not valid JSON at byte"),
        (b'{"type":"pause"}', 'no "duration_ns"'),
        (b'{"type":"pause","duration_ns":-5}', '"duration_ns" cannot hold -5'),
        (b'{"type":"pause","duration_ns":1e300}', '"duration_ns" cannot hold 1e300'),
        (b'{"type":"pause","duration_ns":"5"}', '"duration_ns" cannot hold "5"'),
        (b'{"type":"stall","time":"noon"}', '"time" cannot hold "noon"'),
        (b'{"type":"pause","threads":[' + b"{}," * 200000 + b"{}]}", "list items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_line_is_named_and_the_rest_kept(line, cause, report):
    result = report(b"".join([*LINES[:9], line + b"\n", *LINES[9:]]), "--json")
    assert result.returncode == 1 and "input:10: " in result.stderr and cause in result.stderr
    assert len(parse_lines(result.stdout)) == len(RECORDS)


def test_damaged_gzip_data_and_bad_paths(report, tmp_path):
    packed = gzip.compress(PLAIN)
    result = report(packed[:-8] + bytes(8))
    assert result.returncode == 1 and "gzip data is damaged" in result.stderr
    one_line(gcbpf("report", tmp_path / "absent"), 1, "absent", "No such file")
    one_line(gcbpf("report", tmp_path), 1, "directory")
    one_line(report(PLAIN, "-o", tmp_path / "input", "--force"), 1, "the recording itself")
    one_line(report(PLAIN, "-o", tmp_path / "out.pdf"), 2, "--format")


def test_filters():
    def kept(*options):
        return parse_lines(gcbpf("report", FIXTURE, "--json", *options).stdout)

    pid = PAUSES[0]["pid"]
    own = of_type(RECORDS, "pause", pid)
    assert {record["pid"] for record in kept("--pid", pid)[1:]} == {pid}
    assert gcbpf("report", FIXTURE, "--pid", 1).returncode == 1
    long = kept("--min", "100ms", "--pid", pid)
    assert [p["seq"] for p in of_type(long, "pause")] == [
        p["seq"] for p in own if p["duration_ns"] + p["release_ns"] >= 1e8
    ]
    assert long[-1]["pauses"] == len(own)
    window = kept("--since", own[3]["time"], "--until", own[6]["time"], "--pid", pid)
    assert [p["seq"] for p in of_type(window, "pause")] == [p["seq"] for p in own[3:7]]
    assert (window[-1]["total_ns"], window[-1]["recomputed"]) == (
        sum(p["duration_ns"] for p in own[3:7]),
        True,
    )


def test_min_keeps_a_collection_if_one_of_its_pauses_passes():
    def ids(pauses):
        return {(pause["pid"], gc["id"]) for pause in pauses for gc in pause["gc"]}

    kept = parse_lines(gcbpf("report", FIXTURE, "--json", "--min", "5ms").stdout)
    every = {(each["pid"], each["gc_id"]) for each in of_type(RECORDS, "collection")}
    left = {(each["pid"], each["gc_id"]) for each in of_type(kept, "collection")}
    assert left == every & ids(of_type(kept, "pause")) and set() < left < every


def test_hosts_merge_by_time_and_a_repeat_counts_once(tmp_path):
    (tmp_path / "b").write_bytes(
        PLAIN.replace(b'"jvm_id":"', b'"jvm_id":"b').replace(b'"host":"', b'"host":"other-')
    )
    merged = parse_lines(gcbpf("report", FIXTURE, tmp_path / "b", "--json").stdout)
    times = [pause["time"] for pause in of_type(merged, "pause")]
    assert len(merged) == 2 * len(RECORDS) and times == sorted(times)
    assert " on other-" in gcbpf("report", FIXTURE, tmp_path / "b").stdout
    twice = gcbpf("report", FIXTURE, FIXTURE, "--json")
    assert f"{len(PAUSES)} pauses are in more than one recording" in twice.stderr
    for kind, field in (("pause", "seq"), ("summary", "total_ns"), ("collection", "gc_id")):
        assert [r[field] for r in of_type(parse_lines(twice.stdout), kind)] == [
            r[field] for r in of_type(RECORDS, kind)
        ]


def test_hostile_names_stay_text(report):
    records = with_hostile_names(RECORDS + fixture_records(OUTSIDE))
    content = as_lines(records).encode().replace(b"<img", b"\xff\xc0<img")
    text, lines = report(content, "--threads").stdout, report(content, "--json").stdout
    assert "\\x1b[2J\\x9b\\u202e" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text + lines)
    assert "</script" not in lines
    assert of_type(parse_lines(lines), "jvm")[0]["name"] == HOSTILE.replace(
        "<img", "\ufffd\ufffd<img"
    )


def test_long_names_keep_their_end_and_a_release_explains_itself(report):
    pause = PAUSES[0]
    threads = [{**pause["threads"][0], "name": "H2 TCP Server (tcp://localhost:9092) thread-3"}]
    late = {**pause, "threads": threads, "release_ns": pause["duration_ns"]}
    text = report(
        as_lines([RECORDS[0], late]), "--min", f"{pause['duration_ns'] * 1.5 / 1e3:.0f}us"
    )
    assert (
        "H2 TCP Server (tcp:/..) thread-3 " in text.stdout and "which --min counts" in text.stdout
    )


@pytest.mark.parametrize("option, year", [("--since", 2100), ("--until", 2001)])
def test_a_stretch_outside_the_recording_is_pointed_out(option, year):
    result = gcbpf("report", FIXTURE, option, f"{year}-01-01T00:00:00Z")
    assert result.returncode == 0 and f"runs from {RECORDS[0]['time'][:19]}Z" in result.stderr
    assert gcbpf("report", FIXTURE, option, RECORDS[len(RECORDS) // 2]["time"]).stderr == ""
