"""A controller's sizes as they are read from its files, and as real Godot gives them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.projects.godot_project import SYNC, sync, write
from tests.projects.unity_project import located_agents, scan

_KINDS = ("length", "actions")


def read(files, folder):
    """Each size is None where it is unknown."""
    header, rest = files["main.tscn"].split("\n\n", 1)
    inferring = sync(control_mode=2, onnx_model_path='"onnx/a.onnx"')
    script = f'[ext_resource path="res://{SYNC}" id="sync"]\n'
    main = f"{header}\n\n{script}{rest}" + inferring.replace(f"<{SYNC}>", 'ExtResource("sync")')
    (located,) = located_agents(scan(write(files | {"main.tscn": main}, folder)), "main.tscn")
    specs, actions = located.agent.observation_specs, located.agent.action_spec
    return {"length": specs and specs[0].shape[0], "actions": actions and actions.actions[0].size}


def played(programs, folder):
    """All sizes that each program gave, in one process. One with a script error is left out."""
    for number, files in programs.items():
        (folder / str(number)).mkdir(parents=True)
        for name, text in files.items():
            text = re.sub(r'uid="\S+"', 'type="Script"', text).replace("res://", f"res://{number}/")
            (folder / str(number) / name).write_text(text, "utf-8")
    (folder / "project.godot").touch()
    shutil.copy(Path(__file__).with_name("play.gd"), folder)
    home = {f"XDG_{kind}_HOME": str(folder / "home") for kind in ("DATA", "CONFIG", "CACHE")}
    command = "godot", "--headless", "--path", folder, "--quit-after", "2", "-s", "play.gd"
    log = subprocess.run(
        command, env=os.environ | home, capture_output=True, text=True, timeout=60, check=True
    ).stderr
    _, *parts = re.split(r"(?m)^program (\d+)$", log)
    return {
        int(number): {k: set(map(int, re.findall(rf"(?m)^{k} (\d+)$", text))) for k in _KINDS}
        for number, text in zip(parts[::2], parts[1::2], strict=True)
        if "SCRIPT ERROR" not in text
    }
