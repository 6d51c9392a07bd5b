"""`serve` in headless Chromium, on SQLite and on Postgres."""

import csv
from contextlib import chdir
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.health.support import settle
from tests.pages import hostile
from tests.pages.conftest import asked, broken_words, follow, misfits
from tests.pages.studio import SETTINGS
from tests.server.support import KEY, READ_KEY, Server, event


@pytest.fixture(scope="module")
def url(studio, tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("server")):
        settle(SETTINGS)
        server = Server("--db", studio, keys="", read_keys="")
    with server:
        yield server.url


@pytest.fixture(scope="module")
def addresses():
    model = "/models/Striker_v8.onnx"
    lists = ["/", "/games", "/behaviors", "/models", "/problems", "/pipeline", "/search?q=goal"]
    own = ["/games?game=Football", "/behaviors/Goalie?device=burst", f"{model}?with=Striker_v2"]
    own += [model, "/behaviors/Striker", "/games?game=Football&to=1.3", "/behaviors/Crowd"]
    return [*lists, *own, "/?by=device", "/models/none"]


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_axe_finds_nothing_on_any_page(show, barriers, url, addresses, width, scheme):
    page = show(url, width, scheme)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background == "rgb(15, 18, 26)") == (scheme == "dark")
    for address in addresses:
        page.goto(url + address)
        assert barriers(page) == [], address


def test_nothing_overflows_and_no_name_or_number_breaks_at_any_width(show, url, addresses):
    page = show(url)
    for address in addresses:
        page.goto(url + address)
        for width in (320, 360, 390, 768, 970, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert misfits(page) + broken_words(page) == [], (address, width)


def test_a_click_on_a_value_filters_by_it_and_the_filter_goes_along(show, url):
    page = show(f"{url}/?by=platform")
    count = page.locator("#usage .legend li", has_text="ios").locator(".note").inner_text()
    follow(page, page.locator("#usage .legend a", has_text="ios"))
    assert page.locator("#usage .legend .note").all_inner_texts() == [count]
    assert page.get_by_label("Platform", exact=True).input_value() == "ios"
    follow(page, page.locator("#usage .tabs a", has_text="Device"))
    follow(page, page.locator("#usage .legend a", has_text="burst"))
    page.get_by_label("Release", exact=True).select_option("1.3")
    follow(page, page.get_by_role("button", name="Apply", exact=True))
    follow(page, page.locator("nav a", has_text="Behaviors"))
    assert asked(page) == {"platform": "ios", "device": "burst", "release": "1.3"}
    follow(page, page.get_by_label("Remove the filter on device"))
    page.get_by_label("From", exact=True).fill("2026-03-10")
    follow(page, page.get_by_role("button", name="Apply"))
    assert asked(page) == {"platform": "ios", "release": "1.3", "since": "2026-03-10"}
    follow(page, page.get_by_text("Clear filters"))
    assert page.url == f"{url}/behaviors"


def test_going_back_shows_the_search_and_the_filters_of_that_page(show, url):
    page = show(f"{url}/search?q=goal")
    page.get_by_label("Platform", exact=True).select_option("ios")
    page.get_by_role("searchbox").fill("crowd")
    follow(page, page.get_by_role("button", name="Search"))
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("goal")
    expect(page.get_by_label("Platform", exact=True)).to_have_value("")
    expect(page.locator("#behaviors")).to_contain_text("Goalie")


def test_the_keyboard_alone_finds_a_model_and_reads_a_charts_numbers(show, url):
    page = show(url, java_script_enabled=False)
    page.locator("#usage summary").press("Enter")
    expect(page.locator("#usage table")).to_be_visible()
    page.goto(url)
    for key in ("Tab", "Tab", *"crowd"):
        page.keyboard.press(key)
    for keys in (["Enter"], ["Tab", "Enter", "Tab", "Tab", "Tab", "Enter"]):
        for key in keys[:-1]:
            page.keyboard.press(key)
        with page.expect_navigation(url=lambda to: "#" not in to):
            page.keyboard.press(keys[-1])
    expect(page.locator("h1")).to_contain_text("Crowd_v1.onnx")


def test_a_table_downloads_as_csv(show, url):
    page = show(f"{url}/models?release=1.0")
    with page.expect_download() as waiting:
        page.click("#models .csv")
    assert waiting.value.suggested_filename == "models.csv"
    with Path(waiting.value.path()).open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == page.locator("#models tbody tr").count() == 2


def test_a_browser_gets_in_with_the_read_key_as_its_password_and_sees_events_arrive(show, db):
    with Server() as server:
        wrong = {"username": "me", "password": KEY}
        assert "Unauthorized" in show(server.url, http_credentials=wrong).inner_text("h1")
        page = show(f"{server.url}/pipeline", http_credentials=wrong | {"password": READ_KEY})
        expect(page.locator("#empty")).to_be_visible()
        server.post([event(platform="ios"), event(), {}])
        server.post(event(), key="wrong")
        expect(page.locator("#recent")).to_contain_text("ios")
        expect(page.locator("#live strong")).to_have_text(["2", "2", "0", "1"])
        expect(page.locator("#refused")).to_contain_text("The write key is missing or wrong")
    expect(page.locator("#lost")).to_contain_text("these figures are old")


def test_hostile_names_stay_text_on_every_page_that_a_link_leads_to(cli, show, barriers, db):
    hostile.fill(cli, db)
    with Server(keys="", read_keys="") as server:
        page, texts = show(server.url, width=320), {}
        waiting, kinds = [f"{server.url}/"], set()
        while waiting:
            address = waiting.pop()
            assert page.goto(address).status == 200, address
            assert page.locator("#x, img").count() == 0, address
            assert page.locator("script").count() == 1, address
            assert misfits(page) == [], address
            texts[address] = page.inner_text("main")
            assert "\u202e" not in page.content(), address
            for link in page.evaluate("[...document.links].map((link) => link.href)"):
                parts = urlsplit(link)
                keys = dict(parse_qsl(parts.query)).keys()
                is_filtered = keys - {"game", "of", "from", "to", "with"}
                kind = (
                    parts.path,
                    parts.path == "/games" and bool(keys),
                    bool(keys & {"to", "with"}),
                )
                if not is_filtered and kind not in kinds:
                    kinds.add(kind)
                    waiting.append(link.partition("#")[0])
        assert len(texts) > 15
        everything = "".join(texts.values())
        for text in (hostile.MARKUP[-30:], hostile.IN_PATH, "<b id=x>", "safe\\u202excod.exe"):
            assert text in everything
        page.goto(f"{server.url}/?by=platform")
        follow(page, page.locator("#usage .legend a", has_text="onerror"))
        assert asked(page) == {"platform": hostile.MARKUP, "by": "platform"}
        page.get_by_role("searchbox").fill(hostile.MARKUP)
        follow(page, page.get_by_role("button", name="Search"))
        expect(page.locator("#behaviors tbody tr")).to_have_count(1)
        assert barriers(page) == []
