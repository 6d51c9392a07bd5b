"""`inference-events.toml`, `init` and `trust`."""

import re
import socket
import tomllib
from pathlib import Path

import pytest

from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.conftest import ROOT, SAMPLES

FILE = "inference-events.toml"
MODEL = SAMPLES / "Hybrid.onnx"
NAMES = "select game_name, behavior_name from events"


def test_init_writes_a_file_that_holds_for_the_folders_below(cli, sql, monkeypatch):
    write("game/project.godot", '[application]\nconfig/name="Kart \\"2\\" é"\n')
    assert 'for the game Kart "2" é' in cli("init", "--keep-names").out
    assert "already there" in cli("init", status=1).err
    monkeypatch.chdir("game")
    cli("record", MODEL)
    assert sql(NAMES) == [('Kart "2" é', "Hybrid")]
    assert Path("../inference-events.db").is_file()


def test_init_writes_any_name_so_that_toml_reads_it_back(cli):
    name = 'a\\b "c" {d} \x7f 赤 🙂'
    cli("init", "--game", name)
    assert tomllib.loads(Path(FILE).read_text("utf-8"))["game"] == name


def test_init_names_no_game_where_there_are_several(cli):
    for name in "ab":
        write(f"{name}/project.godot", "")
    cli("init")
    assert not re.search("^game", Path(FILE).read_text("utf-8"), re.MULTILINE)


def test_flags_win_over_the_environment_and_that_over_the_file(cli, sql, monkeypatch):
    write(FILE, 'game = "Kart"\nstore = "file.db"\nkeep_names = true')
    cli("ingest", MODEL)
    monkeypatch.setenv("INFERENCE_EVENTS_DB", "variable.db")
    monkeypatch.setenv("INFERENCE_EVENTS_KEEP_NAMES", "0")
    cli("record", MODEL)
    cli("record", MODEL, "--db", "flag.db", "--game", "Golf", "--keep-names")
    monkeypatch.setenv("INFERENCE_EVENTS_KEEP_NAMES", "1")
    cli("record", MODEL, "--db", "without.db", "--no-keep-names")
    stored = [sql(NAMES, "--db", f"{name}.db") for name in ("file", "variable", "flag", "without")]
    assert stored == [[("Kart", "Hybrid")], [(None, None)], [("Golf", "Hybrid")], [(None, None)]]


def test_a_project_elsewhere_that_gets_the_files_game_is_pointed_out(cli, monkeypatch):
    write("own/" + FILE, 'game = "Kart"')
    unity_project(ml_agents_model(), root="other")
    monkeypatch.chdir("own")
    assert "give --game" in cli("ingest", "../other").err


def test_the_file_may_be_saved_as_windows_saves_it(cli):
    Path(FILE).write_bytes(
        "\ufeff\r\nGame = 'Kart'\r\nKeep-Names = true\r\nstore = '.\\a.db'\r\n".encode()
    )
    cli("record", MODEL)
    assert cli("query", NAMES, "--db", "a.db", "--format", "csv").out.endswith("Kart,Hybrid\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('stoer = "a.db"', "stoer: Extra inputs"),
        ('hash_key = "hunter2"', "INFERENCE_EVENTS_HASH_KEY"),
        ('store = "postgresql://ci:hunter2@db/events"', "must not hold a password"),
        ('store = "postgresql://db/events?password=hunter2"', "PGPASSWORD"),
        ('store = "host=db password = hunter2"', "must not hold a password"),
        ('store = "data\\new.db"', "single quotes"),
        ("\nstore = hunter2", "line 2"),
        ("keep_names = 7", "keep_names"),
        ('[[ignore]]\ncode = "run-nan"', "ignore.0.reason"),
        ('[[ignore]]\ncode = "run-nan"\nreason = " "', "ignore.0.reason"),
        ('[[ignore]]\nreason = "All."', "needs a code, a path or a fingerprint"),
        ('[[ignore]]\nfile = "a"\ncode = "b"\nreason = "c"', "ignore.0.file"),
        ("a = " + "[" * 5000, "nests too deeply"),
        ("game = 'é'".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_and_no_secret_is_printed(cli, content, cause):
    Path(FILE).write_bytes(content if isinstance(content, bytes) else content.encode())
    for command in (["record", MODEL], ["check", MODEL]):
        message = cli(*command, status=1).err
        assert FILE in message
        assert cause in message
        assert "hunter2" not in message


def test_init_refuses_a_password(cli):
    message = cli("init", "--db", "postgresql://ci:hunter2@db/events", status=1).err
    assert ("PGPASSWORD" in message, "hunter2" in message, Path(FILE).exists()) == (
        True,
        False,
        False,
    )


def test_a_cloned_file_cannot_reach_a_server(cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        write(FILE, f'store = "postgresql://127.0.0.1:{server.getsockname()[1]}/events"')
        for command in (["record", MODEL], ["ingest", MODEL], ["query", "select 1"], ["report"]):
            assert "inference-events trust" in cli(*command, status=1).err
        cli("check", MODEL)
        cli("record", MODEL, "--db", "own.db")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "store", ["host=db.invalid", r"\\db.invalid\a\b.db", "/a.db", "../a.db", "~/a.db", "link/a.db"]
)
def test_nor_any_place_outside_its_folder(cli, store, monkeypatch):
    write(f"clone/{FILE}", f"store = '{store}'")
    Path("clone/link").symlink_to("..")
    monkeypatch.chdir("clone")
    assert "not trusted" in cli("query", "select 1", status=1).err


def test_trust_holds_for_one_file_and_one_store(cli, sql, postgres_db, monkeypatch):
    url = re.sub(":[^:@/]*@", "@", postgres_db) if postgres_db.count(":") > 2 else postgres_db
    for folder in ("mine", "theirs"):
        write(f"{folder}/{FILE}", f"store = '{url}'")
    monkeypatch.chdir("mine")
    cli("record", MODEL, status=1)
    assert url in cli("trust").out
    cli("record", MODEL)
    assert sql("select count(*) from events", "--db", postgres_db) == [(1,)]
    write(FILE, "store = '../other.db'")
    cli("record", MODEL, status=1)
    monkeypatch.chdir("../theirs")
    cli("record", MODEL, status=1)


def test_init_trusts_what_was_typed(cli, tmp_path):
    assert "init" in cli("trust", status=1).err
    cli("init", "--db", tmp_path / "far.db")
    cli("record", MODEL)
    assert Path("far.db").is_file()


@pytest.fixture
def faults():
    """Two scenes with a fault each."""
    unity_project(ml_agents_model(continuous=2))
    unity_scene("game/Assets/Old Scenes/A.unity", size=9, behavior="Old")
    unity_scene("game/Assets/B.unity", size=7, behavior="New")


def failing(cli, *rules, folder="game"):
    write(FILE, "".join(f"[[ignore]]\n{rule}\nreason = 'Known.'\n" for rule in rules))
    outcome = cli("check", folder, "--format", "json", status=None)
    behaviors = {item["behavior"] for item in outcome.json if item["findings"]}
    assert outcome.status == bool(behaviors)
    return behaviors, outcome


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("code = 'observation-shape'", set()),
        ("code = 'Observation_Shape'", set()),
        ("path = 'game/Assets/Old Scenes'", {"New"}),
        (r"path = '.\game\assets\old scenes\'", {"New"}),
        ("path = '**/B.unity'", {"Old"}),
        ("path = '*.onnx'", set()),
        ("path = 'B.unity'\ncode = 'action-size'", {"Old", "New"}),
    ],
)
def test_an_ignore_matches_all_that_it_gives(cli, faults, rule, left):
    behaviors, outcome = failing(cli, rule)
    assert behaviors == left
    assert ("matches nothing" in outcome.err) == (len(left) == 2)


def test_an_ignored_finding_is_still_shown_with_its_reason(cli, faults):
    old = next(r for r in failing(cli)[1].json if r["behavior"] == "Old")["findings"][0]
    behaviors, outcome = failing(cli, f"fingerprint = '{old['fingerprint']}'")
    assert behaviors == {"New"}
    assert outcome.json[1]["verdict"] == "mismatch"
    assert outcome.json[1]["ignored_findings"] == [old | {"reason": "Known."}]
    assert "ignored   1 finding: Known." in cli("check", "game", status=1).out


def test_a_fault_that_another_scene_shares_is_not_hidden_by_a_path(cli, faults):
    unity_scene("game/Assets/B.unity", size=9, behavior="Old")
    assert failing(cli, "path = 'Old Scenes'")[0] == failing(cli, "path = 'B.unity'")[0] == {"Old"}


def test_a_fingerprint_lets_one_change_through_the_gate(cli, repo, monkeypatch):
    monkeypatch.chdir("repo")
    unity_project(ml_agents_model(continuous=2))
    unity_scene("game/Assets/A.unity")
    repo.commit()
    unity_scene("game/Assets/A.unity", size=4, stacks=2)
    mark = re.search(r"fingerprint (\w+)", cli("check", "--against", "main", status=1).out)[1]
    write(FILE, f"[[ignore]]\nfingerprint = '{mark}'\nreason = 'Trained so.'")
    assert "1 ignored" in cli("check", "--against", "main").out
    unity_scene("game/Assets/A.unity", size=2, stacks=4)
    assert "matches nothing" in cli("check", "--against", "main", status=1).err


@pytest.mark.parametrize("page", ["settings.md", "gate.md"])
def test_the_manuals_examples_are_valid(cli, page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    write(FILE, re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    assert "matches nothing" in cli("check", MODEL).err
