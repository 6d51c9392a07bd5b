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
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from inference_events import __version__
from inference_events.cli import (
    check,
    db,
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

_COMMANDS: dict[str, Callable[..., None]] = {
    "record": record.record,
    "inspect": record.inspect,
    "ingest": ingest.ingest,
    "check": check.check,
    "serve": serve.serve,
    "query": query.query,
    "report": report.report,
    "notify": notify.notify,
    "diff": diff.diff,
    "export": export.export,
    "hash": query.hash_name,
    "init": settings.init,
    "trust": settings.trust,
}

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # Its tracebacks can show a database URL.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name, _command in _COMMANDS.items():
    # The action and the hook put their users' options for `check` after their own, to replace them.
    app.command(_name, cls=None if _name == "check" else Command)(_command)
app.add_typer(db.app, name="db")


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
    """Which trained game agent is used where, what changed, and will it load?"""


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
