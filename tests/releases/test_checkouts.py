"""`ingest --release`, on a folder."""

import shutil
from pathlib import Path

from tests.ingest.support import model_bytes, put
from tests.projects import unity_project as unity
from tests.releases.support import HELD, hash_of, write_game

NAMES = "--keep-names"
OTHER = {"Other.unity": unity.agent(name="Goalie", model="B.onnx")}


def test_each_release_is_whole_although_only_one_agent_changed(ingest, report, sql):
    for release, seed in {"1.0": 1, "1.1": 2, "1.2": 2}.items():
        ingest(write_game("Game", seed, **OTHER), "--release", release, NAMES)
    assert sql(HELD) == [
        (release, behavior, hash_of(seed))
        for release, runner in {"1.0": 1, "1.1": 2, "1.2": 2}.items()
        for behavior, seed in {"Goalie": 99, "Runner": runner}.items()
    ]
    uses = report("usage", "--by", "release", "--per", "total")
    assert [(row["release"], row["uses"]) for row in uses] == [("1.0", 2), ("1.1", 2), ("1.2", 2)]
    assert "stored" not in ingest("Game", "--release", "1.2", NAMES)
    assert sql("SELECT DISTINCT commit_id FROM releases") == [(None,)]


def test_other_content_under_one_name_stores_nothing_unless_it_replaces(ingest, sql):
    ingest(write_game("Game", 1), "--release", "1.0", NAMES)
    events = sql("SELECT * FROM events ORDER BY event_id")
    for changed in (lambda: write_game("Game", 1, agents=3), lambda: write_game("Game", 2)):
        assert ingest(changed(), "--release", "1.0", NAMES) == {"rejected": 1}
        assert "differs in 1 of its behaviors from the release 1.0" in ingest.err
    assert sql("SELECT * FROM events ORDER BY event_id") == events
    assert "rejected" not in ingest("Game", "--release", "1.0", "--replace", NAMES)
    assert sql(HELD) == [("1.0", "Runner", hash_of(2))]
    uses = "SELECT model_hash, release FROM events WHERE is_use = 1 ORDER BY occurred_at"
    assert sql(uses) == [(hash_of(1), None), (hash_of(2), "1.0")]


def test_a_checkout_is_dated_by_its_commit_and_agrees_with_its_ref(ingest, sql, tagged):
    tagged.git("checkout", "v2")
    ingest("repo/game", "--release", "v2")
    assert sql("SELECT commit_id, released_at FROM releases") == [
        (tagged.git("rev-parse", "v2"), "2026-02-01T12:00:00.000000Z")
    ]
    assert ingest("repo", "--ref", "v2") == {"unchanged": 1}


def test_a_folder_that_git_does_not_track_has_no_commit(ingest, sql, tagged):
    ingest(write_game("repo/build", 1), "--release", "1.0")
    assert sql("SELECT commit_id FROM releases") == [(None,)]


def test_a_repository_that_cannot_be_opened_is_named(ingest, repo):
    repo.git("config", "core.repositoryformatversion", "9")
    ingest(write_game("repo", 1), "--release", "1.0")
    assert "so its commit is not known" in ingest.err
    assert ingest("repo", "--ref", "HEAD") == {"rejected": 1}


def test_the_projects_of_one_game_are_one_release(ingest, sql):
    write_game("all/client", 1)
    write_game("all/server", 1, agents=5)
    ingest("all", "--release", "1.0")
    assert sql("SELECT agent_count FROM release_agents") == [(7,)]


def test_an_agent_that_does_not_fit_or_lacks_its_model_is_held_as_that(ingest, sql):
    wide = unity.agent("m_BrainParameters:", "  VectorObservationSize: 9", name="Wide")
    lost = unity.agent("m_BehaviorType: 2", name="Lost", model="Gone.onnx")
    manual = unity.agent("m_BehaviorType: 1", name="Manual")
    scenes = {"Wide.unity": wide, "Lost.unity": lost, "Manual.unity": manual}
    ingest(write_game("Game", 1, agents=0, **scenes), "--release", "1.0", NAMES)
    assert sql(
        "SELECT behavior_name, model_hash, agent_count, verdict FROM release_agents ORDER BY 1"
    ) == [
        ("Lost", None, 1, "mismatch"),
        ("Runner", hash_of(1), 1, "fits"),
        ("Wide", hash_of(1), 1, "mismatch"),
    ]


def test_a_real_release_agrees_with_check_and_holds_swapped_in_models(cli, ingest, sql, corpus):
    project = shutil.copytree(corpus / "unity-examples", "Game")
    ingest(project, "--release", "1.0", NAMES)
    results = cli("check", project, "--format", "json", status=None).json
    rows = sql("SELECT behavior_name, agent_count, is_swapped_in FROM release_agents")
    assert {name for name, *_ in rows} == {result["behavior"] for result in results}
    assert ("3DBall", 12, 0) in rows
    assert ("SmallWallJump", None, 1) in rows


def test_a_release_without_a_project_is_not_passed_over_in_silence(ingest):
    ingest(put(Path("models/A.onnx"), model_bytes()).parent, "--release", "1.0")
    assert "no release was stored" in ingest.err


def test_a_changed_checkout_does_not_pass_for_the_rest_of_an_incomplete_release(ingest, sql, repo):
    write_game(repo.path, 1, **{"Bad.unity": b"binary"})
    repo.commit("v1")
    ingest("repo", "--ref", "v1", NAMES)
    (write_game(repo.path, 2) / "Assets/Bad.unity").unlink()
    assert ingest("repo", "--release", "v1", NAMES) == {"rejected": 1}
    write_game(repo.path, 1)
    assert "rejected" not in ingest("repo", "--release", "v1", NAMES)
    assert sql("SELECT unread_files FROM releases") == [(0,)]


def test_checkouts_in_any_order_are_dated_as_their_commits(ingest, sql, tagged):
    for tag in ("v3", "v1"):
        tagged.git("checkout", tag)
        ingest("repo", "--release", tag)
    ingest("repo", "--ref", "v2")
    uses = "SELECT release FROM events WHERE is_use = 1 ORDER BY occurred_at"
    assert sql(uses) == [("v1",), ("v2",), ("v3",)]
