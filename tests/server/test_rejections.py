"""What a collector keeps of where a bad event came from."""

from inference_events import Privacy
from inference_events.reports import problems
from tests.server.support import Server, event, lines
from tests.store.support import everything_in

KART = {"game": "Kart", "release": "1.4", "platform": "android"}
OF_KART = Privacy().hash("Kart"), "1.4", "android"


def bad(**fields):
    return event(file_sha256="no hash", **fields)


def test_each_value_is_kept_if_a_good_event_could_have_it(cli, db, sql):
    sent = [
        bad(**KART),
        bad(GameHash=OF_KART[0].upper(), Release=7),
        bad(game=["Kart"], release="x" * 201, platform="web"),
        bad(game_hash=OF_KART[0], hash_key_id="another", release="a\0"),
        '{"game": "Kart", "release": "\\ud800"}',
        '{"game": "Kart", broken',
    ]
    with Server() as server:
        assert server.post(lines(*sent)).counts == (0, 0, 6)
        first = event(**KART)
        assert server.post([first, first | {"behavior": "Other"}]).counts == (1, 0, 1)
    stated = "SELECT game_hash, release, platform FROM rejections"
    expected = [OF_KART, OF_KART, (OF_KART[0], "7", None), (None, None, "web")]
    expected += [(None, None, None)] * 3
    assert sorted(sql(stated), key=str) == sorted(expected, key=str)
    assert "Kart" not in everything_in(db)
    cli("export", "all.jsonl")
    cli("ingest", "all.jsonl", "--db", "copy.db")
    assert sorted(sql(stated, "--db", "copy.db"), key=str) == sorted(expected, key=str)


def test_no_filter_that_the_event_meets_hides_its_problem(db, report):
    with Server("--keep-names") as server:
        server.post([bad(**KART), bad(**KART), bad(game="Golf"), bad()])
    assert sorted(report("problems", "game_name release"), key=str) == [
        ("Golf", None),
        ("Kart", None),
        (None, None),
    ]
    for asked in ("--game Kart", "--release v1.4", "--platform android"):
        [(game, message)] = report("problems", "game_name message", *asked.split())
        assert (game, message[:27]) == ("Kart", "Collectors have rejected 2 ")
        assert report("rejections", "platform", *asked.split()) == [("android",)] * 2
    assert report("problems", "release", "--release", "v1.4") == [("1.4",)]


def test_made_up_games_share_a_problem(db, monkeypatch, report):
    monkeypatch.setattr(problems, "_GAMES_LISTED", 1)
    with Server("--keep-names") as server:
        server.post([bad(**KART), bad(**KART), *(bad(game=f"Junk{n}") for n in range(5))])
    counts = {game: text.split()[3] for game, text in report("problems", "game_name message")}
    assert counts == {"Kart": "2", None: "5"}
    assert report("problems", "game_name", "--game", "Junk3") == [("Junk3",)]


def test_events_past_the_quota_name_only_a_game_that_is_stored(db, sql):
    with Server(bytes_per_day=21_000) as server:
        assert server.post(event(**KART)).counts == (1, 0, 0)
        past = [event(**KART), event(**KART), event(game="Junk1"), event(game="Junk2")]
        assert server.post(past).counts == (0, 0, 4)
    found = sql("SELECT game_hash, release, platform FROM rejections")
    assert sorted(found, key=str) == [OF_KART, (None, None, None)]
