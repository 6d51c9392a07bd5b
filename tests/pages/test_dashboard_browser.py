"""The file of `report --html` in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.ingest.support import put
from tests.pages import hostile
from tests.pages.conftest import misfits, open_everything
from tests.projects import unity_project as unity
from tests.reports.stores import game

SHOWN_MODELS = "#models tbody tr:visible"


@pytest.fixture
def written(cli, show):
    def write(*options, **how):
        cli("report", "--html", "page.html", *options)
        return show(Path("page.html").resolve().as_uri(), offline=True, **how)

    return write


def column(page, name):
    return page.locator(f"{SHOWN_MODELS} td[data-title='{name}']").all_inner_texts()


def test_every_panel_is_drawn_with_the_figures_of_the_reports(cli, written, studio):
    page = written("--db", studio)
    [overview] = cli("report", "--db", studio, "--format", "json").json
    [played] = cli("report", "--db", studio, "--origin", "log", "--format", "json").json
    assert page.inner_text("#release1 h2") == "Football 1.3"
    tips = page.locator("#usage .bar title").all_text_contents()
    assert sum(int(tip.split()[1]) for tip in tips) == played["uses"]
    open_everything(page)
    charts = "polygon", ".latencies rect", ".interval", "#usage rect", "#training .dot"
    for drawn in (*charts, ".lanes rect", ".changed"):
        assert page.locator(f"{drawn}:visible").count() > 1, drawn
    assert "selfplay-1" in page.inner_text("#release1-changes")
    assert "step 2,500,000 in use" in page.inner_text("#training")
    assert "model-missing" in page.inner_text("#release1")
    assert "Striker_v1.onnx" in page.inner_text("#unused")
    assert "computed path" in page.inner_text("#unused")
    assert "android" in page.inner_text("#adoption thead")
    assert page.locator(SHOWN_MODELS).count() == overview["models"]
    assert page.evaluate("[...document.links].every((a) => a.getAttribute('href')[0] === '#')")
    for width in (320, 768, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert misfits(page) == [], width


@pytest.mark.parametrize(("width", "scheme"), [(1200, "dark"), (360, "light")])
def test_axe_finds_nothing(written, barriers, studio, width, scheme):
    assert barriers(written("--db", studio, width=width, scheme=scheme)) == []


def test_search_is_two_tabs_in_and_goes_by_what_a_row_shows(cli, written):
    game(**{"Other.unity": unity.agent(name="Walker", model="A.onnx")})
    cli("ingest", "Game", "--keep-names")
    page = written()
    for key in ("Tab", "Tab", *"WALK"):
        page.keyboard.press(key)
    assert column(page, "Behaviors") == ["Runner, Walker"]
    assert page.inner_text("#matches") == "1 of 2 match."
    expect(page.locator("#models")).to_be_in_viewport()
    for text, count in (("VectorSensor", 0), ("", 2), ("b.onnx unused", 1)):
        page.fill("#find", text)
        assert page.locator(SHOWN_MODELS).count() == count
    page.goto(Path(put("other.html", "<p>Elsewhere")).resolve().as_uri())
    page.go_back()
    expect(page.locator("#find")).to_have_value("b.onnx unused")
    expect(page.locator(SHOWN_MODELS)).to_have_count(1)


def test_a_header_sorts_by_value_and_a_model_opens_to_its_specs(written, studio):
    page = written("--db", studio)

    def uses():
        return [int(text.replace(",", "")) for text in column(page, "Reported uses")]

    before = uses()
    for is_descending in (True, False):
        page.click("#models th button:text('Reported uses')")
        assert uses() == sorted(before, reverse=is_descending)
    page.click("#models th button:text('Weights')")
    assert "Striker" in column(page, "Model")[0]
    assert page.locator("th[aria-sort]").all_inner_texts() == ["Weights"]
    row = page.locator("#models tr", has_text="Crowd_v1")
    row.locator("summary").press("Enter")
    assert row.locator(".items code").all_inner_texts() == ["[8]", "discrete 3", "discrete 2"]


def test_markup_in_names_and_labels_stays_text(cli, written, db):
    hostile.fill(cli, db)
    page = written(width=320)
    open_everything(page)
    assert page.locator("#x, img").count() == 0
    assert page.locator("script").count() == 1
    for part in ("#release1", "#history", "#models", "#adoption"):
        assert hostile.MARKUP[-20:] in page.inner_text(part)
    assert "<b id=x>" in "".join(page.locator(".problems").all_inner_texts())
    assert hostile.IN_PATH in "".join(page.locator(".problems").all_inner_texts())
    for part in ("#training", "#unused"):
        assert hostile.IN_PATH in page.inner_text(part)
    assert misfits(page) == []
    assert "<b id=x>" in written("--label", "note=<b id=x>").inner_text("main")
