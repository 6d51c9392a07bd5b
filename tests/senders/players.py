"""A game in each engine that does a list of steps, so that one set of tests serves every sender.

Each is the game Kärt, release 1.4. The steps are `start URL KEY`, `stop`, `report BEHAVIOR FILE
DEVICE AGENTS`, `label KEY VALUE` and `load_level SYNC AGENTS`. Three let frames pass: `delivered`
until the queue is empty, `look` until the sender has looked once, and `until FILE`.
Godot has more, such as `decide ROUNDS`: see godot/player.gd.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import ROOT, SAMPLES, skip_outside_ci
from tests.processes import wait_until

HERE = Path(__file__).parent
QUEUE = Path("queue")
A, B = (str(SAMPLES / name) for name in ("Godot.onnx", "Hybrid.onnx"))

_PRESET = """[preset.0]
name="Linux"
platform="Linux"
export_filter="all_resources"
include_filter="*.onnx"
exclude_filter=""
[preset.0.options]
custom_template/release="{template}"
binary_format/architecture="{architecture}"
"""


class Player:
    def __init__(self, *command, **environment):
        self._command, self._environment = list(map(str, command)), environment

    @property
    def output(self):
        return Path("output.txt").read_text("utf-8")

    @contextmanager
    def playing(self, *steps):
        """Starts it, and in the end lets it finish its steps."""
        Path("steps.json").write_text(json.dumps(steps), "utf-8")
        command = [*self._command, Path("steps.json").absolute(), QUEUE.absolute()]
        with open("output.txt", "wb") as output:
            streams = {"stdout": output, "stderr": output, "env": os.environ | self._environment}
            process = subprocess.Popen(command, **streams)
        try:
            yield process
            assert process.wait(120) == 0, self.output
        finally:
            process.kill()
            process.wait()
        faults = "SCRIPT ERROR", "ERROR:", "leaked", "Traceback", "Exception"
        assert not any(fault in self.output for fault in faults), self.output

    def play(self, *steps):
        with self.playing(*steps):
            pass

    def says(self, text):
        wait_until(lambda: text in self.output)


def queued():
    return [json.loads(path.read_text("utf-8")) for path in sorted(QUEUE.glob("*.event"))]


def model_file(path, **traits):
    """A valid model whose description tells the stand-in for Godot RL's C# class what to do.

    The traits are its `output`, the only `observation_size` that it takes, and the `microseconds`
    that it sleeps or the `work_microseconds` that it computes.
    """
    text = json.dumps(traits).replace("NaN", "nan").replace("Infinity", "inf")
    description = f"stand-in:{text}".encode()
    Path(path).write_bytes(Path(A).read_bytes() + b"\x32%c%b" % (len(description), description))
    return str(Path(path).absolute())


def python():
    return Player(sys.executable, HERE / "python_player.py", PYTHONPATH=str(ROOT))


def dotnet(folder):
    program = _needed("dotnet")
    settings = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_CLI_HOME": str(folder)}
    build = "build", HERE / "dotnet" / "Player", "--artifacts-path", folder
    _run(program, *build, "--disable-build-servers", **settings)
    return Player(program, folder / "bin" / "Player" / "debug" / "Player.dll")


def godot(folder):
    """A project with the addon, as the editor runs it."""
    project = shutil.copytree(HERE / "godot", folder / "project")
    shutil.copytree(ROOT / "senders" / "godot" / "addons", project / "addons")
    for name, model in (("A.onnx", A), ("B.onnx", B)):
        shutil.copy(model, project / name)
    command = _needed("godot"), "--headless", "--path", project
    _run(*command, "--import", **_home(folder))
    return Player(*command, "--", **_home(folder))


def godot_build(folder):
    """The same, exported for release. The project is gone by the time that it runs."""
    godot(folder)
    build = godot_export(folder, "Kart")
    shutil.rmtree(folder / "project")
    return build


def godot_export(folder, name, *options):
    """A release build of the project that `godot` has made. The options are the engine's."""
    template = Path(_needed("godot-template-release")).resolve()
    project, build = folder / "project", folder / name
    architecture = os.uname().machine.replace("aarch64", "arm64")
    preset = _PRESET.format(template=template, architecture=architecture)
    (project / "export_presets.cfg").write_text(preset, "utf-8")
    export = "--headless", "--path", project, "--export-release", "Linux", build
    _run("godot", *export, **_home(folder))
    starter = filter(None, [shutil.which("run-godot-build")])
    return Player(*starter, build, "--headless", *options, "--", **_home(folder))


def _home(folder):
    return {f"XDG_{kind}_HOME": str(folder / "home") for kind in ("DATA", "CONFIG", "CACHE")}


def _needed(name):
    return shutil.which(name) or skip_outside_ci(f"no {name} on the path")


def _run(*command, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    outcome = subprocess.run(command, env=os.environ | environment, timeout=600, **pipes)
    assert outcome.returncode == 0, outcome.stdout
    assert "SCRIPT ERROR" not in outcome.stdout, outcome.stdout
