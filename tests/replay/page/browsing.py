"""The HTML report in headless Chromium, worked with a real pointer and real keys."""

import contextlib
import json
import re
import subprocess
from datetime import datetime, timezone
from urllib.parse import parse_qsl

from selenium.webdriver import ActionChains

from common import FIXTURE, OUTSIDE, as_lines, fixture_records
from tools.rig.processes import GCBPF, gcbpf, of_type, wait_for

# Real recordings: Tomcat under wrk, with a quota and then jcmd; two collectors short of memory;
# and a JVM that was in one pause from before the trace until after it.
SHOP, ZGC, SHENANDOAH, FROZEN = (
    FIXTURE.with_name(f"{name}.jsonl.gz") for name in ("shop", "zgc", "shenandoah", "frozen")
)
RECORDINGS = [FIXTURE, OUTSIDE, SHOP, ZGC, SHENANDOAH, FROZEN]
HEIGHT = 768
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "min": 60e9, "h": 3600e9, "": 1}


def ns_of(text):
    """The first duration in it."""
    number, unit = re.search(r"([\d.]+)\xa0(ns|µs|ms|s|min|h)\b|^0$", text).groups("")
    return round(float(number or 0) * UNITS[unit])


def moment(text):
    seconds, _, fraction = text.rstrip("Z").partition(".")
    whole = datetime.fromisoformat(seconds).replace(tzinfo=timezone.utc).timestamp()
    return int(whole) * 10**9 + int(fraction.ljust(9, "0"))


def stamp(ns):
    seconds = datetime.fromtimestamp(ns // 10**9, timezone.utc)
    return f"{seconds:%Y-%m-%dT%H:%M:%S}.{ns % 10**9:09}Z"


def summaries_of(path, *options):
    result = gcbpf("report", path, "--json", *options)
    return of_type([json.loads(line) for line in result.stdout.splitlines()], "summary")


def fleet(size):
    """Copies of the ZGC JVM's first records, each in a pod, and losing more than the last."""
    header, about, *events, summary = fixture_records(ZGC)
    records = [header]
    for number in range(size):
        own = {"jvm_id": f"jvm-{number}", "pid": 100 + number}
        pod = {"k8s_namespace": "shop", "k8s_pod": f"cart-6d4cf56db6-{number:05}"}
        lost = {"time_lost_ns": summary["time_lost_ns"] + number}
        records += [{**about, **own, **pod, "name": "com.example.cart.CartApplication"}]
        records += [{**event, **own} for event in events[number : number + 10]]
        records += [{**summary, **own, **lost, "findings": summary["findings"] * (number % 2)}]
    return records


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def emulate(self, width, scheme, media="screen"):
        metrics = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.width, self.scheme = width, scheme
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": media, "features": features}
        )

    def show(self, recording, *options, address=""):
        """Takes a file, or records."""
        lines = as_lines(recording) if isinstance(recording, list) else None
        self.path = self.path.with_stem(self.path.stem + "_")
        command = [GCBPF, "report", recording if lines is None else "-", *options, "-o", self.path]
        subprocess.run(command, input=lines, text=True, check=True)
        self.visit(address)

    def visit(self, address):
        self.browser.get(f"{self.path.as_uri()}#{address}")
        self.settle()

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def settle(self):
        wait_for(lambda: self.run("return document.body.ariaBusy") == "false", "the page", 60)

    def each(self, selector, expression):
        return self.run(
            f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})",
            selector,
        )

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...node.cells].map((cell) => cell.textContent)")

    def boxes(self, selector):
        return self.each(selector, "node.getBoundingClientRect().toJSON()")

    def is_shown(self, selector):
        return any(self.each(selector, "node.checkVisibility()"))

    def address(self):
        return dict(parse_qsl(self.run("return location.hash.slice(1)")))

    def point_at(self, selector, index=0):
        """Scrolls to it only if it is out of sight."""
        return self.run(
            """const node = [...document.querySelectorAll(arguments[0])].at(arguments[1]);
            const centre = () => {
              const {x, y, width, height} = node.getClientRects()[0];
              return [x + width / 2, y + height / 2];
            };
            const section = node.closest(".scrolls, section, nav");
            if (!section.contains(document.elementFromPoint(...centre()))) {
              node.scrollIntoView({block: "center"});
            }
            return centre();""",
            selector,
            index,
        )

    def drag(self, start, end):
        steps = [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]
        for kind, (x, y) in steps if start != end else steps[::2]:
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self.settle()

    def click(self, selector, index=0):
        point = self.point_at(selector, index)
        self.drag(point, point)

    def zoom(self, since, until):
        """Drags between two shares of the time axis."""
        _, y = self.point_at("#lanes .rule")
        (rule, *_) = self.boxes("#lanes .rule")
        self.drag(*((rule["x"] + share * rule["width"], y) for share in (since, until)))

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def back(self):
        before = self.browser.current_url
        self.browser.back()
        wait_for(lambda: self.browser.current_url != before, "the step back")
        self.settle()

    @contextlib.contextmanager
    def staying_put(self, selector):
        self.point_at(selector)
        before = self.boxes(selector)[0]["top"]
        yield
        assert abs(self.boxes(selector)[0]["top"] - before) < 1.5
