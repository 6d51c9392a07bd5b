"""Events without ids: each is stored once, or rejected until the user says what it is."""

import gzip
import json
import os
import random
import shutil
from pathlib import Path

import pytest

from inference_events.store.catalog import progress
from tests.ingest.support import append, line, lines, put, short

LAUNCH = lines(0, 1, 2)
BY_PATH, BY_CONTENT = ((".", "--log-identity", word) for word in ("path", "content"))
NOON = "2026-03-01T12:00:00Z"


def launch(second, text=LAUNCH, name="game.jsonl"):
    os.utime(put(name, text), (second, second))


def timed(count=1000, **fields):
    return [short(occurred_at=1772359200 + second, **fields) for second in range(count)]


def distinct(count=40):
    return [short(labels={"n": str(number)}) for number in range(count)]


@pytest.fixture
def problems(cli):
    def codes():
        rows = cli("report", "problems", "--format", "json").json
        return [row["code"] for row in rows if row["kind"] == "rejection"]

    return codes


EDITS = {
    "a line deleted": lambda old: old[:20] + old[21:],
    "the first line deleted": lambda old: old[1:],
    "the head trimmed": lambda old: old[10:],
    "the tail trimmed": lambda old: old[:-10],
    "merged behind another": lambda old: [short(b"other"), *old],
    "sorted": lambda old: sorted(old, reverse=True),
    "a part behind another": lambda old: [short(b"other"), *old[20:30]],
}


@pytest.mark.parametrize("name", ["a.jsonl", "b.jsonl"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_log_with_times_adds_nothing_in_silence(ingest, event_count, edit, name):
    ingest(put("a.jsonl", "".join(old := timed())))
    put(name, "".join(new := EDITS[edit](old)))
    assert (ingest().get("stored", 0), ingest.err) == (len(set(new) - set(old)), "")
    assert event_count() == len({*old, *new})


@pytest.mark.parametrize("name", ["a.jsonl", "b.jsonl", "a.jsonl.1"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_log_of_bare_lines_is_not_doubled(ingest, event_count, edit, name):
    ingest(put("a.jsonl", "".join(old := distinct())))
    os.remove("a.jsonl")
    put(name, "".join(new := EDITS[edit](old)))
    ingest()
    assert "rejected" not in ingest(*BY_CONTENT)
    assert event_count() == len({*old, *new})


def test_an_event_is_the_same_however_it_is_spelled_or_ingested(ingest, event_count):
    ingest(
        put("a.jsonl", "".join(timed(3, game="Kart", labels={"a": "1", "b": "2"}))), "--label=x=y"
    )
    events = [json.loads(text) for text in timed(3, Game="Kart", labels={"b": 2, "a": 1})]
    events[0]["occurred_at"] = "2026-03-01T11:00:00+01:00"
    put("b.json", json.dumps([dict(reversed(item.items())) for item in events], indent=1))
    assert ingest("b.json", "--release", "1.4") == {"duplicate": 3}


def test_an_ignored_key_still_tells_events_apart(ingest):
    for player in "ab":
        put(f"{player}.jsonl", "".join(timed(2, player=player)))
    assert ingest()["stored"] == 4


@pytest.mark.parametrize(
    "old", [timed(), timed(session_id="s"), [short(session_id=n) for n in "abc"]]
)
@pytest.mark.parametrize("key", ["", "secret"])
def test_a_log_adds_nothing_to_a_store_that_was_moved(cli, ingest, monkeypatch, old, key):
    cli("ingest", put("a.jsonl", "".join(old)), "--db", "old.db")
    cli("export", "all.jsonl", "--db", "old.db")
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", key)
    assert ingest("all.jsonl") == {"stored": len(old)}
    assert ingest(put("a.jsonl", "".join(old[1:]))) == {"duplicate": len(old) - 1}


def test_bare_lines_that_a_moved_store_may_have_are_rejected(cli, ingest):
    cli("ingest", put("a.jsonl", LAUNCH), "--db", "old.db")
    cli("export", "all.jsonl", "--db", "old.db")
    ingest("all.jsonl")
    assert ingest(put("a.jsonl", lines(1, 2, 9))) == {"stored": 1, "rejected": 2}
    assert ingest("a.jsonl", *BY_CONTENT[1:]) == {"unchanged": 1}


def test_equal_lines_that_a_game_wrote_are_all_events(ingest, event_count):
    one, other = short(occurred_at=NOON), short(b"other", occurred_at=NOON)
    assert ingest(put("a.jsonl", (one + other) * 2)) == {"stored": 4}
    append("a.jsonl", one + "".join(timed(2)))
    assert (ingest(), ingest.err) == ({"stored": 3}, "")


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_merge_that_overlaps_doubles_nothing(ingest, event_count, is_sorted):
    old = timed(30)
    merged = old[:20] + old[10:]
    if is_sorted:
        ingest(put("a.jsonl", "".join(old[:20])))
    put("all.jsonl", "".join(sorted(merged) if is_sorted else merged))
    assert ingest()["rejected"] == 10
    assert "rejected" not in ingest(*BY_CONTENT)
    assert event_count() == 30


@pytest.mark.parametrize("text", [line(), short(occurred_at=NOON)], ids=["bare", "one second"])
@pytest.mark.parametrize(("answer", "total"), [(BY_PATH, 50), (BY_CONTENT, 1)])
def test_look_alikes_are_rejected_until_the_user_answers(
    ingest, event_count, problems, text, answer, total
):
    for number in range(50):
        put(f"player{number:02}/events.jsonl", text)
    assert ingest() == {"stored": 1, "rejected": 49}
    message = ingest.err.splitlines()[0]
    assert all(word in message for word in ("player01", "player00", "--log-identity path"))
    assert (ingest(), problems()) == ({"rejected": 49, "unchanged": 1}, ["ambiguous"] * 49)
    assert "rejected" not in ingest(*answer)
    assert (ingest(), problems(), event_count()) == ({"unchanged": 50}, [], total)


def test_lines_that_were_taken_for_copies_can_still_be_stored(ingest):
    shutil.copy(put("a.jsonl", LAUNCH), "b.jsonl")
    assert ingest(*BY_CONTENT) == {"stored": 3, "duplicate": 3}
    assert ingest(*BY_PATH) == {"stored": 3, "unchanged": 1}
    for name in ("a.jsonl", "b.jsonl"):
        append(name, line(5))
    assert ingest(*BY_PATH) == {"stored": 2}


def test_a_look_alike_of_a_log_that_is_gone_is_no_rotation(ingest):
    launch(1, name="inbox/player-1.jsonl")
    ingest()
    os.remove("inbox/player-1.jsonl")
    launch(2, name="inbox/player-2.jsonl")
    assert ingest() == {"rejected": 3}


def test_logs_that_share_a_first_line_are_each_loaded_a_few_times(ingest, monkeypatch):
    for number in range(150):
        put(f"{number}/events.jsonl", lines(0, number + 1))
    load, loaded = progress.load_logs, []

    def counting(tx, log_ids):
        loaded.extend(log_ids)
        return load(tx, log_ids)

    monkeypatch.setattr(progress, "load_logs", counting)
    assert ingest() == {"stored": 300}
    assert len(loaded) < 3 * 150
    shutil.copy("77/events.jsonl", "copy.jsonl")
    assert ingest() == {"rejected": 2, "unchanged": 150}


def test_a_log_that_is_rewritten_with_the_same_lines_is_rejected(ingest):
    launch(1)
    ingest()
    launch(2)
    assert ingest() == {"rejected": 3}
    assert "its own earlier lines" in ingest.err
    assert ingest(*BY_PATH) == {"stored": 3}


def test_an_engines_other_text_shows_another_launch(ingest):
    for second in range(3):
        launch(second, f"Unity 6\nLoaded in {second} ms\n{LAUNCH}", "Player.log")
        assert ingest() == {"stored": 3, "text_lines": 2}


def rename(old, new):
    Path(old).replace(new)


def pack(old, new):
    put(f"{new}.gz", gzip.compress(Path(old).read_bytes()))
    os.remove(old)


def copy_and_truncate(old, new):
    shutil.copy(old, new)
    put(old, "")


@pytest.mark.parametrize("rotate", [rename, pack, copy_and_truncate])
@pytest.mark.parametrize("name", ["game.log.{}", "game.log-2026010{}", "game-2026-01-0{}.log"])
@pytest.mark.parametrize("looks_between", [False, True])
def test_rotation_is_silent_even_if_each_launch_is_alike(
    ingest, event_count, rotate, name, looks_between
):
    for day in range(1, 4):
        launch(day, name="game.log")
        assert (ingest()["stored"], ingest.err) == (3, "")
        rotate("game.log", name.format(day))
        if looks_between:
            assert ("stored" in ingest(), ingest.err) == (False, "")
    assert event_count() == 9


def test_numbered_logs_can_all_move_up(ingest, event_count):
    for day in range(1, 5):
        for number in range(day - 1, 0, -1):
            rename(f"game.log.{number - 1}".removesuffix(".0"), f"game.log.{number}")
        launch(day, LAUNCH * day, "game.log")
        assert (ingest()["stored"], ingest.err) == (3 * day, "")
    assert event_count() == 30


def test_a_log_that_is_moved_keeps_its_time_and_is_known(ingest):
    ingest(put("in/a.jsonl", LAUNCH).parent.parent)
    rename("in/a.jsonl", "done.jsonl")
    assert ingest() == {"unchanged": 1}


def test_by_path_each_launch_is_stored_once(ingest):
    for second, text in enumerate([LAUNCH, LAUNCH, "\0" * 99 + LAUNCH, lines(0, 1), LAUNCH[:-9]]):
        launch(second, text)
        assert ingest(*BY_PATH).get("stored") == [3, 3, 3, 2, None][second]
        assert "stored" not in ingest(*BY_PATH)


@pytest.mark.parametrize("options", [(), BY_PATH])
def test_machines_that_share_a_folder_store_a_launch_once(ingest, monkeypatch, options):
    launch(1)
    for machine, counts in (("one", {"stored": 3}), ("another", {"unchanged": 1})):
        monkeypatch.setattr("platform.node", lambda name=machine: name)
        assert ingest(*options) == counts


@pytest.mark.parametrize("options", [(), BY_PATH])
@pytest.mark.parametrize(
    "proof",
    [
        "".join(timed(2)),
        short(session_id="s"),
        short(event_id=1),
        short(occurred_at="2026-03-01T12:00:00.123Z"),
    ],
)
def test_a_log_whose_events_prove_it_a_copy_is_passed_over(ingest, event_count, options, proof):
    shutil.copy(put("a.jsonl", proof + line()), "b.jsonl")
    assert (ingest(*options)["unchanged"], ingest.err) == (1, "")
    assert event_count() == proof.count("\n") + 1


def test_a_log_that_only_grows_or_is_repaired_is_no_look_alike(ingest):
    for text in (lines(0, "{bad}\n"), lines(0, "{bad}\n", 1), lines(0, 2, 1)):
        put("a.jsonl", text)
        assert ingest()["stored"] == 1
        assert "--log-identity" not in ingest.err


def test_players_who_meet_in_a_few_seconds_by_chance_are_not_taken_for_copies(ingest, event_count):
    chance = random.Random(0)
    for player in "abcdefghijkl":
        seconds = sorted(chance.sample(range(600), 60))
        put(f"{player}.jsonl", "".join(short(occurred_at=1772359200 + n) for n in seconds))
    counts = ingest()
    assert (counts["stored"] + counts["rejected"], "duplicate" in counts) == (720, False)
    ingest(*BY_PATH)
    assert event_count() == 720


def test_two_seconds_that_logs_share_prove_no_copy(ingest):
    for player, own in zip("abc", timed(5)[2:], strict=True):
        put(f"{player}.jsonl", "".join([*timed(2), own]))
    assert ingest() == {"stored": 5, "rejected": 4}


def test_a_log_that_is_sorted_in_among_new_lines_is_a_copy(ingest):
    ingest(put("a.jsonl", "".join(timed(40)[::2])))
    assert ingest(put("all.jsonl", "".join(timed(40)))) == {"stored": 20, "duplicate": 20}


@pytest.mark.parametrize("text", [short(session_id="s"), short(occurred_at=NOON)])
@pytest.mark.parametrize("count", [3, 5])
def test_a_session_or_a_second_may_say_the_same_again_after_a_rotation(
    ingest, event_count, text, count
):
    launch(1, text * 5, "game.log")
    ingest()
    rename("game.log", "game.log.1")
    launch(2, text * count, "game.log")
    assert (ingest()["stored"], ingest.err) == (count, "")
    append("game.log", text * 4)
    assert (ingest()["stored"], ingest.err) == (4, "")
    assert event_count() == 9 + count


def test_a_session_that_repeats_itself_proves_no_copy(ingest):
    ingest(put("ten.jsonl", short(session_id="s") * 5))
    assert ingest(put("eleven.jsonl", short(session_id="s") * 3)) == {"rejected": 3}
    assert ingest("eleven.jsonl", *BY_PATH[1:]) == {"stored": 3}
