"""The HTML report, in headless Chromium."""

import subprocess

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from common import HOSTILE, OUTSIDE, as_lines, fixture_records, with_hostile_names
from tools.rig.processes import GCBPF, of_type, wait_for

RECORDS = fixture_records()
PAUSES = of_type(RECORDS, "pause")


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def show(self, lines):
        subprocess.run([GCBPF, "report", "-", "-o", self.path], input=lines, text=True, check=True)
        self.browser.get(self.path.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0]).textContent", selector
        )

    def await_detail(self, *words):
        wait_for(lambda: all(word in self.text("#detail") for word in words), f"{words}", 20)

    def pointer_at(self, cause):
        (chart,) = self.all("#pauses")
        x, y = self.browser.execute_script(
            "arguments[1].scrollIntoView({block: 'center'});"
            "const mark = view.chart.marks.find((mark) => mark.pause.cause === arguments[0]);"
            "const {clientWidth, clientHeight} = arguments[1];"
            "return [mark.x - clientWidth / 2, mark.y - clientHeight / 2]",
            cause,
            chart,
        )
        return ActionChains(self.browser).move_to_element_with_offset(chart, round(x), round(y))


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "report.html")
    assert not browser.get_log("browser")


def test_shenandoahs_phases_and_evacuation(page):
    records = fixture_records()
    moved = {"evacuated_bytes": 3000, "abandoned_bytes": 24}
    for summary in of_type(records, "summary"):
        summary["by_collection"], summary["by_phase"] = {}, {}
    times = {"duration_ns": 7_000_000, "worker_cpu_ns": 9_000_000, "mutator_cpu_ns": None}
    summary["by_phase"] = {"Concurrent evacuation": {"count": 2, **times}}
    summary["by_collection"]["Shenandoah"] = {
        **{"collections": 2, "duration_ns": 1, "sum_of_pauses_ns": 1, "concurrent_cpu_ns": 1},
        **{"degenerated": 0, "full": 0, "collection_set_bytes": 50_000},
        "evacuation": {"workers": moved, "mutators": {**moved, "evacuated_bytes": 16}},
    }
    page.show(as_lines(records))
    assert page.text("#phases tbody") == "Concurrent evacuation27\xa0ms9\xa0ms–"
    assert [row.text for row in page.all("#evacuation tbody tr")] == [
        "Collection set 50,000",
        "Workers evacuated 3,000",
        "Workers abandoned 24",
        "Mutators evacuated 16",
        "Mutators abandoned 24",
    ]


def test_the_answer_then_a_click_a_key_and_a_zoom(page):
    page.show(as_lines(RECORDS))
    assert "Chief cause: throttled" in page.text("#headline")
    assert "Raise or remove the CPU quota" in page.text("#causes tbody tr")
    page.pointer_at("blocked_io").click().perform()
    page.await_detail("waited in write()", "pipe_write", "reaching the safepoint")
    index, pause = next(
        (i, p) for i, p in enumerate(PAUSES) if p["verdict"]["cause"] == "blocked_io"
    )
    assert len(page.all("#detail .lane")) == 2 + len(pause["threads"])
    ActionChains(page.browser).send_keys(Keys.ARROW_LEFT).perform()
    page.await_detail(PAUSES[index - 1]["time"][11:23])
    page.pointer_at("slow_safepoint").move_by_offset(-8, 0).click_and_hold().move_by_offset(
        40, 0
    ).release().perform()
    assert "Slow safepoint" in page.text("#longest") and "Throttled" not in page.text("#longest")
    page.all("#unzoom")[0].click()
    assert "Throttled" in page.text("#longest")


def test_the_findings_come_before_the_tables(page):
    records = fixture_records(OUTSIDE)
    page.show(as_lines(records))
    findings = [found for summary in of_type(records, "summary") for found in summary["findings"]]
    findings.sort(key=lambda found: -found["lost_ns"])
    costliest = {found["code"]: found for found in reversed(findings)}
    assert len(page.all("#findings li")) == len(costliest) >= 3
    assert all(
        found[part].replace("`", "") in page.text("#findings")
        for found in costliest.values()
        for part in ("text", "advice")
    )
    assert page.all("#findings")[0].location["y"] < page.all("#causes")[0].location["y"]


def test_the_ranking_picks_a_jvm(page):
    page.show(as_lines(RECORDS))
    ranked = sorted(of_type(RECORDS, "summary"), key=lambda summary: -summary["total_ns"])
    assert [row.text.split()[2] for row in page.all("#ranking button")] == [
        str(summary["pid"]) for summary in ranked
    ]
    page.all("#ranking button")[1].click()
    page.await_detail(f"PID {ranked[1]['pid']}")
    assert all(name in page.text("#operations") for name in ranked[1]["by_operation"])
    assert "Throttled" not in page.text("#causes")


def test_hostile_names_stay_text(page):
    page.show(as_lines(with_hostile_names(RECORDS)))
    page.await_detail(HOSTILE)
    assert HOSTILE in page.text("#ranking") and HOSTILE in page.text("#causes")
    assert page.browser.title == "JVM pauses" and not page.all("img")


def test_time_outside_pauses_leads(page):
    records = fixture_records(OUTSIDE)
    page.show(as_lines(records))
    for words in (
        "resizer",
        "SIGSTOP from",
        "quota of 30ms",
        "the JVM died in",
        "gc.pipe",
        "pacing",
        "Raise the CPU quota",
    ):
        assert words in page.text("#losses")
    page.path.unlink()
    dead = records[-1]["pid"]
    page.show(as_lines(with_hostile_names(r for r in records if r.get("pid") == dead)))
    assert "a pause that the JVM died in" in page.text("#headline")
    assert HOSTILE in page.text("#losses") and not page.all("img")


def test_a_hundred_thousand_pauses(page):
    template = as_lines([{**PAUSES[0], "time": "@", "duration_ns": "#", "threads": []}])
    page.show(
        "".join(
            template.replace("@", f"2026-01-01T00:{i // 6000:02}:{i % 6000 / 100:05.2f}Z").replace(
                '"#"', str(9 * 10**9 if i == 77777 else 10**5 + i * 7919 % 10**7)
            )
            for i in range(100_000)
        )
    )
    assert "100,000" in page.text("#causes")
    page.await_detail("00:12:57.770", "9\xa0s")


@pytest.mark.parametrize(
    "records, words",
    [
        (RECORDS[:2], "No pauses"),
        ([{"type": "pause", "duration_ns": 5}], "unknown"),
        ([*RECORDS[:2], {**RECORDS[1], "type": "lost", "pauses": 7}], "LOST, and missing"),
    ],
)
def test_little_to_show(page, records, words):
    page.show(as_lines(records))
    assert words in page.text("header")


def test_a_crash_loop_has_one_card_for_each_finding_and_tells_of_the_exits(page):
    (about, *_), (summary, *_) = of_type(RECORDS, "jvm"), of_type(RECORDS, "summary")
    names = {"k8s_namespace": "shop", "k8s_pod": "cart-7", "container_name": "app"}
    records = [RECORDS[0]]
    for run in range(6):
        own = {"jvm_id": f"run-{run}", "pid": 100 + run}
        findings = [
            {
                "code": code,
                "lost_ns": ns,
                "text": code,
                "advice": None,
                "last_time": summary["time"],
            }
            for code, ns in (("cpu_contention", 9_000_000 + run), ("heap_full", 5))
        ]
        records += [{**about, **names, **own}, {**summary, **own, "findings": findings}]
        records[-1]["ended_by"] = "jvm_exit" if run < 5 else None
    page.show(as_lines(records))
    assert [card.text for card in page.all("#findings .wrong")] == ["cpu_contention", "heap_full"]
    assert "(pod shop/cart-7, container app, PID 105" in page.text("#findings li")
    assert "and 5 more like it" in page.text("#findings li")
    assert f"5 of these 6 JVMs exited, the last at {summary['time'][11:19]}" in page.text(
        "#warnings"
    )
