"""The container files are linted, and their commands run outside a container. No engine is used."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.checks.support import write
from tests.conftest import ROOT, SAMPLES
from tests.ports import free_port, listens
from tests.processes import wait_until
from tests.server.support import event, lines
from tests.store.support import execute
from tests.tools import SCRIPTS, may_install, run, tool

pytestmark = pytest.mark.slow
DOCKERFILE = ROOT / "deploy" / "Dockerfile"
SECRETS = {"PGPASSWORD": "p", "INFERENCE_EVENTS_WRITE_KEY": "w", "INFERENCE_EVENTS_READ_KEY": "r"}


def instructions(name):
    return re.findall(f"^{name} (.*)", DOCKERFILE.read_text("utf-8"), re.MULTILINE)


def compose(**variables):
    settings = write(".env", "".join(f"{name}={value}\n" for name, value in variables.items()))
    files = "--file", ROOT / "deploy" / "compose.yaml", "--env-file", settings
    return run(tool("docker-compose"), *files, "config", "--format", "json")


def test_the_linter_accepts_the_dockerfile():
    done = run(tool("dockerfile-utils"), "lint", DOCKERFILE)
    assert (done.returncode, done.stdout.strip()) == (0, "")


def test_what_the_dockerfile_copies_is_enough_to_install_and_to_serve():
    may_install()
    for *sources, target in map(str.split, instructions("COPY")):
        for source in (ROOT / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, target)
            else:
                shutil.copy(source, ".")
    assert run(sys.executable, "-m", "venv", "image").returncode == 0
    [install] = (shlex.split(line) for line in instructions("RUN") if line.startswith("pip "))
    done = run("image/bin/pip", *install[1:])
    assert done.returncode == 0, done.stdout

    Path("state").mkdir()
    program, *arguments = json.loads(*instructions("CMD"))
    installed = Path("image/bin", program).resolve()
    assert "INFERENCE_EVENTS_WRITE_KEY" in run(installed, *arguments, cwd="state").stdout
    for command in (
        ["record", SAMPLES / "Hybrid.onnx", "--at", "2026-01-01"],
        ["db", "archive", "--before", "90d", "--to", "warehouse"],
    ):
        assert (done := run(installed, *command, cwd="state")).returncode == 0, done.stdout


def test_compose_names_a_secret_that_is_not_set():
    done = compose(GAMES=SAMPLES, PGPASSWORD="p", INFERENCE_EVENTS_WRITE_KEY="w")
    assert done.returncode
    assert "INFERENCE_EVENTS_READ_KEY" in done.stdout


def test_the_commands_of_the_services_work_together(postgres_db):
    done = compose(GAMES=SAMPLES, **SECRETS)
    assert done.returncode == 0, done.stdout
    services, port = json.loads(done.stdout)["services"], free_port()
    here = {"/srv/games": str(SAMPLES), "0.0.0.0": "127.0.0.1"}

    def start(name, *more):
        service = services[name]
        environment = os.environ | {key: v for key, v in service["environment"].items() if v}
        environment |= {"INFERENCE_EVENTS_DB": postgres_db, "PATH": SCRIPTS}
        command = [here.get(word, word) for word in (*service["command"], *more)]
        process = stack.enter_context(subprocess.Popen(command, env=environment))
        stack.callback(process.terminate)
        return process

    with ExitStack() as stack:
        serve, ingest = start("serve", "--port", str(port)), start("ingest")
        wait_until(lambda: listens(port) or serve.poll() is not None)
        _, _, *healthcheck = services["serve"]["healthcheck"]["test"]
        checked = run(sys.executable, *(word.replace("8000", str(port)) for word in healthcheck))
        assert checked.returncode == 0, checked.stdout

        url = f"http://127.0.0.1:{port}/v1/events"
        urlopen(Request(url, lines(event()), {"Authorization": "Bearer w"})).close()
        wait_until(lambda: execute(postgres_db, "SELECT 1 FROM batches WHERE status = 'done'"))
    assert (serve.returncode, ingest.returncode) == (0, 0)
    origins = execute(postgres_db, "SELECT DISTINCT origin FROM events ORDER BY 1")
    assert origins == [("file",), ("live",)]
