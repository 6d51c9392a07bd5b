"""`ingest`, once or on a schedule."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from inference_events.cli.options import (
    DbOption,
    FormatOption,
    GameOption,
    KeepNamesOption,
    LabelOption,
    ReleaseOption,
    open_store,
    parse_labels,
    parse_name,
    usage,
)
from inference_events.cli.render import Format, print_object, say, tell
from inference_events.cli.settings import game_of_settings
from inference_events.files import is_pattern
from inference_events.records.errors import StoreUnavailableError
from inference_events.records.times import now, parse_duration


def ingest(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="Folders, projects, models, logs, or - for stdin."),
    ],
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Keep running, such as every 10m.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Processes that read models. [default: as needed]"),
    ] = None,
    game: GameOption = None,
    release: ReleaseOption = None,
    ref: Annotated[
        list[str] | None,
        typer.Option(
            "--ref",
            metavar="REF",
            help="Read the project from git, as a release. 'v*' matches tags. Repeatable.",
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let other content replace a stored release.")
    ] = False,
    parent: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|HASH",
            help="The checkpoint or model that these model files were made from.",
        ),
    ] = None,
    label: LabelOption = None,
    log_identity: Annotated[
        Literal["content", "path"] | None,
        typer.Option(
            case_sensitive=False,
            help="Whether lines that cannot be told from stored ones are copies (content) or "
            "separate uses (path). [default: reject them]",
        ),
    ] = None,
    keep_names: KeepNamesOption = None,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Store what is new in folders, projects, training runs and logs.

    It is safe to kill it and to run it again: no event is lost or stored twice.
    """
    from inference_events.cli.ingest_progress import watching
    from inference_events.ingest import ingest as run_batch

    labels = parse_labels(label)
    game = parse_name("--game", game) or game_of_settings(*paths)
    release = parse_name("--release", release)
    refs = [parse_name("--ref", text) or "" for text in ref or ()]
    if release and (len(refs) > 1 or any(map(is_pattern, refs))):
        raise typer.BadParameter("it can name only one --ref", param_hint="--release")
    if replace and not (release or refs):
        raise typer.BadParameter("it needs --release or --ref", param_hint="--replace")
    if parent is not None and (refs or not parent.strip()):
        raise typer.BadParameter("it needs a name, and takes no --ref", param_hint="--parent")

    def run() -> int:
        with open_store(db, keep_names=keep_names) as store, watching() as observer:
            summary = run_batch(
                store,
                paths,
                labels=labels,
                game=game,
                release=release,
                refs=refs,
                replace=replace,
                log_identity=log_identity,
                parent=parent,
                jobs=jobs,
                observer=observer,
            )
        style = Format.JSONL if every and output is Format.JSON else output
        _print_summary(asdict(summary), observer.kept, style)
        return summary.rejected

    if every is None:
        raise typer.Exit(1 if run() else 0)
    with usage("--every"):
        interval_seconds = parse_duration(every).total_seconds()
        if not 0 < interval_seconds <= 30 * 86400:
            raise ValueError("must be more than nothing and at most 30 days")
        if "-" in paths:
            raise ValueError("standard input can be read only once")
    with suppress(KeyboardInterrupt):
        _repeat(run, interval_seconds)


def _repeat(run: Callable[[], object], interval_seconds: float) -> None:
    while True:
        due = time.monotonic() + interval_seconds
        try:
            run()
        except StoreUnavailableError as error:
            tell(f"warning: {error}", color="yellow")
        time.sleep(max(0, due - time.monotonic()))


def _print_summary(summary: dict[str, Any], kept: Mapping[str, int], output: Format) -> None:
    if output is Format.TABLE:
        from inference_events.reports.display import many

        line = "read {read:,}: {stored:,} stored, {duplicate:,} duplicate, {rejected:,} rejected"
        line += "; {unchanged:,} unchanged"
        line += ", {waiting:,} waiting" if summary["waiting"] else ""
        line += "; text lines passed over: {text_lines:,}" if summary["text_lines"] else ""
        line += (
            f"; also stored: {', '.join(many(n, what) for what, n in kept.items())}" if kept else ""
        )
        ignored = f"; keys ignored: {', '.join(keys)}" if (keys := summary["ignored_keys"]) else ""
        say(f"{now():%Y-%m-%d %H:%M:%S}Z {line.format_map(summary)}{ignored}")
    else:
        print_object(summary, output)
    sys.stdout.flush()  # A service's log should not lag by a buffer.
