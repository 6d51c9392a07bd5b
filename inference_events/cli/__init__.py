"""The command line. A command is a thin function and a line in `_COMMANDS`.

Imports are most of a command's time, so each function imports what it needs when it runs.
"""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from inference_events import __version__
from inference_events.cli import (
    check,
    db,
    demo,
    diff,
    export,
    ingest,
    notify,
    query,
    record,
    report,
    serve,
    settings,
)
from inference_events.cli.options import Command
from inference_events.cli.render import tell
from inference_events.records.errors import InferenceEventsError, StoreUnavailableError

_COMMANDS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Start here": {"demo": demo.demo},
    "Store models and their uses": {
        "record": record.record,
        "ingest": ingest.ingest,
        "inspect": record.inspect,
    },
    "Get answers": {
        "report": report.report,
        "query": query.query,
        "export": export.export,
        "hash": query.hash_name,
    },
    "Check a model before it ships": {"check": check.check, "diff": diff.diff},
    "Run it for a team": {
        "serve": serve.serve,
        "notify": notify.notify,
        "db": db.app,
        "init": settings.init,
        "trust": settings.trust,
    },
}


class _ByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in _COMMANDS.items():
            with formatter.section(task):
                helps = ((name, self.commands[name].help or "") for name in names)
                formatter.write_dl([(n.ljust(width), text.split("\n")[0]) for n, text in helps])


app = typer.Typer(
    cls=_ByTask,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks can show a database URL.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _command in ChainMap(*reversed(_COMMANDS.values())).items():
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        # The action and the hook put users' options for `check` after their own, to replace them.
        app.command(_name, cls=None if _name == "check" else Command)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"inference-events {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which trained game agent is used where, will it load, and does it work for players?"""


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"warning: {record.getMessage()}", color="yellow")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 for refused input, 2 for wrong usage and 3 for "try later"."""
    # Imports and batches make many objects and few cycles, so the collector would mostly search
    # in vain. At exit there is no point in it at all.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # To look for pydantic's plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows a pipe is not UTF-8 by default.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.getLogger("inference_events").handlers = [_Warnings()]
    # Windows has no SIGTERM to send, and its service wrappers send a break.
    signal.signal(getattr(signal, "SIGBREAK", signal.SIGTERM), signal.default_int_handler)
    try:
        app(arguments, prog_name="inference-events", windows_expand_args=False)
    except InferenceEventsError as error:
        tell(f"error: {error}", color="red")
        sys.exit(3 if isinstance(error, StoreUnavailableError) else 1)
