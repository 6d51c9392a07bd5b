"""What each page says, and that the command line says the same."""

import csv
import html
import io
import re
from pathlib import Path

import pytest

from inference_events.pages import freshness, site
from tests.conftest import SAMPLES
from tests.ingest.support import line, put
from tests.pages import hostile
from tests.pages.support import Visitor
from tests.projects import unity_project as unity
from tests.reports.stores import game, short_event
from tests.server.support import Server, event

FILTERS = "game=Football&release=v1.3&platform=ios&since=2026-03-10T09:30&until=2026-03-20"
OPTIONS = [f"--{pair}" for pair in FILTERS.split("&")]
LISTS = ["/", "/games", "/behaviors", "/models", "/problems", "/pipeline", "/search"]


def report(cli, db, *arguments):
    out = cli("report", *arguments, "--format", "csv", "--db", db).out
    return list(csv.DictReader(io.StringIO(out)))


def same(of_page, of_report):
    """A page's CSV also names the models, and gives the doubt about an unused file."""
    rows = (
        {k: v for k, v in r.items() if not k.endswith(("model_name", "doubt"))} for r in of_page
    )
    return sorted(rows, key=str) == sorted(of_report, key=str)


def model_at(visitor, name):
    return dict(visitor.links(f"/search?q={name}", "models")[1:2]).popitem()[1]


def uses(visitor):
    return sum(int(row[-1]) for row in visitor.rows("/", "usage"))


def names(cells):
    return [re.sub(r" [0-9a-f]{12}", "", cell) for cell in cells]


@pytest.mark.parametrize("query", ["", FILTERS])
def test_each_table_as_csv_has_the_rows_of_its_report(cli, studio, query):
    visitor, options = Visitor(studio), OPTIONS if query else []
    tables = {
        "/behaviors?csv=behaviors": "behaviors",
        "/models?csv=models": "models",
        "/problems?csv=problems": "problems",
        "/pipeline?csv=batches": "batches",
        "/pipeline?csv=recent": "recent",
        "/?by=platform&csv=usage": "usage --by platform --origin log",
        "/behaviors/Goalie?csv=history": "history --behavior Goalie",
        "/behaviors/Goalie?csv=adoption": "adoption --behavior Goalie --by model",
        "/behaviors/Goalie?csv=adoption-by-platform": (
            "adoption --behavior Goalie --by model --by platform"
        ),
    }
    if not query:  # These two leave out some filters.
        tables |= {
            "/problems?csv=unused": "unused",
            "/games?game=Football&csv=releases": "releases",
        }
    for address, arguments in tables.items():
        rows = report(cli, studio, *arguments.split(), *options)
        if "usage" in arguments:
            rows = [row for row in rows if row.pop("events") and row["uses"] != "0"]
        assert same(visitor.csv(f"{address}&{query}"), rows), address
        assert rows or query


@pytest.mark.parametrize("query", ["", FILTERS])
def test_the_chart_has_the_reported_uses_and_none_that_a_scan_found(cli, studio, query):
    visitor = Visitor(studio)
    [figures] = report(cli, studio, "--origin", "log", *(OPTIONS if query else []))
    count = int(figures["uses"])
    assert 0 < count < int(report(cli, studio)[0]["uses"])
    for split in ("device", "platform", "release", "model"):
        rows = visitor.rows(f"/?by={split}&{query}", "usage")
        assert sum(int(row[-1]) for row in rows) == count
        assert sum(int(part) for row in rows for part in row[1:-1]) == count


def test_no_filter_hides_a_problem_silently(cli, studio):
    visitor, count = Visitor(studio), len(report(cli, studio, "problems"))
    assert count > 1
    for address in (
        "/?platform=web",
        "/problems?behavior=Crowd",
        "/games?game=Football&device=x",
    ):
        assert f"The filters leave out {count} problems" in visitor.text(address)
        assert "No problem was found" not in visitor.text(address)
        assert ("Show all problems", "/problems") in visitor.links(address)


def test_every_link_but_a_problems_keeps_the_filters_and_each_finds_its_anchor(studio):
    visitor, seen = Visitor(studio), set()
    own = "/behaviors/Goalie?", "/models/Goalie_v9.onnx?", "/games?to=1.3&"
    for path in [*(f"{path}?" for path in LISTS), *own]:
        page = visitor.html(f"{path}q=goal&{FILTERS}")
        causes = set(map(html.unescape, re.findall(r'"cause"><a href="(.*?)"', page)))
        for text, href in visitor.links(f"{path}q=goal&{FILTERS}"):
            if href not in causes and not re.match(
                r"Show all|Search without|Clear the|2026|\d problems? outside", text
            ):
                kept = "release=", "platform=ios", "since=2026-03-10T09%3A30", "until=2026-03-20"
                assert href[0] == "#" or all(part in href for part in kept), (path, text, href)
        seen |= {href for _, href in visitor.links(f"{path}game=Football") if href[0] == "/"}
    for href in sorted(seen):
        page, anchor = visitor.html(href), href.partition("#")[2]
        assert not anchor or f'id="{anchor}"' in page, href


def test_a_game_has_each_behaviors_model_in_each_release_with_the_changes_marked(studio):
    rows = Visitor(studio).rows("/games?game=Football", "matrix")
    assert list(map(names, rows)) == [
        ["Coach", "no model added", "not in it", "not in it", "not in it"],
        ["Crowd", "Crowd_v1.onnx", "Crowd_v1.onnx", "Crowd_v1.onnx added", "not in it"],
        ["Goalie", *(f"Goalie_v{n}.onnx new weights" for n in (9, 2)), *["Goalie_v1.onnx"] * 2],
        [
            "Striker",
            "Striker_v8.onnx new weights",
            "Striker_v3.onnx new network",
            "Striker_v2.onnx new weights",
            "Striker_v1.onnx",
        ],
    ]


def test_a_game_has_a_page_under_filters_that_nothing_meets(studio):
    text = Visitor(studio).text("/games?game=Football&platform=x")
    assert "It has summaries, but the filters hide them all: game Football, platform x" in text
    assert "Nothing here matches the filters: game Football, platform x. They hide 3 rows" in text


def test_one_release_alone_is_still_marked_against_the_one_before(studio):
    rows = Visitor(studio).rows("/games?game=Football&release=1.2", "matrix")
    assert names(rows[-1]) == ["Striker", "Striker_v3.onnx new network"]


def test_two_releases_side_by_side_include_what_stayed_the_same(studio):
    visitor = Visitor(studio)
    rows = visitor.csv("/games?game=Football&from=1.0&to=v1.1&csv=changes")
    assert {(row["behavior_name"], row["to_model_name"], row["change"]) for row in rows} == {
        ("Crowd", "Crowd_v1.onnx", "added"),
        ("Striker", "Striker_v2.onnx", "new weights"),
        ("Goalie", "Goalie_v1.onnx", ""),
    }
    assert visitor.text("/games?game=Football&from=1.1&to=1.1").count("is in both") == 3


def test_a_behavior_has_its_current_model_whatever_time_is_looked_at(studio):
    visitor = Visitor(studio)
    for query in ("", "until=2026-01-20&platform=ios"):
        assert "Goalie_v9.onnx" in visitor.text(f"/behaviors/Goalie?{query}", "behaviors")
    history = [names(row)[0] for row in visitor.rows("/behaviors/Goalie", "history")]
    assert history == ["Goalie_v9.onnx", "Goalie_v2.onnx", "Goalie_v1.onnx"]


def test_a_behavior_whose_model_is_missing_has_a_page_too(studio):
    text = Visitor(studio).text("/behaviors/Coach")
    assert "No scan has found an agent of this behavior with a model" in text
    assert "model-missing" in text


def test_a_model_has_its_specs_files_releases_and_its_place_on_the_curve(studio):
    visitor = Visitor(studio)
    address = "/models/Striker_v8.onnx"
    assert "VectorSensor_size8 [8] Action discrete 3" in visitor.text(address, "agents")
    files = [(Path(row[0]).name, row[1]) for row in visitor.rows(address, "files")]
    assert files == [("Striker_v8.onnx", "current"), ("Striker-2500000.onnx", "on disk")]
    assert [row[0] for row in visitor.rows(address, "releases")] == ["1.3"]
    run = visitor.part(address, "scores1")
    assert "Training run: selfplay-1" in run
    assert re.findall(r'class="marked".*?<title>step ([\d,]+)', run) == ["2,500,000"]
    assert run.count('class="dot"') == len(visitor.csv(f"{address}?csv=scores1")) == 12


def test_a_model_is_compared_with_another_by_its_name_or_its_hash(studio):
    visitor = Visitor(studio)
    address, other = model_at(visitor, "Striker_v8"), model_at(visitor, "Striker_v2")[8:]

    def compared(text):
        return visitor.text(f"{address}?with={text}", "differences")

    assert "Retrained: B has A's network" in compared("Striker_v3.onnx")
    assert "Another network" in compared(other)
    assert "A: Football Striker_v2.onnx" in compared(other)
    assert "weight count 18,317" in compared(other)
    assert "step 500,000 2,500,000" in compared("Striker-500000.onnx")
    assert "3 models found. Choose one" in compared("striker_v")
    assert "No model found" in compared(SAMPLES / "Hybrid.onnx")  # A path is never opened.


def test_models_are_marked_current_unused_on_disk_or_released(studio):
    statuses = {names(row)[0]: row[1] for row in Visitor(studio).rows("/models", "models")}
    asked = "Striker_v8.onnx", "Striker_v1.onnx", "Striker-500000.onnx", "Striker_v2.onnx"
    assert [statuses[name] for name in asked] == ["current", "unused", "on disk", "released"]


def test_a_problem_has_its_game_file_cause_and_next_step_once(cli, db):
    scene = unity.agent("m_BehaviorType: 2", name="Coach", model="Gone.onnx")
    game(**{"Tutorial.unity": scene})
    cli("ingest", "Game", "--keep-names", status=1)
    [problem] = re.findall("<li>(.*?)</li>", Visitor().part("/problems", "problems"), re.DOTALL)
    for part in (">Game<", ">Coach<", "Tutorial.unity", "not in the project: GUID", "Restore the"):
        assert part in problem


def test_unused_files_have_a_total_the_warning_and_any_doubt(cli, db):
    game()
    cli("ingest", "Game", "--keep-names")
    text = Visitor().text("/problems", "unused")
    assert re.search(r"1 file, [\d.]+ kB in all", text)
    assert "computed path" in text
    assert "not certain" not in text
    put("Game/Assets/Other.unity", "%YAML 1.1\n<<<<<<< HEAD\n" + unity.agent())
    cli("ingest", "Game", "--keep-names", status=1)
    assert "For 1 file this is not certain" in Visitor().text("/problems", "unused")


def test_no_filter_hides_an_unused_file_or_a_release_and_one_that_players_ran_is_in_doubt(studio):
    visitor = Visitor(studio)
    [row] = visitor.rows("/problems?platform=ios&since=2030-01-01", "unused")
    assert (row[1][-15:], row[-1]) == ("Striker_v1.onnx", "A running game has used this model.")
    assert len(visitor.rows("/games?game=Football&since=2030-01-01", "matrix")[0]) == 5


def test_a_behavior_without_a_model_is_listed_and_found(studio):
    for address in ("/behaviors", "/search?q=coa"):
        assert Visitor(studio).rows(address, "modelless") == [["Coach", "Football"]]


def test_a_change_is_marked_at_the_model_that_it_is_about(cli, db):
    game(**{"Lost.unity": unity.agent(model="Gone.onnx")})
    cli("ingest", "Game", "--release", "1", "--keep-names", status=None)
    Path("Game/Assets/Lost.unity").unlink()
    cli("ingest", "Game", "--release", "2", "--keep-names")
    [[_, newer, _]] = map(names, Visitor().rows("/games?game=Game", "matrix"))
    assert newer == "A.onnx agents with no model removed"


def test_a_model_that_was_deleted_is_not_called_current(cli, db, repo):
    game(root="repo")
    repo.commit(tag="v1")
    cli("ingest", "repo", "--ref", "v1", "--keep-names")
    assert "latest scan" not in Visitor().text("/behaviors/Runner", "behaviors")
    cli("ingest", "repo", "--keep-names")
    assert Visitor().text("/behaviors/Runner", "behaviors").startswith("Current model A.onnx")
    Path("repo/Assets/A.onnx").unlink()
    cli("ingest", "repo", "--keep-names", status=None)
    assert re.match(
        r"Last model A.onnx \w+ released", Visitor().text("/behaviors/Runner", "behaviors")
    )
    assert "current" not in Visitor().rows("/behaviors", "behaviors")[0]


def test_a_tag_and_a_running_games_version_are_one_release(cli, db):
    cli("ingest", game(), "--release", "v1.4")
    cli("ingest", put("log.jsonl", short_event("2026-03-01", release="1.4", game="Game")))
    assert Visitor().text("/").count("Latest release") == 1
    assert " v1.4 " in Visitor().text("/", "release1")
    assert len(re.findall(r'<option value="v?1.4"', Visitor().html("/?release=V1.4"))) == 1


def test_the_overview_shows_one_problem_of_each_kind(cli, db):
    game(**{f"{n}.unity": unity.agent(name=f"Lost{n}", model="Gone.onnx") for n in range(6)})
    put("log.jsonl", short_event("2026-03-01"))
    cli("ingest", ".", status=None)
    text = Visitor().text("/", "attention")
    assert (text.count("model-missing"), text.count("model-unknown")) == (1, 1)
    assert "See all 7 problems" in text


def test_report_warns_of_a_game_that_the_store_does_not_have(cli, studio):
    assert "has no game football" in cli("report", "--game", "football", "--db", studio).err
    assert "has no game" not in cli("report", "--game", "Football", "--db", studio).err


def test_the_pipeline_has_batches_latest_events_and_rejections_by_reason(cli, db):
    put("log.jsonl", short_event("2026-03-01", platform="ios") + "{bad\n{worse\n")
    cli("ingest", "log.jsonl", "--keep-names", status=1)
    visitor = Visitor()
    assert visitor.rows("/pipeline", "batches")[0][2:] == ["done", "1", "0", "2", "0"]
    assert {"ios", "Driver"} < set(visitor.rows("/pipeline", "recent")[0])
    assert visitor.rows("/pipeline", "reasons")[0][:3] == ["invalid-json", "2", "2"]
    assert re.findall(r"log.jsonl:\d", visitor.text("/pipeline", "rejections")) == [
        "log.jsonl:2",
        "log.jsonl:3",
    ]


def test_a_long_list_is_paged_and_its_csv_is_whole(cli, db, monkeypatch):
    put("log.jsonl", "".join(line(n, ModelHash=f"{n:032x}"[::-1]) for n in range(120)))
    cli("ingest", "log.jsonl")
    visitor, address, seen = Visitor(), "/models?sort=weights", []
    while address:
        seen.append([row[0] for row in visitor.rows(address, "models")])
        address = dict(visitor.links(address)).get("Next", "").partition("#")[0]
    assert list(map(len, seen)) == [50, 50, 20]
    assert len({name for page in seen for name in page}) == 120
    assert len(visitor.csv("/models?models_page=2&csv=models")) == 120
    assert "1 to 50 of 120" in visitor.text("/models?models_page=99")
    monkeypatch.setattr(site, "MAX_CSV_ROWS", 100)
    assert "--format csv" in visitor.text("/models?csv=models", status=413)


def test_a_csv_holds_no_formula(cli, db):
    hostile.fill(cli, db)
    found = {row["behavior_name"] for row in Visitor().csv("/behaviors?csv=behaviors")}
    assert {f"'{hostile.FORMULA}", hostile.MARKUP} <= found


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/?since=soon", 400, "`since`: not a date"),
        ("/?since=03/04/2026", 400, "ambiguous"),
        ("/?since=2026-03-02&until=2026-03-01", 400, "not before"),
        ("/?by=colour", 400, "not one of release"),
        ("/?game=%00", 400, "NUL"),
        (f"/search?q={'a' * 201}", 400, "more than 200 characters"),
        ("/models?models_page=-1", 400, "not the number of a page"),
        ("/models?models_page=" + "9" * 30, 400, "not the number of a page"),
        ("/games?game=Chess", 404, "no game `Chess`"),
        ("/games?game=Football&to=9", 404, "Its latest is `1.3`"),
        ("/behaviors/Nobody", 404, "no behavior `Nobody`"),
        ("/models/ffffffffffff", 404, "No model is called"),
        ("/?game=football", 404, "no game `football`"),
        ("/problems?model=A.onnx", 400, "not the start of a model"),
        ("/models?csv=other", 404, "no table `other`"),
    ],
)
def test_a_wrong_address_is_explained(studio, address, status, cause):
    text = Visitor(studio).text(address, status=status)
    assert cause.replace("`", "").replace(" ", "") in text.replace(" ", "")


@pytest.mark.parametrize("bounds", ["since=0001-01-01", "until=9999-12-31", "since=999999w"])
def test_the_ends_of_the_calendar_are_no_bounds(studio, bounds):
    visitor = Visitor(studio)
    assert visitor.rows(f"/?{bounds}", "usage")[0][1:] == visitor.rows("/", "usage")[0][1:]


def test_an_empty_store_says_what_to_do_first_on_every_page(cli, db):
    cli("db", "upgrade")
    for address in LISTS:
        assert "inference-events ingest PATH --keep-names" in Visitor().text(address, "empty")


def test_a_small_store_shows_each_change_at_once(cli, db):
    cli("db", "upgrade")
    visitor = Visitor()
    assert "no events yet" in visitor.text("/")
    cli("record", SAMPLES / "Hybrid.onnx", "--at", "2020-01-01")
    assert uses(visitor) == 1
    with Server() as server:
        server.post(event())
        assert uses(visitor) == 2
        server.post({})
        assert "1 rejection" in visitor.text("/")
    cli("db", "prune", "--before", "2021-01-01")
    assert uses(visitor) == 1


def test_a_large_store_lags_only_for_live_events_and_only_for_a_while(cli, monkeypatch):
    monkeypatch.setattr(freshness, "LARGE_STORE_EVENTS", 1)
    monkeypatch.setattr(freshness, "MAX_LAG_SECONDS", 10**6)
    cli("record", SAMPLES / "Hybrid.onnx")
    visitor = Visitor()
    assert uses(visitor) == 1
    with Server() as server:
        server.post(event(platform="ios"))
        assert uses(visitor) == 1
        assert "ios" in visitor.text("/pipeline", "recent")
        cli("record", SAMPLES / "Hybrid.onnx")
        assert uses(visitor) == 3
        server.post(event())
    monkeypatch.setattr(freshness, "MAX_LAG_SECONDS", 0)
    assert uses(visitor) == 4
