"""Edits as a person or an editor makes them, without any of our readers."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from inference_events.cli.check.rules import RULES


def edit(path, old, new, count=1):
    """`old` is a pattern, which must be there."""
    text, found = re.subn(old.encode(), new.encode(), Path(path).read_bytes(), count=count)
    assert found, f"{path} lacks {old}"
    Path(path).write_bytes(text)


def move(source, target):
    """With its `.meta` file, as Unity's Editor does it."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    for suffix in ("", ".meta") if Path(f"{source}.meta").exists() else ("",):
        shutil.move(f"{source}{suffix}", f"{target}{suffix}")


def delete(path):
    Path(path).unlink()
    Path(f"{path}.meta").unlink(missing_ok=True)


def retrain(path):
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if (values := numpy_helper.to_array(tensor)).ndim == 2 and values.size > 16:
            tensor.CopyFrom(numpy_helper.from_array(values * np.float32(-1.01), tensor.name))
    onnx.save(model, path)


def with_crlf(folder, *suffixes):
    for path in Path(folder).rglob("*"):
        if path.suffix in suffixes:
            path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))


class Gate:
    """One run of `check --against`, whose severities are held to the manual."""

    def __init__(self, cli, path, *options, ref="main"):
        outcome = cli("check", path, "--against", ref, "--format", "json", *options, status=None)
        assert outcome.out, outcome.err
        self.status, self.results = outcome.status, outcome.json
        self.findings = [item for result in self.results for item in result["findings"]]
        for item in self.findings:
            assert item["severity"] in RULES[item["code"]].severities, f"rules.toml lacks {item}"

    def codes(self, severity):
        return {item["code"] for item in self.findings if item["severity"] == severity}

    @property
    def alarms(self):
        return self.status, self.codes("error"), self.codes("warning")

    def message(self, code):
        return " ".join(dict.fromkeys(f["message"] for f in self.findings if f["code"] == code))

    @property
    def changes(self):
        found = ((item["behavior"], item["model_change"]) for item in self.results)
        return {(behavior, change["kind"]) for behavior, change in found if change}


QUIET = (0, set(), set())
