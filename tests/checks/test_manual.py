"""docs/check.md against the code. `Findings` holds every test's severities to it as well."""

import re
import shlex
import shutil
from typing import get_args

from inference_events.checks.findings import Code
from inference_events.runtimes import GODOT_RUNTIME, godot_limits, unity_importers
from tests.checks.support import DOCUMENTED, MANUAL
from tests.conftest import SAMPLES


def test_the_manual_lists_every_code_and_no_other():
    assert sorted(DOCUMENTED) == sorted(get_args(Code))


def test_the_manual_lists_every_runtime_version():
    known = {(item.name, version) for item in unity_importers() for version in item.versions}
    known |= {(GODOT_RUNTIME, limits.version) for limits in godot_limits()}
    rows = re.findall(r"^\| `([a-z-]+)` \| (\d\.\d.*) \|$", MANUAL, re.MULTILINE)
    assert {(name, version) for name, cell in rows for version in cell.split(", ")} == known


def test_the_manual_lists_every_option(cli):
    options = set(re.findall(r"^ +(--[a-z]+)", cli("check", "--help").out, re.MULTILINE))
    assert set(re.findall(r"^\| `(--[a-z]+)", MANUAL, re.MULTILINE)) == options


def test_the_manuals_examples_run(cli, capsys):
    shutil.copytree(SAMPLES, "sample_models")
    commands = re.findall(r"^inference-events (.*)", MANUAL, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        assert "fits" in cli(*shlex.split(command)).out
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert capsys.readouterr().out.endswith("Barracuda.nn format-unsupported\n")
