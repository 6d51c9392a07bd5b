import pytest

from sample_models.generate import ml_agents_model
from tests.ingest.support import model_bytes
from tests.projects import unity_project as unity
from tests.releases.support import hash_of, write_game

CHANGES = ("changes", "--from", "1.9", "--to", "1.10")
WIDER = ml_agents_model(branches=(3, 3)).SerializeToString()
SECOND = unity.instance(1, "Runner.prefab", (unity.BEHAVIOR, "m_Model", "B.onnx"))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {}, []),
        ({}, {"A.onnx": model_bytes(2)}, [("Runner", "new weights")]),
        ({}, {"A.onnx": WIDER}, [("Runner", "new network")]),
        ({}, {"Main.unity": unity.instance(1, "Runner.prefab")}, [("Runner", "new count")]),
        ({}, {"Runner.prefab": unity.agent(model="Gone.onnx")}, [("Runner", "model lost")]),
        (
            {},
            {"Runner.prefab": unity.agent("m_BrainParameters:", "  VectorObservationSize: 9")},
            [("Runner", "new specs")],
        ),
        (
            {},
            {"Runner.prefab": unity.agent(name="Racer")},
            [("Racer", "added"), ("Runner", "removed")],
        ),
        ({}, {"Second.unity": SECOND}, [("Runner", "added")]),
        (
            {"Second.unity": SECOND},
            {"Second.unity": SECOND, "B.onnx": model_bytes(7)},
            [("Runner", "new weights")],
        ),
    ],
)
def test_changes_lists_what_differs_and_nothing_else(cli, ingest, report, before, after, expected):
    ingest(write_game("old", 1, **before), "--release", "1.9", "--keep-names")
    ingest(write_game("new", 1, **after), "--release", "1.10", "--keep-names")
    ingest(write_game("third", 5), "--release", "1.10", "--game", "Another")
    assert [(row["behavior_name"], row["change"]) for row in report(*CHANGES)] == expected
    table = cli("report", *CHANGES)
    assert all(change in table.out for _, change in expected)
    assert ("No differences" in table.err) == (not expected)


def test_changes_gives_both_models_and_its_sql_runs_as_it_is(cli, ingest, report, sql, tagged):
    ingest("repo", "--ref", "v*")
    asked = "changes", "--from", "v1", "--to", "v3"
    (row,) = report(*asked)
    assert (row["from_model_hash"], row["to_model_hash"]) == (hash_of(1), hash_of(2))
    assert sql(cli("report", *asked, "--show-sql").out) == [tuple(row.values())]
    assert report("changes", "--from", "v1", "--to", "v1") == []
    assert report("changes", "--from", "v1") == [row]
    assert report("changes") == [row | {"from_release": "v2"}]
    assert "Comparing v1 with v2" in cli("report", "changes", "--to", "v2").err


def test_a_release_that_is_not_stored_is_never_said_to_be_unchanged(cli, ingest, tagged):
    ingest("repo", "--ref", "v[12]")
    ingest("repo", "--ref", "v3", "--game", "Renamed")
    failed = cli("report", "changes", "--from", "v1", "--to", "v7", status=1)
    assert "has no release v7. Its latest are v1, v2, v3." in failed.err
    assert "was renamed" in cli("report", "changes", "--from", "v1", "--to", "v3", status=1).err
    cli("report", "models", "--to", "v1", status=2)


def test_releases_are_in_order_and_take_the_filters(cli, ingest, report, repo):
    write_game(repo.path, 1)
    for tag in ("1.10", "1.9"):
        repo.commit(tag)
    repo.git("rm", "Assets/Runner.prefab")
    repo.commit("2.0", "2026-06-01")
    ingest("repo", "--ref", "*")
    rows = report("releases")
    assert [(row["release"], row["agent_count"]) for row in rows] == [
        ("1.9", 2),
        ("1.10", 2),
        ("2.0", None),
    ]
    assert report("releases", "--behavior", "Runner", "--release", "1.10") == rows[1:2]
    assert report("releases", "--since", "2026-03-01", "--game", "Kart") == rows[2:]
    assert hash_of(1)[:12] in cli("report", "releases").out


def test_a_table_says_fits_only_of_what_was_compared(cli, ingest):
    script = "class Nose : SensorComponent { }"
    agent = unity.agent() + unity.component(200, unity.ROOT, unity.guid("Nose.cs"))
    ingest(write_game("Game", 1, **{"Runner.prefab": agent, "Nose.cs": script}), "--release", "1")
    assert " fits" not in cli("report", "releases").out
