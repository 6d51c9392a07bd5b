"""The dashboard in headless Chromium."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from docs.screenshot import write_page
from tests.agents import unity_project as unity
from tests.conftest import skip_outside_ci
from tests.ingest.support import line, put
from tests.reports.stores import game, model, train

MARKUP = "\"'></script><b/id=x>"
SHOWN_MODELS = "#models tbody:visible"

# Of the text that is least legible, the WCAG ratio to the nearest background behind it.
LOWEST_CONTRAST = """() => {
  const light = (color) => {
    const [r, g, b] = color.match(/[\\d.]+/g).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const color = getComputedStyle(node).backgroundColor;
    return color === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : color;
  };
  const hasText = (node) => [...node.childNodes].some((c) => c.nodeType === 3 && c.data.trim());
  const ratios = [...document.querySelectorAll("body *:not(script, title)")].filter(hasText)
    .map((node) => {
      const style = getComputedStyle(node);
      const ratio = light(node.closest("svg") ? style.fill : style.color) / light(behind(node));
      return Math.max(ratio, 1 / ratio);
    });
  return Math.min(...ratios);
}"""
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".card, .scroll")]
  .filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.outerHTML.slice(0, 60))
"""


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        skip_outside_ci("no browser: put chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def studio(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with chdir(folder):
        write_page(Path("page.html"))
    return folder / "page.html"


@pytest.fixture
def show(browser):
    """Open a page, which must then ask for nothing else and complain of nothing."""
    contexts, surprises = [], []

    def open_page(path, width=1200, scheme="light"):
        size, url = {"width": width, "height": 800}, Path(path).resolve().as_uri()
        contexts.append(browser.new_context(viewport=size, color_scheme=scheme, offline=True))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == url or surprises.append(request.url))
        page.on("console", lambda message: surprises.append(message.text))
        page.on("pageerror", lambda error: surprises.append(error))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert surprises == []


def column(page, number):
    return page.locator(f"{SHOWN_MODELS} tr:first-child td:nth-child({number})").all_inner_texts()


def open_everything(page):
    page.evaluate("document.querySelectorAll('td button, summary').forEach((n) => n.click())")


def test_every_panel_is_drawn_with_the_figures_of_the_reports(cli, show, studio):
    page = show(studio)
    [overview] = cli("report", "--db", studio.with_name("studio.db"), "--format", "json").json
    assert page.locator(".figure strong").all_inner_texts()[:3] == [
        f"{overview[name]:,}" for name in ("uses", "behaviors", "models")
    ]
    tips = page.locator("#usage .wide title").all_text_contents()
    assert sum(int(tip.split()[-1]) for tip in tips) == overview["events"]
    for panel in ("devices", "runtimes"):
        shares = re.findall(r"([\d.]+)%", page.inner_text(f"#{panel}"))
        assert sum(map(float, shares)) == pytest.approx(100, abs=0.3)
    for drawn in ("#usage .bar", "#devices .slice", "#sizes .bar", "#training .dot", ".lanes > *"):
        assert page.locator(f"{drawn}:visible").count() > 1
    assert "step 2,500,000 in use" in page.inner_text("#training")
    assert "Tutorial.unity" in page.inner_text("#problems")
    assert "Striker_v1.onnx" in page.inner_text("#unused")
    assert page.locator(SHOWN_MODELS).count() == overview["models"]


def test_it_is_legible_in_light_and_dark(show, studio):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = show(studio, scheme=scheme)
        open_everything(page)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


@pytest.mark.parametrize("width", [320, 375, 768, 1200])
def test_nothing_overflows_sideways(show, studio, width):
    page = show(studio, width)
    open_everything(page)
    assert page.evaluate(OVERFLOWING) == []
    assert page.locator("#usage svg:visible").count() == 1


def test_search_keeps_the_models_that_have_every_word(show, studio):
    page = show(studio)
    total = page.locator(SHOWN_MODELS).count()
    page.fill("#models input", "RACER")
    assert column(page, 2) == ["Racer"] * 3
    assert page.inner_text("#matches") == f"3 of {total}"
    page.fill("#models input", "racer [42]")  # A shape, from the specs that are still closed.
    assert column(page, 2) == ["Racer"] * 2
    page.fill("#models input", "")
    assert page.locator(SHOWN_MODELS).count() == total


def test_a_header_sorts_by_value_and_then_the_other_way(show, studio):
    page = show(studio)

    def events():
        return [int(text.replace(",", "")) for text in column(page, 5)]

    before = events()
    page.click("th:has-text('Events')")
    assert events() == sorted(before, reverse=True)
    page.click("th:has-text('Events')")
    assert events() == sorted(before)
    page.click("th:has-text('Weights')")
    assert column(page, 6)[0].endswith(" MB")
    page.click("th:has-text('Behavior')")
    assert column(page, 2) == sorted(column(page, 2))
    assert page.locator("th[aria-sort]").all_inner_texts() == ["Behavior"]


def test_a_model_opens_to_its_specs_by_mouse_and_by_keyboard(show, studio):
    page = show(studio)
    racer = page.locator("#models tbody", has_text="[30]")
    assert racer.locator(".specs").is_hidden()
    racer.locator("td").nth(1).click()
    assert racer.locator(".specs ol li").all_inner_texts() == [
        "obs_0 [30]",
        "discrete 3",
        "discrete 2",
    ]
    racer.locator("button[aria-expanded=true]").press("Enter")
    assert racer.locator(".specs").is_hidden()


def test_a_behavior_opens_to_its_spans(show, studio):
    goalie = show(studio).locator("#history details", has_text="Goalie")
    goalie.locator("summary").click()
    changes = goalie.locator(".spans b:visible").all_inner_texts()
    assert changes == ["first", "new weights", "new weights, back", "new weights"]


def test_markup_in_names_and_labels_stays_text(cli, show, stores):
    db, in_path = stores.targets[0], "&lt;b id=x&gt;'"  # Windows allows no < in a file's name.
    train({100: 1, 200: 2}, run=f"results/{in_path}")
    lost = unity.agent(name="<b id=x>", model="Gone.onnx")
    game(**{f"{in_path}.unity": lost})
    model(f"Game/Assets/{in_path}.onnx", hidden=32)
    sensors = [{"SensorName": MARKUP, "DimensionInfos": [{"Size": 1, "Flags": 1}]}]
    fields = dict.fromkeys(["BehaviorName", "BarracudaModelProducer"], MARKUP)
    fields |= {"ModelHash": MARKUP, "BarracudaPackageVersion": MARKUP, "ObservationSpecs": sensors}
    put("log.jsonl", line(**fields) + line(1, BehaviorName="W" * 200))
    stores.ingest(".", "--label", f"note={MARKUP}", at="2026-04-01")
    cli("report", "--html", "page.html", "--label", f"note={MARKUP}", "--db", db)

    page = show("page.html", width=320)
    open_everything(page)
    assert page.locator("#x").count() == 0
    assert page.locator("script").count() == 1
    for part in ("header", "#runtimes", "#history"):
        assert MARKUP in page.inner_text(part)
    assert page.inner_text("#models").count(MARKUP) == 4
    assert page.evaluate(OVERFLOWING) == []

    cli("report", "--html", "page.html", "--db", db)  # A label leaves out these problems.
    page = show("page.html", width=320)
    assert page.locator("#x").count() == 0
    assert "<b id=x>" in page.inner_text("#problems")
    for part in ("#training", "#problems", "#unused"):
        assert in_path in page.inner_text(part)
    assert page.evaluate(OVERFLOWING) == []
