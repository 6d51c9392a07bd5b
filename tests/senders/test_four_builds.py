"""From four exported releases of one Godot game to the alert that names the three bad ones."""

import re
from pathlib import Path

import pytest

from tests.notify.receiver import Receiver
from tests.pages.support import Visitor
from tests.senders.players import godot, godot_export, model_file, queued
from tests.server.support import KEY

SOUND, BROKEN, SLOW, LOSING = "1.0", "1.1", "1.2", "1.3"
SESSIONS = {SOUND: 15, BROKEN: 4, SLOW: 4, LOSING: 15}
SETTINGS = """game = "Kärt"
[behaviors.Driver]
latency_budget_ms = 2.0
outcomes = { won = "higher" }
"""


def write_model(path, release):
    if release == BROKEN:
        path.write_text("version https://git-lfs.github.com/spec/v1", "utf-8")
    else:
        output = [-1.0 if release == LOSING else 1.0, 0.0]
        model_file(path, output=output, microseconds=5000 if release == SLOW else 0)


@pytest.fixture
def builds(tmp_path_factory):
    """They differ only in their version and their model's file."""
    folder = tmp_path_factory.mktemp("four_builds")
    godot(folder)
    project = folder / "project" / "project.godot"
    settings, made = project.read_text("utf-8"), {}
    for number, release in enumerate(SESSIONS):
        project.write_text(settings.replace('version="1.4"', f'version="{release}"'), "utf-8")
        write_model(project.with_name("driver.onnx"), release)
        made[release] = godot_export(folder, f"Kart{number}", "--fixed-fps", "60")
    return made


@pytest.mark.slow
def test_the_three_bad_builds_are_named_and_the_sound_one_is_not(builds, server, cli, monkeypatch):
    Path("inference-events.toml").write_text(SETTINGS, "utf-8")
    for release in (SOUND, SLOW, LOSING):
        write_model(Path(f"{release}.onnx"), release)
        cli("ingest", f"{release}.onnx")
    level = ["load_level", "res://rl/sync.gd", [["Driver", "res://driver.onnx"]] * 2]
    steps = ["start", server.url, KEY], level, ["look"], ["play_match", 10], ["flush", 60]
    for release, build in builds.items():
        for _ in range(SESSIONS[release]):
            build.play(*steps)
    assert queued() == []
    expected = {("model-failing", BROKEN), ("model-slow", SLOW), ("outcome-changed", LOSING)}

    problems = cli("report", "problems", "--format", "json").json
    assert {(row["code"], row["release"]) for row in problems} == expected

    with Receiver() as receiver:
        monkeypatch.setenv("INFERENCE_EVENTS_NOTIFY", receiver.url)
        cli("notify")
    [text] = receiver.texts
    assert set(re.findall(r"([\w-]+) \(Kärt, Driver.*?release (\d\.\d)", text)) == expected

    visitor = Visitor()
    assert "Kärt 1.3 Needs a look" in visitor.text("/?game=Kärt", "release1")
    assert "Kärt 1.1 Not all right" in visitor.text(f"/?game=Kärt&release={BROKEN}", "release1")

    health = cli("report", "health", "--by", "release", "--format", "json").json
    assert {row["release"]: (row["sessions"], row["failed_sessions"]) for row in health} == {
        release: (count, count if release == BROKEN else 0) for release, count in SESSIONS.items()
    }
