"""Many JVMs, narrow screens, and paper."""

import base64
import re
import zlib

import pytest
from selenium.webdriver import Keys

from browsing import HEIGHT, SHOP, fleet, ns_of
from common import FIXTURE, OUTSIDE, fixture_records
from tools.rig.processes import of_type

FLEET = fleet(50)
# Of each piece of text that is shown: its element, lines, letters, edges and contrast.
TEXTS = r"""
const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((part) => part / 255)
  .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
  .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
const paper = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? paper(node.parentElement) : colour;
};
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
while (walker.nextNode()) {
  const node = walker.currentNode, parent = node.parentElement, range = new Range();
  const isCutOnPurpose = parent.closest("svg, select, pre, .graph, .status, #chosen");
  if (!parent.checkVisibility() || !node.data.trim() || isCutOnPurpose) continue;
  range.selectNode(node);
  const [ink, back] = [light(getComputedStyle(parent).color), light(paper(parent))];
  found.push({text: node.data, lines: range.getClientRects().length, isDark: back < ink,
              right: range.getBoundingClientRect().right,
              contrast: Math.max(ink / back, back / ink)});
}
return found;
"""


def test_all_text_can_be_read(page):
    for recording in FLEET, SHOP, OUTSIDE:
        page.show(recording)
        page.click("#longest a")
        texts = page.run(TEXTS)
        width, scrolled = page.each("html", "[node.clientWidth, node.scrollWidth]")[0]
        assert not [
            text["text"] for text in texts if text["right"] > width or text["contrast"] < 4.5
        ]
        assert not [text for text in texts if text["lines"] > 2 + len(text["text"]) / 10]
        assert scrolled == width and texts[-1]["isDark"] == (page.scheme == "dark")


def test_fifty_jvms_leave_room_for_the_chart(page):
    page.show(FLEET)
    assert len(page.rows("#ranking")) == 50
    ranking, (axis, *_) = page.boxes("#ranking")[0], page.boxes("#lanes .rule")
    assert axis["bottom"] - ranking["top"] < HEIGHT
    name, place, collector, _, lost, _, outside, *_ = page.rows("#ranking")[0]
    assert "PID 149" in name and (place, collector) == ("pod shop/cart-6d4cf56db6-00049", "ZGC")
    assert [ns_of(lost), ns_of(outside)] == pytest.approx(
        [FLEET[-1]["time_lost_ns"], FLEET[-1]["stalled_ns"]], rel=0.006
    )
    assert (
        page.texts("#longest th")[1] == "JVM" and "CartApplication" in page.rows("#longest")[0][1]
    )


def test_choosing_a_jvm_moves_nothing_and_keeps_the_zoom(page):
    page.show(FLEET)
    page.zoom(0.01, 0.5)
    stretch = page.address()
    for row in 2, 31, 32:
        link = f"#ranking tbody tr:nth-child({row}) a"
        with page.staying_put(link):
            page.click(link)
        assert page.address() == {**stretch, "jvm": page.address()["jvm"]}
        assert page.rows("#ranking")[row - 1][1] in page.text("#about")
    with page.staying_put("#all-jvms"):
        page.click("#all-jvms")
    assert page.address() == stretch and page.text("#about") == "50 JVMs"
    page.run("document.getElementById('jvm').focus()")
    page.press(Keys.ARROW_DOWN)
    assert page.address() == {**stretch, "jvm": "jvm-0"}


def test_each_jvm_has_its_own_date_and_title(page):
    old, new = fixture_records(), fixture_records(SHOP)
    page.show(old + new)
    titles = {page.browser.title}
    for about in of_type(old, "jvm")[0], of_type(new, "jvm")[0]:
        page.visit(f"jvm={about['jvm_id']}")
        assert re.findall(r"\d{4}-\d\d-\d\d", page.text("#range")) == [about["time"][:10]]
        assert about["name"] in page.browser.title
        titles.add(page.browser.title)
    assert len(titles) == 3


def fills_on_paper(page):
    """The colours of filled rectangles, printed as by default: without backgrounds."""
    pdf = base64.b64decode(page.browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    streams = re.findall(rb"/FlateDecode[^>]*>> stream\n(.*?)\nendstream", pdf, re.S)
    drawing = b"".join(map(zlib.decompress, streams))
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg\n(?:[^\n]*\n){0,3}?[^\n]* re\nf\n", drawing)
    return ["#" + bytes(round(float(part) * 255) for part in fill).hex() for fill in fills]


def test_bars_are_printed(page):
    page.show(FIXTURE)
    page.run("document.getElementById('chart').hidden = true")  # its shapes would print anyway
    page.emulate(page.width, page.scheme, media="print")
    assert page.boxes("#losses .bar")[0]["width"] > 50
    page.emulate(page.width, page.scheme, media="")
    throttled, blocked, working = "#cf4a00", "#7350c4", "#0069a5"
    fills = fills_on_paper(page)
    assert {throttled, blocked, working} <= set(fills)
    page.click("#findings summary")
    assert fills_on_paper(page) == fills  # what was folded was printed too
