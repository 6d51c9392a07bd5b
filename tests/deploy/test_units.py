"""deploy/systemd: systemd's own checker reads the units, and their commands run without systemd."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.archive.support import assert_whole, fleet, ids_of
from tests.checks.support import write
from tests.conftest import ROOT
from tests.ports import free_port, listens
from tests.processes import wait_until
from tests.tools import SCRIPTS, run, tool

pytestmark = pytest.mark.slow


@pytest.fixture
def units():
    """A copy in which the paths of a server lead here."""
    here = {
        "/opt/inference-events/bin": SCRIPTS,
        "/var/lib/inference-events": Path.cwd(),
        "/srv/games": Path("games").resolve(),
        "/etc/inference-events.env": Path("units/inference-events.env").resolve(),
    }
    folder = Path(shutil.copytree(ROOT / "deploy" / "systemd", "units")).resolve()
    shutil.copy(ROOT / "deploy" / "as-service", folder)
    for path in filter(Path.is_file, folder.rglob("*")):
        text = path.read_text("utf-8")
        for there, place in here.items():
            text = text.replace(there, str(place))
        path.write_text(text, "utf-8")
    return folder


def verify(units):
    names = [*units.glob("*.service"), *units.glob("*.timer")]
    assert len(names) == 7
    return run(tool("systemd-analyze"), "verify", *names)


def test_systemd_accepts_the_units(units):
    done = verify(units)
    assert (done.returncode, done.stdout) == (0, "")


def test_systemd_gives_each_service_the_common_settings(units):
    with (units / "inference-events-.service.d" / "common.conf").open("a") as common:
        common.write("Misspelled=yes\n")
    assert verify(units).stdout.count("Misspelled") >= 4


def start(units, name, **variables):
    """As systemd does it: a word that is `$NAME` becomes the words of that variable."""
    lines = shlex.split((units / "inference-events.env").read_text("utf-8"), comments=True)
    environment = os.environ | dict(line.split("=", 1) for line in lines) | variables
    unit = (units / f"inference-events-{name}.service").read_text("utf-8")
    command = []
    for word in re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1].split():
        command += shlex.split(environment[word[1:]]) if word[0] == "$" else [word]
    return subprocess.Popen(command, env=environment, stdout=sys.__stderr__)


def test_the_commands_of_the_units_work_together(units):
    Path("games").mkdir()
    log = fleet("games/fleet.jsonl")
    assert start(units, "ingest").wait() == 0
    assert start(units, "archive").wait() == 0
    assert Path("warehouse").is_dir()
    assert_whole("events.db", ids_of(log))

    with start(units, "serve", SERVE=f"--port {(port := free_port())}") as serve:
        try:
            wait_until(lambda: listens(port) or serve.poll() is not None)
            # The collector stands in for a webhook that refuses. Its models are unknown.
            webhook = f"http://127.0.0.1:{port}/hook"
            assert start(units, "notify", INFERENCE_EVENTS_NOTIFY=webhook).wait() == 3
        finally:
            serve.terminate()
    assert serve.returncode == 0


def test_as_service_gives_a_command_the_services_user_folder_and_variables(units):
    script = units / "as-service"
    assert run(tool("shellcheck"), script).returncode == 0
    # Only root can change the user, so this stands in for runuser.
    Path(write("bin/runuser", '#!/bin/sh\necho "$@" && shift 3 && exec "$@"')).chmod(0o755)
    path = f"{Path('bin').resolve()}:/usr/bin:/bin"
    done = run(script, "inference-events", "db", "upgrade", cwd=units, PATH=path)
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("--user inference-events -- inference-events db upgrade")
    assert_whole("events.db", [])
