"""Folded stacks, as speedscope reads them."""

import shutil
import subprocess

import pytest
from selenium.webdriver.common.by import By

from common import FIXTURE, HOSTILE, as_lines, fixture_records, one_line
from tools.rig import jdks
from tools.rig.processes import gcbpf, of_type, wait_for

SPEEDSCOPE = "speedscope@1.25.0"
STACKS = [
    {"role": "gc", "count": 3, "stack": ["clear_page_[k]", "Copy<A, B>::run", "[libc.so.6]"]},
    {"role": "vm", "count": 1, "stack": ["a;b\nc 7", HOSTILE]},
]


@pytest.fixture
def folded(tmp_path):
    pause = {**of_type(fixture_records(), "pause")[0], "operation": "Collect", "profile": STACKS}
    gcbpf("report", "-", "-o", tmp_path / "a.folded", input=as_lines([pause, pause]), check=True)
    return tmp_path / "a.folded"


def test_stacks_are_summed_and_names_stay_within_their_frames(folded):
    workers, hostile = folded.read_text().splitlines()
    assert workers == "Collect;gc;[libc.so.6];Copy<A, B>::run;clear_page_[k] 6"
    assert hostile.count(";") == 3 and hostile.endswith(" 7 2") and "\x1b" not in hostile


def test_a_recording_without_stacks_says_how_to_get_them():
    one_line(gcbpf("report", FIXTURE, "--format", "folded"), 1, "--profile")


def test_without_stacks_no_file_is_made_or_replaced(folded):
    kept, new = folded.read_text(), folded.with_name("new.folded")
    one_line(gcbpf("report", FIXTURE, "-o", new), 1, "--profile")
    one_line(gcbpf("report", FIXTURE, "-o", folded, "--force"), 1, "--profile")
    assert not new.exists() and folded.read_text() == kept


def speedscope():
    home = jdks.CACHE / SPEEDSCOPE
    page = home / "node_modules/speedscope/dist/release/index.html"
    if not page.exists() and shutil.which("npm"):
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", home, SPEEDSCOPE])
    return page if page.exists() else pytest.skip("fetching speedscope needs npm, and root")


def test_speedscope_reads_them(browser, folded):
    browser.get(speedscope().as_uri())
    inputs = wait_for(
        lambda: browser.find_elements(By.CSS_SELECTOR, "input[type=file]"), "its page"
    )
    inputs[0].send_keys(str(folded))
    wait_for(lambda: "a.folded" in browser.title, "the import", 30)
    browser.find_element(By.TAG_NAME, "body").send_keys("3")  # the table of frames
    rows = wait_for(
        lambda: [row.text for row in browser.find_elements(By.TAG_NAME, "tr")][1:], "its table", 30
    )
    totals = {row.split("\n")[-1].split(") ")[-1].strip(): row.split()[0] for row in rows}
    assert totals["Collect"] == "8" and totals["Copy<A, B>::run"] == totals["gc"] == "6", rows
