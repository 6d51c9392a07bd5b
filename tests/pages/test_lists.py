"""The lists of models and of behaviors: telling their rows apart, finding and sorting them."""

import re
from pathlib import Path

import pytest

from inference_events import Privacy
from inference_events.reports.names_from import names_from
from inference_events.reports.status import STATUSES
from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes
from tests.pages.support import Visitor, text_of
from tests.projects import unity_project as unity
from tests.reports.stores import game, train

GAMES = "Arena", "boats", "Chess", "Darts", "Eagle", "Fleet", "Golf", "Hockey"


def eight_games(cli, *options):
    """Each has another model.onnx. That of Arena was trained in the run `marathon`."""
    train({100: 1}, run="results/marathon", behavior="Agent0")
    cli("ingest", "results", *options)
    for number, name in enumerate(GAMES):
        agent = unity.agent(name=f"Agent{number}", model="model.onnx")
        assets = {"Main.unity": agent, "model.onnx": model_bytes(number)}
        cli("ingest", unity.write(assets, root=Path(name)), "--game", name, *options, status=None)


def table(visitor, address, name):
    header = visitor.part(address, name).partition("</thead>")[0]
    titles = [text_of(cell).strip("↑↓ ") for cell in re.findall(r"<th .*?</th>", header)]
    return [dict(zip(titles, row, strict=True)) for row in visitor.rows(address, name)]


def column(visitor, address, name, title):
    return [row[title] for row in table(visitor, address, name)]


def test_models_of_one_name_are_told_apart_and_found_by_game_and_run(cli, db):
    eight_games(cli, "--keep-names")
    visitor = Visitor()
    rows = table(visitor, "/models?sort=game", "models")
    assert [(row["Game"], row["Run"]) for row in rows] == [
        (name, "marathon" * (name == "Arena")) for name in GAMES
    ]
    assert "Run" not in table(visitor, "/models?game=Golf", "models")[0]
    for text, name in (("gol", "Golf"), ("MARA", "Arena"), ("chess+agent", "Chess")):
        address = f"/search?q={text}"
        assert column(visitor, address, "models", "Game") == [name]
        assert column(visitor, address, "behaviors", "Behavior") == [f"Agent{GAMES.index(name)}"]
    assert column(visitor, "/search?q=gol", "games", "Game") == ["Golf"]
    assert 'id="games"' not in visitor.part("/search?q=mara")


def test_games_and_runs_that_are_hashes_are_found_by_their_whole_names(cli, db):
    eight_games(cli)
    visitor = Visitor()
    assert column(visitor, "/search?q=golf", "games", "Game") == ["Golf"]
    assert column(visitor, "/search?q=golf", "models", "Game") == ["Golf"]
    assert column(visitor, "/search?q=marathon", "models", "Run") == ["marathon"]
    visitor = Visitor(names=names_from(["Golf"], Privacy(), "Golf"))
    for order in ("ascending", "descending"):
        games = column(visitor, f"/models?sort=game&order={order}", "models", "Game")
        assert games[0 if order == "ascending" else -1] == "Golf"


def test_a_model_of_several_games_says_so_and_is_found_by_each(cli, db):
    for name in GAMES[:3]:
        cli("ingest", game(root=name), "--game", name, "--keep-names")
    visitor = Visitor()
    assert re.fullmatch(r"\w+ and 2 more", column(visitor, "/models", "models", "Game")[0])
    for name in GAMES[:3]:
        assert column(visitor, f"/search?q={name}", "models", "Model")[0].startswith("A.onnx")


@pytest.mark.parametrize("name", ["models", "behaviors"])
def test_every_column_sorts_both_ways_and_the_csv_follows(studio, name):
    visitor = Visitor(studio)

    def links(address):
        header = visitor.part(address, name).partition("<thead>")[2].partition("</thead>")[0]
        return [href.replace("&amp;", "&") for href in re.findall(r'href="([^"]*)"', header)]

    titles = list(table(visitor, f"/{name}", name)[0])
    assert len(links(f"/{name}")) == len(titles)
    for number, title in enumerate(titles):
        one = links(f"/{name}")[number]
        seen = {}
        for address in (one, links(one)[number]):
            [direction] = re.findall(r'aria-sort="(\w+)"', visitor.part(address, name))
            rows = table(visitor, address, name)
            seen[direction] = list(dict.fromkeys(row[title] for row in rows))
            whole = visitor.csv(f"{address}&csv={name}")
            assert len(whole) == len(rows)
            for shown, row in zip(rows, whole, strict=True):
                assert row["model_hash"][:12] in shown["Model"]
        up, down = (
            [text for text in seen[key] if text not in ("", "no game")]
            for key in ("ascending", "descending")
        )
        assert up == down[::-1], title
        if title in ("Reported uses", "Models"):
            assert up == sorted(up, key=lambda text: int(text.replace(",", "")))
        elif title in ("Behavior", "Game", "Run", "Last seen"):
            assert up == sorted(up, key=str.casefold)


def test_a_wrong_order_is_explained(studio):
    assert "ascending" in Visitor(studio).text("/behaviors?order=up", status=400)


def test_no_status_is_blank_and_scans_are_not_added_to_reported_uses(cli, db):
    cli("ingest", game(), "--keep-names")
    cli("record", SAMPLES / "Visual.onnx", "--behavior", "Seer", "--keep-names")
    visitor = Visitor()
    for name in ("models", "behaviors"):
        rows = table(visitor, f"/{name}", name)[:2]
        shown = [(row["Status"], row["Reported uses"]) for row in rows]
        assert shown == [("reported", "1"), ("current", "0")]
    for address in ("/models", "/behaviors", "/search?q=seer"):
        assert all(f"<b>{status}</b>" in visitor.part(address) for status in STATUSES)
