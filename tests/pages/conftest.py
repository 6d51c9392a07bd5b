import os
import shutil
from contextlib import chdir, nullcontext
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from docs import studio as invented
from tests.conftest import skip_outside_ci
from tests.postgres import new_database
from tests.reports.conftest import stores  # noqa: F401

_OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("main *")]
  .filter((node) => !node.closest("svg") && node.clientWidth && !node.matches("input, select"))
  .filter((node) => node.scrollWidth > node.clientWidth + 1 && node.matches("html, .card, table"))
  .map((node) => node.outerHTML.slice(0, 70))"""
_SCROLLING_OR_STUCK = """() => [...document.querySelectorAll("body *")].filter((node) => {
    const style = getComputedStyle(node);
    return /auto|scroll/.test(style.overflow) || /sticky|fixed/.test(style.position);
  }).map((node) => node.outerHTML.slice(0, 70))"""
_AXE = """async () => (await axe.run({rules: {"target-size": {enabled: true}}})).violations
  .map((found) => [found.id, found.nodes[0].html, found.nodes[0].failureSummary])"""


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def studio(request, tmp_path_factory):
    """A store of each kind with the studio of the README's picture. Nothing may change it."""
    folder = tmp_path_factory.mktemp("studio")
    store = nullcontext(str(folder / "studio.db"))
    if request.param == "postgres":
        store = new_database(request.getfixturevalue("postgres_server"))
    with store as db:
        with chdir(folder):
            invented.fill(db, sessions_a_day=10)
        yield db


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        skip_outside_ci("no browser: put chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Open an address, whose pages must ask no other server and complain of nothing."""
    contexts, surprises = [], []

    def open_page(url, width=1200, scheme="light", **options):
        size, own = {"width": width, "height": 800}, "/".join(url.split("/")[:3])
        contexts.append(browser.new_context(viewport=size, color_scheme=scheme, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url.startswith(own) or surprises.append(r.url))
        page.on("console", lambda m: "Failed to load" in m.text or surprises.append(m.text))
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: surprises.append(dialog.message) or dialog.dismiss())
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert surprises == []


@pytest.fixture(scope="session")
def barriers():
    """What axe finds on a page, with all its parts open."""
    if not (path := os.environ.get("INFERENCE_EVENTS_TEST_AXE")):
        skip_outside_ci("no axe-core: set INFERENCE_EVENTS_TEST_AXE")
    source = Path(path).read_text("utf-8")

    def find(page):
        open_everything(page)
        page.evaluate(f"() => {{ {source} }}")
        return page.evaluate(_AXE)

    return find


def open_everything(page):
    page.evaluate("document.querySelectorAll('details').forEach((node) => (node.open = true))")


def misfits(page):
    """What is wider than its place, scrolls by itself, or could cover the focus."""
    open_everything(page)
    return page.evaluate(_OVERFLOWING) + page.evaluate(_SCROLLING_OR_STUCK)
