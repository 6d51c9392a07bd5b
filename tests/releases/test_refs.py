"""`ingest --ref`."""

import shutil
from collections import Counter
from hashlib import sha256
from pathlib import Path

import pytest

from inference_events import EventStore, InputError
from inference_events import ingest as ingest_from_python
from inference_events.files.objects import Objects
from tests.conftest import SAMPLES, skip_outside_ci
from tests.ingest.support import model_bytes, put, short
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.releases.support import HELD, hash_of, write_game
from tests.store.support import everything_in

ALL = [(f"v{n}", "Runner", hash_of(seed)) for n, seed in enumerate((1, 1, 2), 1)]
NAMES = "--keep-names"


def test_each_tag_is_a_whole_release_dated_by_its_commit(ingest, sql, tagged):
    put(tagged.path / "game/Assets/A.onnx", b"uncommitted")
    before = tagged.snapshot()
    assert ingest("repo", "--ref", "v*", NAMES) == {"stored": 3}
    assert sql(HELD) == ALL
    columns = "game_name, commit_id, released_at, agent_count, verdict"
    assert sql(f"SELECT {columns} FROM release_agents WHERE release = 'v2'") == [
        ("Kart", tagged.git("rev-parse", "v2"), "2026-02-01T12:00:00.000000Z", 2, "fits")
    ]
    assert tagged.snapshot() == before
    assert ingest("repo", "--ref", "v*", NAMES) == {"unchanged": 3}


def test_old_releases_leave_the_current_state_alone_in_any_order(ingest, report, sql, tagged):
    def current():
        rows = [*report("unused"), *report("problems"), *report("duplicates")]
        (runner,) = report("behaviors", "--behavior", "Runner")
        placed = [row["model_hash"] for row in report("history") if row["in_place"]]
        return rows, runner["model_hash"], placed, sql("SELECT * FROM locations ORDER BY 1, 2")

    put(tagged.path / "game/Assets/Main.unity", "<<<<<<< broken")
    tagged.commit("v0", "2025-12-01")
    tagged.git("reset", "--hard", "HEAD~")
    ingest("repo", "--ref", "v2", NAMES)
    ingest("repo", NAMES)
    before = current()
    assert ingest("repo", "--ref", "v3", "--ref", "v1", "--ref", "v0", NAMES)["rejected"] == 1
    assert current() == before
    assert before[1:3] == (hash_of(3), [hash_of(3)])
    assert sql(HELD)[1:] == ALL
    assert [row["code"] for row in report("problems", "--release", "v0")] == ["unsupported-format"]
    assert [row["release"] for row in report("releases")] == ["v0", "v1", "v2", "v3"]


def test_the_release_filter_of_every_report_sees_the_whole_release(ingest, report, tagged):
    ingest("repo", "--ref", "v*")
    assert [row["model_hash"] for row in report("behaviors", "--release", "v2")] == [hash_of(1)]
    assert [row["change"] for row in report("history")] == ["first", "new weights"]


@pytest.mark.parametrize("kind", ["subfolder", "gone", "bare", "bare-subfolder", "worktree"])
def test_every_kind_of_repository_is_read(ingest, sql, tagged, kind):
    path = "repo/game"
    if kind == "gone":
        shutil.rmtree(path)
    elif kind.startswith("bare"):
        path = tagged.clone("kart.git", "--bare").path / ("game" if "sub" in kind else "")
    elif kind == "worktree":
        tagged.git("worktree", "add", "--detach", path := Path("other").resolve(), "v1")
    ingest(path, "--ref", "v*", NAMES)
    assert sql(HELD) == ALL


def test_an_annotated_tag_is_dated_by_its_commit_and_any_revision_can_be_named(ingest, sql, tagged):
    tagged.git("tag", "-a", "rel/1.0", "-m", "Shipped", "v1")
    tagged.git("tag", "rel/key", tagged.git("rev-parse", "v1:game"))
    ingest("repo", "--ref", "rel/*", "--ref", "refs/tags/v2")
    ingest("repo", "--ref", "main~1", "--release", "build 7")
    assert sql(
        "SELECT release, substr(CAST(released_at AS text), 1, 7) FROM releases ORDER BY 2"
    ) == [
        ("rel/1.0", "2026-01"),
        ("v2", "2026-02"),
        ("build 7", "2026-03"),
    ]


def test_a_project_without_a_name_has_the_same_game_as_its_checkout(ingest, sql, repo):
    scene = godot.scene(
        godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'), godot.controller()
    )
    model = (SAMPLES / "Godot.onnx").read_bytes()
    godot.write({"main.tscn": scene, "onnx/a.onnx": model, "onnx/b.onnx": None}, repo.path)
    repo.commit("v1")
    ingest(repo.clone("elsewhere/repo.git", "--bare").path, "--ref", "v1", NAMES)
    ingest("repo", NAMES)
    assert sql("SELECT game_name, behavior_name FROM release_agents") == [("repo", "shared_policy")]
    assert sql("SELECT DISTINCT game_name FROM events") == [("repo",)]


@pytest.mark.parametrize(
    ("path", "ref", "message"),
    [
        ("shallow", "v1", "is a shallow clone, and has no commit by that ref: v1. Run `git fetch"),
        ("shallow", "v*", "git fetch --unshallow --tags"),
        ("repo", "v9", "has no commit by that ref: v9"),
        ("repo", "a b^{", "has no commit by that ref"),
        ("repo", "x*", "has no tag that matches: x*"),
        ("repo/typo", "v1", "v1:typo: holds no Unity or Godot project"),
        ("repo/typo", "v*", "holds no Unity or Godot project"),
        ("plain", "v1", "is not in a git repository"),
    ],
)
def test_what_cannot_be_found_fails_every_run(ingest, tagged, path, ref, message):
    tagged.clone("shallow", "--depth", "1")
    write_game("plain", 1)
    for _ in range(2):
        assert ingest(path, "--ref", ref) == {"rejected": 1}
        assert message in ingest.err


def test_tags_from_before_the_project_are_named_and_fail_nothing(ingest, sql, repo):
    repo.commit("v0", "2025-01-01")
    write_game(repo.path, 1)
    repo.commit("v1")
    assert ingest("repo", "--ref", "v*") == {"stored": 1}
    assert "holds no project at v0" in ingest.err


def test_a_moved_tag_is_refused_until_it_is_replaced(ingest, sql, tagged):
    ingest("repo", "--ref", "v*", NAMES)
    tagged.git("tag", "--force", "v3", "main")
    for _ in range(2):
        assert ingest("repo", "--ref", "v*", NAMES) == {"rejected": 1, "unchanged": 2}
        assert "--replace" in ingest.err
    assert sql(HELD) == ALL
    assert ingest("repo", "--ref", "v*", "--replace", NAMES) == {"stored": 1, "unchanged": 2}
    assert sql(HELD)[2] == ("v3", "Runner", hash_of(3))
    assert sql("SELECT model_hash FROM events WHERE release = 'v3'") == [(hash_of(3),)]
    assert sql("SELECT sum(events) FROM daily_usage") == [(3,)]
    assert sql("SELECT count(*) FROM rejections WHERE resolved_at IS NULL") == [(0,)]


def test_names_are_kept_only_when_asked_for_and_can_be_added_later(ingest, sql, db, tagged):
    ingest("repo", "--ref", "v*")
    assert not any(name in everything_in(db) for name in ("Runner", "Kart", "Assets"))
    assert ingest("repo", "--ref", "v*", NAMES) == {"unchanged": 3}
    assert sql(HELD) == ALL


def test_an_absent_lfs_object_is_named_and_a_later_run_completes_the_release(ingest, sql, repo):
    write_game(repo.path, 1, **{"A.onnx": repo.pointer(model_bytes(1), is_fetched=False)})
    repo.commit("v1")
    repo.commit("v$(x)", "2026-02-01")
    assert ingest("repo", "--ref", "v*", NAMES) == {"rejected": 2}
    assert "v1:Assets/A.onnx: is in Git LFS" in ingest.err
    assert "`git lfs fetch origin v1`" in ingest.err
    assert f"`git lfs fetch origin {repo.git('rev-parse', 'HEAD')}`" in ingest.err
    state = "SELECT DISTINCT model_hash, verdict FROM release_agents"
    assert sql(state) == [(f"sha256:{sha256(model_bytes(1)).hexdigest()}", "unknown")]
    ingest(put("copy.onnx", model_bytes(1)))
    assert sql(state) == [(hash_of(1), "unknown")]

    repo.pointer(model_bytes(1), is_fetched=True)
    repo.git("worktree", "add", "--detach", Path("other").resolve())
    assert ingest("other", "--ref", "v*", NAMES) == {"stored": 2}
    assert sql(state) == [(hash_of(1), "fits")]
    assert sql("SELECT count(*) FROM rejections WHERE resolved_at IS NULL") == [(0,)]
    shutil.rmtree(repo.path / ".git/lfs")
    assert ingest("repo", "--ref", "v*", NAMES) == {"unchanged": 2}


@pytest.mark.slow
def test_the_advice_works_with_git_lfs_itself(ingest, sql, repo):
    if not shutil.which("git-lfs"):
        skip_outside_ci("no git-lfs")
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.onnx", "*.unity")
    for seed in (1, 2):
        write_game(repo.path, seed)
        repo.commit(f"v{seed}")
    clone = repo.clone("clone", "--no-checkout")
    assert ingest("clone", "--ref", "v1", NAMES)["rejected"] == 2
    clone.git(*ingest.err.split("`")[1].split()[1:])
    assert ingest("clone", "--ref", "v1", NAMES) == {"stored": 1}
    assert sql(HELD) == ALL[:1]


def test_an_unchanged_file_is_read_once_and_a_changed_one_is_seen(ingest, sql, repo, monkeypatch):
    changes = [
        {},
        {"A.onnx": model_bytes(2)},
        {"Other.unity": unity.instance(1, "Runner.prefab")},
        {"Runner.prefab": unity.agent(name="Racer")},
    ]
    assets = {}
    for number, change in enumerate(changes):
        assets |= change
        write_game(repo.path, 1, **assets)
        repo.commit(f"v{number}", f"2026-01-0{number + 1}")
    opened, real_open = Counter(), Objects.open
    monkeypatch.setattr(Objects, "open", lambda s, n: opened.update([str(n)]) or real_open(s, n))
    ingest("repo", "--ref", "v*", "--game", "Kart", NAMES)
    assert sql(
        "SELECT behavior_name, model_hash, agent_count FROM release_agents ORDER BY release"
    ) == [
        ("Runner", hash_of(1), 2),
        ("Runner", hash_of(2), 2),
        ("Runner", hash_of(2), 3),
        ("Racer", hash_of(2), 3),
    ]
    names = "v0:Assets/Runner.prefab", "v0:Assets/A.onnx.meta", "v1:Assets/A.onnx"
    assert [opened[repo.git("rev-parse", name)] for name in names] == [1, 1, 1]


def test_a_short_event_joins_the_model_of_an_old_release(ingest, sql, tagged):
    ingest("repo", "--ref", "v1")
    ingest(put("field.jsonl", short(model_bytes(1))))
    assert sql("SELECT DISTINCT model_hash FROM events") == [(hash_of(1),)]


def test_pruning_keeps_releases_whole(cli, ingest, report, sql, tagged):
    ingest("repo", "--ref", "v*", NAMES)
    cli("db", "prune", "--yes", "--before", "2099-01-01")
    assert sql(HELD) == ALL
    assert len(report("models", "--release", "v3")) == 1


def test_one_release_cannot_name_several_refs(cli, db, tagged):
    cli("ingest", "repo", "--ref", "v*", "--release", "1.0", status=2)
    cli("ingest", "repo", "--replace", status=2)
    with EventStore() as store:
        assert ingest_from_python(store, "repo", refs="v1").stored == 1
        with pytest.raises(InputError, match="several refs"):
            ingest_from_python(store, "repo", refs=["v1", "v2"], release="1.0")


def test_diff_reads_a_model_from_git(cli, tagged, monkeypatch):
    monkeypatch.chdir(tagged.path / "game")
    result = cli("diff", "v1:game/Assets/A.onnx", "Assets/A.onnx", "--format", "json").json
    assert (result["verdict"], result["a"]["path"]) == ("retrained", "v1:game/Assets/A.onnx")
    assert "Same model" in cli("diff", "v1:./Assets/A.onnx", r"v2:game\Assets\A.onnx").out
    failed = cli("diff", "v1:Assets/A.onnx", "Assets/A.onnx", status=1)
    assert "v1:Assets/A.onnx: is not in that commit" in failed.err
    assert "no commit by that ref" in cli("diff", "v9:a.onnx", "Assets/A.onnx", status=1).err


def test_a_game_whose_name_has_not_been_fetched_is_not_given_another(ingest, sql, repo):
    settings = write_game(repo.path, 1) / "ProjectSettings/ProjectSettings.asset"
    put(settings, repo.pointer(settings.read_bytes(), is_fetched=False))
    repo.commit("v1")
    repo.git("remote", "add", "secret", "elsewhere")
    assert ingest("repo", "--ref", "v1") == {"rejected": 1}
    assert "v1:ProjectSettings/ProjectSettings.asset: is in Git LFS" in ingest.err
    assert "`git lfs fetch --all`" in ingest.err
    assert sql("SELECT * FROM releases") == []
