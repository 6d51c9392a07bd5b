"""Commands as real processes, for what cannot be shown inside this one."""

import subprocess
import sys
import time

from tests.conftest import ROOT


def start(*arguments, before="", **options):
    """`before` is Python that runs ahead of the command."""
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{before}\n"
    script += "from inference_events.cli import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], **pipes | options)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()  # One that hangs would slow every later test.
    assert "Traceback" not in err, err
    assert process.returncode == status, err
    return out, err


def modules_imported_by(*arguments):
    before = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    return set(finish(start(*arguments, before=before))[1].split())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
