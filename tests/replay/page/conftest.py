"""The HTML report at each screen width and colour scheme. Any console message fails the test."""

import pytest

from browsing import Page

SCREENS = [(width, scheme) for width in (390, 683, 1366) for scheme in ("light", "dark")]


@pytest.fixture
def desktop(browser, tmp_path):
    """For what does not depend on the screen."""
    page = Page(browser, tmp_path / "report.html")
    page.emulate(1366, "light")
    browser.get_log("browser")  # another test's
    yield page
    assert not browser.get_log("browser")


@pytest.fixture(params=SCREENS, ids=lambda screen: f"{screen[0]}-{screen[1]}")
def page(desktop, request):
    desktop.emulate(*request.param)
    return desktop
