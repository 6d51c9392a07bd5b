"""Pull requests against a repository of real projects, which has old faults and no scripts."""

import shutil
from pathlib import Path

import pytest

from tests.conftest import skip_outside_ci
from tests.gate.changes import (
    BALL_MODEL,
    BREAKING,
    CAR,
    HARMLESS,
    IN_TRAINING,
    PUSH_BLOCK,
    STRIKER_MODEL,
    G,
    U,
    editing,
    stamp,
)
from tests.gate.support import QUIET, Gate, move, retrain
from tests.git import Repo


@pytest.fixture(scope="module")
def studio(corpus, tmp_path_factory):
    if not shutil.which("git"):
        skip_outside_ci("no git")
    repo = Repo.create(tmp_path_factory.mktemp("studio"))
    for name in ("unity-examples", "unity-volleyball", G):
        for source in filter(Path.is_file, (corpus / name).rglob("*")):
            (target := repo.path / source.relative_to(corpus)).parent.mkdir(0o777, True, True)
            shutil.copyfile(source, target)
    repo.commit()
    repo.git("switch", "--create", "change")
    return repo


@pytest.fixture
def propose(studio, cli, monkeypatch):
    monkeypatch.chdir(studio.path)

    def run(path, change):
        change()
        studio.commit()
        return Gate(cli, path)

    yield run
    studio.git("reset", "--hard", "main")
    studio.git("clean", "-dff")


@pytest.mark.parametrize("name", BREAKING)
def test_a_breaking_change_is_stopped(propose, name):
    path, change, code = BREAKING[name]
    gate = propose(path, change)
    assert gate.status == 1
    if code:
        assert code in gate.codes("error")
    else:
        assert gate.codes("warning") & {"model-unreadable", "file-unreadable"}


@pytest.mark.parametrize("name", IN_TRAINING)
def test_a_change_to_an_agent_that_only_trains_is_a_warning(propose, name):
    path, change, code = IN_TRAINING[name]
    assert propose(path, change).alarms == (0, set(), {code})


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes_without_even_a_warning(propose, name):
    assert propose(*HARMLESS[name]).alarms == QUIET


def test_a_plain_check_fails_for_a_fault_that_the_gate_keeps_apart(propose, cli):
    gate = propose(".", lambda: None)
    old = [item for result in gate.results for item in result["old_findings"]]
    assert [item["code"] for item in old if item["severity"] == "error"] == ["model-missing"]
    assert gate.changes == set()
    cli("check", ".", status=1)


def test_only_the_agent_that_broke_is_named_at_the_file_that_changed(propose):
    gate = propose(".", BREAKING["Godot: a ray more"][1])
    (finding,) = gate.findings
    assert Path(finding["file"]) == Path(CAR)
    assert (
        Path(CAR).read_text().splitlines()[finding["line"] - 1].startswith('[node name="RayCastS')
    )
    assert "n_rays_width of RayCastSensor3D went from 17 to 18" in finding["message"]


def test_each_behavior_whose_model_changed_is_listed(propose):
    def change():
        retrain(STRIKER_MODEL)
        shutil.rmtree(f"{U}/Pyramids")
        move(BALL_MODEL, f"{U}/Ball.onnx")
        stamp(f"{U}/Worm/TFModels/Worm.onnx")

    assert propose(".", change).changes == {("Striker", "retrained"), ("Pyramids", "removed")}


def test_a_longer_ray_is_only_a_warning(propose):
    gate = propose(U, editing(PUSH_BLOCK, "RayLength: 12", "RayLength: 20"))
    assert gate.alarms == (0, set(), {"observation-changed"})
    assert "RayLength of RayPerceptionSensor went from 12 to 20" in gate.message(
        "observation-changed"
    )
