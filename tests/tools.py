"""Other programs that tests run."""

import os
import shutil
import subprocess
import sysconfig

from tests.conftest import skip_outside_ci

SCRIPTS = sysconfig.get_path("scripts")


def tool(name):
    found = shutil.which(name, path=SCRIPTS) or shutil.which(name)
    return found or skip_outside_ci(f"no {name}")


def run(*command, cwd=None, **variables):
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.run(list(map(str, command)), cwd=cwd, env=environment, **pipes)


def may_install():
    if not os.environ.get("INFERENCE_EVENTS_TEST_INSTALLS"):
        skip_outside_ci("installs packages: set INFERENCE_EVENTS_TEST_INSTALLS=1")
