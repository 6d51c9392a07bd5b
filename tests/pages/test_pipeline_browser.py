"""The Pipeline page in headless Chromium, as events arrive."""

import re
import shlex
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from inference_events.records.times import format_time, now
from tests.conftest import SAMPLES
from tests.pages.conftest import misfits
from tests.server.support import READ_KEY, RECORD_KEY, Server, event

expect.set_options(timeout=30_000)

KART = {"game": "Kart", "release": "1.4", "platform": "android"}


@pytest.fixture
def server(db):
    with Server("--keep-names") as running:
        yield running


@pytest.fixture
def watch(show, server):
    def open_page(query="", **options):
        login = {"username": "me", "password": READ_KEY}
        return show(f"{server.url}/pipeline{query}", http_credentials=login, **options)

    return open_page


def bad(**fields):
    return event(file_sha256="no hash", **fields)


def test_reasons_appear_live_with_their_game_release_and_platform(server, watch):
    server.post(event(**KART))
    every, of_kart, of_ios = watch(width=360), watch("?game=Kart"), watch("?platform=ios")
    expect(every.locator("#reasons")).to_contain_text("Nothing was rejected")
    markup = "<img id=x src=y>"
    server.post([bad(**KART), bad(**KART), bad(game="Golf", release=markup), {}])

    expect(every.locator("#live strong").last).to_have_text("4")
    expect(every.locator("#reasons tbody")).to_contain_text("invalid-value")
    expect(every.locator("#rejections tbody tr")).to_have_count(4)
    expect(every.locator("#rejections tr", has_text="Golf")).to_contain_text(markup)
    assert every.locator("#x").count() == 0
    assert misfits(every) == []

    expect(of_kart.locator("#rejections tr", has_text="1.4 on android")).to_have_count(2)
    expect(of_kart.locator("#rejections tbody tr", has_text="Kart")).to_have_count(2)
    expect(of_kart.locator("#reasons")).to_contain_text(
        re.compile(r"filters \(game .*\) hide 2 rejections")
    )
    expect(of_kart.locator("#scope")).to_contain_text("No filter applies")

    expect(of_ios.locator("#reasons")).to_contain_text(
        "The filters (platform ios) hide 4 rejections"
    )
    expect(of_ios.locator("#recent")).to_contain_text(
        "Nothing here matches the filters: platform ios"
    )
    expect(of_ios.locator("main")).not_to_contain_text("Nothing was rejected")
    of_ios.get_by_role("link", name="Show all rejections").click()
    expect(of_ios.locator("#rejections tbody tr")).to_have_count(4)


def test_the_hints_command_ends_the_banner_and_batches_are_live(cli, monkeypatch, server, watch):
    page = watch()
    expect(page.locator("#empty")).to_be_visible()
    expect(page.locator("#recent")).to_contain_text("INFERENCE_EVENTS_RECORD_KEY")
    command = page.inner_text("#recent code")
    assert command == f"inference-events record MODEL.onnx --to {server.url}"
    monkeypatch.setenv("INFERENCE_EVENTS_RECORD_KEY", RECORD_KEY)
    cli(*(SAMPLES / "Hybrid.onnx" if w == "MODEL.onnx" else w for w in shlex.split(command)[1:]))
    expect(page.locator("#recent tbody tr")).to_have_count(1)
    expect(page.locator("#empty")).to_have_count(0)
    cli("ingest", SAMPLES / "Godot.onnx")
    expect(page.locator("#batches tbody tr")).to_have_count(1)


def test_updates_go_on_after_a_click_and_keep_the_focus(server, watch):
    server.post(event(**KART))
    page = watch()
    link = page.locator("#recent").get_by_role("link", name="CSV")
    with page.expect_download():
        link.click()
    expect(link).to_be_focused()
    server.post(event(**KART))
    expect(page.locator("#recent tbody tr")).to_have_count(2)
    expect(link).to_be_focused()

    page.locator("#recent").get_by_role("link", name="Driver").first.focus()
    server.post([event(behavior="Goalie") for _ in range(10)])
    expect(page.locator("#recent tr", has_text="Goalie")).to_have_count(10)
    expect(page.locator("#recent")).to_be_focused()


def test_a_queued_event_of_any_kind_is_the_first_of_the_latest(server, watch):
    server.post([event(**KART) for _ in range(30)])
    page = watch(width=360)
    first = page.locator("#recent tbody tr").first
    queued = {"occurred_at": format_time(now() - timedelta(hours=1)), "session_id": "s"}
    server.post(event(**queued, inference_device="burst"))
    expect(first).to_contain_text("burst")
    server.post(event(**queued, kind="failure", reason="load-failed"))
    expect(first).to_contain_text("failure")
    assert misfits(page) == []
