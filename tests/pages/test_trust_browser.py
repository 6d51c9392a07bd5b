"""Places where a page once misled its reader, each taken step by step in Chromium."""

import csv
import re
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from inference_events import Sender
from inference_events.records.times import format_time, now
from sample_models.generate import godot_model
from tests.conftest import SAMPLES
from tests.health.support import NEW, OLD, event, log, settle
from tests.ingest.support import model_bytes, put
from tests.pages.conftest import asked, broken_words, follow, misfits
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.reports.stores import game, model, short_event, train
from tests.server.support import Server

OTHER_SIZES = "m_BrainParameters:", "  VectorObservationSize: 105"


def ago(days):
    return format_time(now() - timedelta(days))


def uses(count, days=1, start=0, **fields):
    return [event("use", start + n, occurred_at=ago(days), **fields) for n in range(count)]


def cells(page, card):
    rows = page.locator(f"#{card} tbody tr").all()
    return [
        [" ".join(text.split()) for text in row.locator("td").all_inner_texts()] for row in rows
    ]


def apply(page, **choices):
    for label, value in choices.items():
        field = page.get_by_label(label, exact=True)
        field.fill(value) if label in ("From", "To") else field.select_option(label=value)
    with page.expect_navigation() as arriving:
        page.get_by_role("button", name="Apply").click()
    assert arriving.value.status == 200


def downloaded(page, card):
    with page.expect_download() as waiting:
        page.click(f"#{card} .csv")
    with Path(waiting.value.path()).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_shares_are_of_all_sessions_with_the_platforms_side_by_side(cli, visit):
    new = {"release": "1.1", "file_sha256": NEW}
    events = uses(799, **new) + uses(200, start=1000, platform="ios", **new)
    cli("ingest", log(*events, *uses(201, start=2000)))
    page = visit("/behaviors/Driver")
    assert page.locator("#adoption th").all_inner_texts()[2:] == ["All platforms", "android", "ios"]
    assert [row[1:] for row in cells(page, "adoption")] == [
        ["999", "83.2%", "79.9%", "100.0%"],
        ["201", "16.8%", "20.1%", "0%"],
    ]


def test_sixty_thousand_sessions_are_all_counted_in_the_page_and_its_csv(cli, visit):
    events = uses(30_300, days=1, file_sha256=NEW) + uses(29_700, days=5, start=40_000)
    cli("ingest", log(*events))
    page = visit("/behaviors/Driver?since=7d")
    assert [row[1:] for row in cells(page, "adoption")] == [
        ["30,300", "50.5%"],
        ["29,700", "49.5%"],
    ]
    assert [row["sessions"] for row in downloaded(page, "adoption")] == ["30300", "29700"]
    assert "60,000 of 60,000" in visit("/").inner_text("#release1")


def test_history_keeps_the_order_of_the_releases_under_filters(cli, visit):
    old, new = model("m/Old.onnx", seed=1), model("m/New.onnx", seed=2)
    played = [(20, "Old", "1.0"), (10, "New", "1.1"), (3, "New", "1.1"), (2, "Old", "1.0")]
    own = {"platform": "android", "game": "Kart"}
    lines = (short_event(ago(d), f"m/{name}.onnx", release=r, **own) for d, name, r in played)
    put("log.jsonl", "".join(lines))
    cli("ingest", "m", "log.jsonl", "--keep-names")
    page = visit("/behaviors/Driver?since=7d&platform=android")
    assert [(row[0], row[1].rstrip(" +")) for row in cells(page, "history")] == [
        (f"New.onnx {new[:12]}", "new weights"),
        (f"Old.onnx {old[:12]}", "first"),
    ]
    follow(page, page.locator("#history a.tag"))
    expect(page.locator("h1")).to_have_text(re.compile("Old.onnx.*New.onnx"))


def test_a_model_has_its_own_specs_and_each_agents_beside_them(cli, visit):
    game(root="Good")
    game(root="Bad", **{"Main.unity": unity.agent(*OTHER_SIZES)})
    cli("ingest", "Good", "--keep-names")
    cli("ingest", "Bad", "--keep-names", status=None)
    page = visit("/models/A.onnx", width=320)
    assert "[8]" in page.inner_text("#specs")
    assert "105" not in page.inner_text("#specs")
    agents = " ".join(page.inner_text("#agents").split())
    assert re.search(r"Runner in Bad mismatch .*?\[105\]", agents)
    assert re.search(r"Runner in Good fits .*?\[8\]", agents)
    expect(page.locator("#problems")).to_contain_text("105")
    assert misfits(page) + broken_words(page) == []


def test_a_mismatch_in_the_latest_tag_leads_the_overview_and_links_to_its_cause(cli, visit, repo):
    game(root="repo")
    repo.commit(tag="v1.0")
    game(root="repo", **{"Main.unity": unity.agent(*OTHER_SIZES)})
    repo.commit(tag="v1.1")
    cli("ingest", "repo", "--ref", "v*", "--keep-names", status=None)
    page = visit("/")
    expect(page.locator("#release1")).to_contain_text(re.compile(r"v1\.1\s+Not all right"))
    expect(page.locator("#release1 .problems")).to_contain_text("105")
    assert "No problem" not in page.inner_text("main")
    follow(page, page.locator("#release1 h2 a"))
    follow(page, page.locator("#matrix a.tag", has_text="mismatch"))
    follow(page, page.locator("#release .cause a").first)
    expect(page.locator("#agents")).to_contain_text("[105]")


def test_a_click_on_a_behavior_sets_no_filter_and_a_chosen_game_says_what_it_hides(cli, visit):
    game(root="Good")
    game(root="Bad", **{"Main.unity": unity.agent(*OTHER_SIZES, name="Broken")})
    cli("ingest", "Good", "Bad", "--keep-names", status=None)
    page = visit("/behaviors")
    follow(page, page.get_by_role("link", name="Runner", exact=True))
    follow(page, page.locator("nav a", has_text="Problems"))
    assert asked(page) == {}
    expect(page.locator("#problems")).to_contain_text("Broken")
    apply(page, Game="Good")
    for section in ("Problems", "Games", "Overview"):
        follow(page, page.locator("nav a", has_text=section))
        said = (
            "This covers only game Good. The filters leave out 2 problems, all outside this game."
        )
        expect(page.locator("main")).to_contain_text(said)
    follow(page, page.get_by_text("Show all problems"))
    expect(page.locator("#problems")).to_contain_text("Broken")


def test_a_file_that_an_error_points_to_is_not_offered_for_deletion(cli, visit):
    sync = godot.sync(control_mode="2", onnx_model_path=r'"C:\\Users\\me\\robot.onnx"')
    content = godot_model().SerializeToString()
    files = {"onnx/robot.onnx": content, "onnx/spare.onnx": model_bytes(0)}
    godot.write({"main.tscn": godot.scene(sync, godot.controller()), **files})
    cli("ingest", "Game", "--keep-names", status=None)
    page = visit("/problems")
    expect(page.locator("#problems")).to_contain_text("onnx/robot.onnx")
    assert [row[1] for row in cells(page, "unused")] == ["Game/onnx/spare.onnx"]


def test_a_change_between_two_releases_opens_the_two_models(cli, visit):
    train({100: 1.5, 200: 2.5})
    for release, name in (("1.0", "A.onnx"), ("1.1", "B.onnx")):
        cli("ingest", game(name), "results", "--release", release, "--keep-names")
    page = visit("/games?game=Game", java_script_enabled=False)
    follow(page, page.get_by_role("button", name="Compare"))
    assert ["reward 1.5", "reward 2.5"] in cells(page, "changes")
    follow(page, page.locator("#changes a", has_text="new weights"))
    expect(page.locator("h1")).to_have_text(re.compile("A.onnx.*B.onnx"))
    expect(page.locator("#differences")).to_contain_text("Retrained")
    assert ["100", "200"] in cells(page, "differences")


def test_an_age_takes_the_place_of_a_day_that_was_clicked(cli, visit):
    cli("ingest", log(*uses(1, days=20), *uses(2, days=4, start=5), *uses(4, days=1, start=9)))
    page = visit("/", java_script_enabled=False)
    page.click("#usage summary")
    follow(page, page.locator("#usage tbody a").last)
    assert "1 of 1" in page.inner_text("#release1")
    apply(page, Time="Last 7 days")
    assert asked(page) == {"since": "7d"}
    assert "6 of 6" in page.inner_text("#release1")


def test_a_game_and_a_date_are_applied_together(cli, visit):
    cli("ingest", log(*uses(1), *uses(1, game="Chess")), "--keep-names")
    page = visit("/", java_script_enabled=False)
    assert page.get_by_role("button", name="Apply").count() == 1
    apply(page, Game="Chess", From="2026-03-01")
    assert page.locator(".filters option:checked").first.inner_text() == "Chess"
    assert page.get_by_label("From", exact=True).input_value() == "2026-03-01"


def test_another_game_drops_what_does_not_apply_to_it(cli, visit):
    chess = uses(3, start=9, game="Chess", behavior="Rival", release="7")
    cli("ingest", log(*uses(1), *uses(1, release="1.1"), *chess), "--keep-names")
    page = visit("/behaviors/Driver?game=Kart&release=1.1&platform=android")
    apply(page, Game="Chess")
    assert asked(page).keys() == {"game", "platform", "dropped"}
    expect(page.locator("#dropped")).to_contain_text("release")
    expect(page.locator("#behaviors")).to_contain_text("Rival")
    page = visit("/games?game=Kart&from=1.0&to=1.1")
    apply(page, Game="Chess")
    expect(page.locator("#release1")).to_contain_text("3 of 3")


def test_a_filter_that_matches_nothing_is_named(cli, visit):
    cli("ingest", log(*uses(2)), "--keep-names")
    page = visit("/behaviors/Driver?platform=ios&since=30d")
    said = "Nothing here matches the filters: platform ios, the last 30 days. They hide 1 row."
    expect(page.locator("#adoption")).to_contain_text(said)
    assert "No running game" not in page.inner_text("main")
    follow(page, page.locator("#adoption a"))
    assert cells(page, "adoption")[0][1] == "2"


@pytest.mark.parametrize("width", [320, 360, 390])
def test_numbers_and_names_stay_whole_on_a_phone(cli, visit, width):
    sensor = "  VectorObservationSize: 105", "  NumStackedVectorObservations: 3"
    game(**{"Main.unity": unity.agent("m_BrainParameters:", *sensor)})
    put("log.jsonl", short_event(ago(1), "Game/Assets/A.onnx", inference_device="compute_shader"))
    cli("ingest", "Game", "log.jsonl", "--keep-names", status=None)
    for address, word in (("/models/A.onnx", "105"), ("/?by=device", "compute_shader")):
        page = visit(address, width=width)
        assert word in page.inner_text("main")
        assert misfits(page) + broken_words(page) == [], address


def test_a_model_keeps_its_colour_under_any_time_and_on_every_page(cli, visit):
    new = {"release": "1.1", "file_sha256": NEW}
    events = uses(9, days=20) + uses(1, days=2, start=10) + uses(4, days=1, start=20, **new)
    cli("ingest", log(*events))

    def colours(address, file):
        page = visit(address)
        marks = page.locator(f"main a:has-text('{file[:12]}') .swatch")
        return set(marks.evaluate_all("all => all.map((n) => getComputedStyle(n).backgroundColor)"))

    addresses = "/?by=model", "/?by=model&since=7d", "/behaviors/Driver?since=7d", "/models"
    [old], [newer] = (set().union(*(colours(a, file) for a in addresses)) for file in (OLD, NEW))
    assert old != newer
    bars = visit("/?by=model&since=7d").locator("#usage rect")
    assert bars.evaluate_all("all => all.map((n) => getComputedStyle(n).fill)") == [old, newer]


def test_a_name_that_a_search_has_found_in_a_hashed_store_stays(cli, visit):
    cli("ingest", game())
    page = visit("/search?q=runner")
    follow(page, page.locator("#behaviors a", has_text="Runner"))
    expect(page.locator("h1")).to_have_text("Runner")
    follow(page, page.locator("#behaviors .lead a").first)
    expect(page.locator("#agents")).to_contain_text("Runner")
    page = visit("/search?q=B.onnx")
    follow(page, page.locator("#models a", has_text="B.onnx"))
    expect(page.locator("h1")).to_contain_text("B.onnx")


def test_small_things_are_as_a_reader_expects(cli, visit):
    deep = f"{'/'.join(['Levels', 'Championship'] * 5)}/Spare.onnx"
    game(**{deep: model_bytes(7)})
    train({1000: 0.1, 2_050_000: 6.1})
    for folder, seed in (("one", 8), ("two", 9)):
        model(f"{folder}/model.onnx", seed=seed)
    cli("ingest", ".", SAMPLES / "Godot.onnx", "--keep-names")
    assert f"Game/Assets/{deep}" in [row[1] for row in cells(visit("/problems"), "unused")]
    assert "does not" in visit("/models/Godot.onnx").inner_text("#specs")
    page = visit("/models/model.onnx")
    assert len(cells(page, "candidates")) == 2
    follow(page, page.locator("#candidates tbody a").first)
    assert re.search("(one|two)/model.onnx", page.inner_text("#files"))
    page = visit("/models/A.onnx")
    curve, plot = (
        page.locator(f"#scores1 {it}").bounding_box() for it in ("polyline", ".plot > svg")
    )
    assert curve["width"] > 0.95 * plot["width"]
    assert curve["height"] > 0.95 * plot["height"]


def test_from_a_real_sender_to_the_page(cli, db, show):
    settle()
    old, new = "Old.onnx", "New.onnx"
    for seed, name in enumerate((old, new)):
        model(name, seed=seed)
    cli("ingest", old, new, "--keep-names")
    with Server("--keep-names", keys="", read_keys="") as server:
        page = show(server.url, width=360)
        expect(page.locator("#senders")).to_contain_text("with Sender(URL, KEY")
        for number in range(40):
            release, file = ("1.0", old) if number < 18 else ("1.1", new)
            with Sender(server.url, game="Kart", release=release, platform="ios") as sender:
                if number >= 34:
                    sender.failure("Driver", "load-failed", file, device="cpu")
                    continue
                sender.report("Driver", file, device="cpu")
                with sender.decision("Driver") as decision:
                    decision.output = [0.5]
                sender.outcome("Driver", "won", file == old)
        page.reload()
        card = " ".join(page.inner_text("#release1").split())
        for part in (
            "1.1 Not all right",
            "55.0% of",
            "6 of 22",
            "of 2 ms",
            "won 0 worse was 1",
        ):
            assert part in card
        assert page.locator("#senders").count() == 0
        follow(page, page.locator("#release1 .cause a", has_text="load-failed"))
        expect(page.locator("#platforms")).to_be_in_viewport()
        expect(page.locator("#platforms")).to_contain_text("6 (load-failed)")
        assert page.locator("#health .whisker").count() >= 3
        assert misfits(page) + broken_words(page) == []
