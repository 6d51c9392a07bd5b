"""`demo`."""

import os
import shlex
import shutil
import sys
import sysconfig
from contextlib import chdir
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from inference_events.cli.options import found_goals
from inference_events.cli.render import say, tell
from inference_events.cli.serve import serve
from inference_events.records.errors import InputError, Reason
from inference_events.records.keys import READ_KEY, RECORD_KEY, WRITE_KEY
from inference_events.records.privacy import Privacy
from inference_events.records.times import now

_FOLDER, _STORE, _DASHBOARD = "inference-events-demo", "inference-events.db", "dashboard.html"
_TO_TRY = {
    "report problems": "What is wrong?",
    "report compare --from 1.3 --to 1.4": "What changed for players?",
    "report lineage --release 1.4 --behavior Driver": "Which checkpoint should have shipped?",
}


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help=f"A new or empty folder. [default: {_FOLDER}]"),
    ] = None,
    serves: Annotated[
        bool | None,
        typer.Option(
            "--serve/--no-serve",
            help="Then show the pages until Ctrl-C. "
            "[default: at a terminal, if the serve extra is installed]",
        ),
    ] = None,
) -> None:
    """Make a store of an invented game, and show it.

    The game has three releases, their training runs and a month of players. All of it is synthetic,
    and no other store is opened.
    """
    privacy = replace(Privacy.from_environment(), keep_names=True)
    folder = folder or _free_folder()
    tell(f"Making a game, its training runs and its players in {folder} ...")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(Reason.CONFLICT, "is not empty", "Give a new folder.").at(folder)
        with chdir(folder):
            _make(privacy)
    except OSError as error:
        problem = f"cannot be written ({error.strerror or error})"
        raise InputError(Reason.UNREADABLE, problem, "Give another folder.").at(folder) from error

    has_server = find_spec("uvicorn") and find_spec("starlette")
    serves = bool(has_server and sys.stdout.isatty()) if serves is None else serves
    _print_tour(folder, "in a second terminal" if serves else "next")
    if serves:
        from inference_events.notify.receivers import VARIABLE as NOTIFY

        # These belong to a real store. Its team must not be told of invented problems.
        for name in (NOTIFY, READ_KEY, RECORD_KEY, WRITE_KEY):
            os.environ.pop(name, None)
        with chdir(folder):
            serve(port=0, db=_STORE)
    else:
        say(f"Open {(folder / _DASHBOARD).absolute().as_uri()} in a browser to see the store.")


def _free_folder() -> Path:
    names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def _make(privacy: Privacy) -> None:
    from inference_events import EventStore
    from inference_events.demo import fill, write_files
    from inference_events.pages.dashboard import write_dashboard
    from inference_events.reports.names import Names
    from inference_events.reports.request import Request
    from inference_events.store.filters import Filters

    write_files(Path.cwd(), now().replace(hour=0, minute=0, second=0, microsecond=0))
    with EventStore(_STORE, privacy=privacy) as store:
        fill(store, Path.cwd())
        request = Request(Filters(), goals=found_goals(privacy))
        write_dashboard(store, request, Path(_DASHBOARD), Names())


def _print_tour(folder: Path, when: str) -> None:
    # That variable would win over the folder's own settings file.
    own = f" --db {_STORE}" if os.environ.get("INFERENCE_EVENTS_DB") else ""
    say(f"The data is synthetic, and its latest release went wrong. Try these {when}:")
    say()
    say(f"  cd {_quoted(str(folder))}", bold=True)
    for command, question in _TO_TRY.items():
        say(f"  # {question}")
        say(f"  {_program()} {command}{own}", bold=True)
    say()
    sys.stdout.flush()


def _program() -> str:
    """A newcomer's environment is seldom activated."""
    name = "inference-events"
    own = shutil.which(name, path=sysconfig.get_path("scripts"))
    if not own or own == shutil.which(name):
        return name
    return f"& {_quoted(own)}" if os.name == "nt" else _quoted(own)


def _quoted(path: str) -> str:
    """For PowerShell on Windows."""
    return "'{}'".format(path.replace("'", "''")) if os.name == "nt" else shlex.quote(path)
