import os
import shutil
from contextlib import ExitStack, chdir, nullcontext
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import skip_outside_ci
from tests.pages import studio as invented
from tests.postgres import new_database
from tests.reports.conftest import stores  # noqa: F401
from tests.server.support import Server

expect.set_options(timeout=30_000)

_OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("main *")]
  .filter((node) => !node.closest("svg") && node.clientWidth && !node.matches("input, select"))
  .filter((node) => node.scrollWidth > node.clientWidth + 1 && node.matches("html, .card, table"))
  .map((node) => node.outerHTML.slice(0, 70))"""
# A word that lies on two lines, though a line has room for it.
_BROKEN_WORDS = r"""() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const broken = [];
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.closest("svg, pre")) continue;
    for (const word of node.data.matchAll(/(?<![^\s-])[^\s-]{2,22}(?![^\s-])/g)) {
      const range = document.createRange();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const tops = new Set([...range.getClientRects()].map((box) => Math.round(box.top / 8)));
      if (tops.size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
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


@pytest.fixture
def visit(show, db):
    """Open a page of the test's own store. The first visit starts `serve`."""
    with ExitStack() as stack:
        start = cache(lambda: stack.enter_context(Server(keys="", read_keys="")))
        yield lambda address, **how: show(start().url + address, **how)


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


def broken_words(page):
    open_everything(page)
    return page.evaluate(_BROKEN_WORDS)


def follow(page, locator):
    with page.expect_navigation():
        locator.click()


def asked(page):
    return {key: value for key, value in parse_qsl(urlsplit(page.url).query) if value}


def misfits(page):
    """What is wider than its place, scrolls by itself, or could cover the focus."""
    open_everything(page)
    return page.evaluate(_OVERFLOWING) + page.evaluate(_SCROLLING_OR_STUCK)
