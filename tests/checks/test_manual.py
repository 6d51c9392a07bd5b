"""docs/check.md against the code. `Findings` holds every test's severities to it as well."""

import re
import shlex
import shutil
from typing import get_args

from inference_events.checks.findings import Code
from tests.checks.support import DOCUMENTED, MANUAL
from tests.conftest import SAMPLES


def test_the_manual_lists_every_code_and_no_other():
    assert sorted(DOCUMENTED) == sorted(get_args(Code))


def test_the_manual_lists_every_option(cli):
    options = set(re.findall(r"^ +(--[a-z]+)", cli("check", "--help").out, re.MULTILINE))
    assert set(re.findall(r"^\| `(--[a-z]+)", MANUAL, re.MULTILINE)) == options


def test_the_manuals_examples_run(cli, capsys):
    shutil.copytree(SAMPLES, "sample_models")
    commands = re.findall(r"^inference-events (.*)", MANUAL, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        assert re.search("Passed|fits", cli(*shlex.split(command)).out)
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert capsys.readouterr().out.count("Barracuda.nn format-unsupported\n") == 1
