"""`check`: does a model, or each agent of a project, fit?"""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inference_events.cli.optional_store import named_scores, with_any_store
from inference_events.cli.options import AgentOption, parse_name, parsed
from inference_events.cli.render import Format, tell
from inference_events.cli.settings import Found, find_settings
from inference_events.records.errors import InferenceEventsError, reading

if TYPE_CHECKING:
    from inference_events.checks.results import CheckResult
    from inference_events.cli.check.report import Report
    from inference_events.event_store import EventStore
    from inference_events.records import Runtime


_Format = Literal["table", "json", "jsonl", "csv", "sarif", "markdown", "github"]


def check(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="A model, a project, a scene or prefab, or a folder of those. "
            "[default: the project that you are in, or else the current folder]",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Fail only on what is new since this git ref."),
    ] = None,
    staged: Annotated[
        bool,
        typer.Option("--staged", help="Judge what git has staged, by default --against HEAD."),
    ] = False,
    agent: AgentOption = None,
    behavior: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this behavior of the project or the --agent file."),
    ] = None,
    runtime: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Such as sentis-2.1.0 or ml-agents-4.0.0. [default: the project's own]",
        ),
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Also step the model with ONNX Runtime.")
    ] = False,
    engine: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="Ask this Godot 4 program for the true sizes and model paths. "
            "It runs the project's code, so use it only on code that you trust.",
        ),
    ] = None,
    db: Annotated[
        str | None,
        typer.Option(
            "--db",
            metavar="PATH|URL",
            help="Add what this store knows of each model's training. It is only read. "
            "[default: $INFERENCE_EVENTS_DB, or else the settings file's, if it exists]",
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    complete: Annotated[
        bool,
        typer.Option("--complete", help="Fail unless all observations and actions were compared."),
    ] = False,
    output: Annotated[
        _Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
    ] = "table",
    comment: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the result there, as Markdown.")
    ] = None,
) -> None:
    """Check that a model, or each agent of a project, fits. Needs no database.

    Exits with 1 for a mismatch, or for a file that cannot be read.

    Example: inference-events check . --against origin/main
    """
    from inference_events.cli.check.report import Report

    ref, target = parse_name("--against", against), parsed("--runtime", runtime, _parse_runtime)
    ref = ref or ("HEAD" if staged else None)
    if ref and agent:
        problem = "it takes each agent from its project, so leave out --agent"
        raise typer.BadParameter(problem, param_hint="--against")
    engine = parse_name("--engine", engine)
    if engine and agent:
        problem = "it asks the agents of a project, so leave out --agent"
        raise typer.BadParameter(problem, param_hint="--engine")
    if db is not None and not db.strip():  # Mostly a variable that CI left unset.
        raise typer.BadParameter("it is empty", param_hint="--db")
    found, path = find_settings(), path or _current_project()
    if ref:
        from inference_events.checks.gate import check_against

        checking = partial(check_against, path, ref, staged=staged)
    else:
        from inference_events.checks import paths
        from inference_events.projects import read_agent

        given = read_agent(agent, behavior=behavior, model=path) if agent else None
        checking = partial(paths.check, path, agent=given)
    checking = partial(checking, behavior=behavior, runtime=target, run=run, engine=engine)

    def checked(store: "EventStore | None") -> list["CheckResult"]:
        return checking(store=store, scores=named_scores(found))

    results = with_any_store(db, found, checked, partial(_warn, output))
    results, unused = _without_ignored(results, found)
    report = Report(results, path, ref, strict, complete, unused)
    _print(report, output, has_ignores=bool(found and found.settings.ignore))
    if comment:
        _write_comment(report, comment)
    if report.has_failed:
        raise typer.Exit(1)


def _warn(output: _Format, text: str) -> None:
    if output == "github":  # The runner would look for a command in the text.
        from inference_events.cli.check.github import print_warning

        print_warning(text)
    else:
        tell(f"warning: {text}", color="yellow")


def _current_project() -> Path:
    from inference_events.files.folders import project_root

    project = project_root(os.getcwd())
    return Path(os.path.relpath(project[1])) if project else Path()


def _parse_runtime(text: str) -> "Runtime":
    from inference_events.models.runtimes import ML_AGENTS, RUNTIME_NAMES, runtime_of
    from inference_events.records import Runtime

    runtime = Runtime.parse(text)
    is_release = runtime.name == ML_AGENTS and runtime_of(runtime.version or "")
    if runtime.name not in RUNTIME_NAMES and not is_release:
        known = ", ".join((*RUNTIME_NAMES, ML_AGENTS))
        raise ValueError(f"{text!r} is none of {known}. Add the version, as in sentis-2.1.0.")
    return runtime


def _without_ignored(
    results: list["CheckResult"], found: Found | None
) -> tuple[list["CheckResult"], list[str]]:
    """The results, and a sentence for each ignore that was not needed."""
    if not (found and found.settings.ignore):
        return results, []
    from inference_events.checks.ignores import Ignores

    with reading(found.path):
        ignores = Ignores(found.settings.ignore, found.path.parent)
    return ignores.applied(results), [
        f"{found.path.name} has an ignore that matches nothing: {item}" for item in ignores.unused
    ]


def _print(report: "Report", output: _Format, *, has_ignores: bool) -> None:
    from inference_events.cli.check import github, markdown, rows, sarif, table

    match output:
        case "github":  # It has said everything, and the runner also reads stderr.
            return github.print_annotations(report)
        case "table":
            table.print_table(report)
        case "sarif":
            sarif.print_sarif(report)
        case "markdown":
            print(markdown.comment(report), end="")
        case _:
            rows.print_results(report, Format(output), has_ignores=has_ignores)
    # Output that is piped away must not leave a build's log without the cause.
    for result in () if output == "table" else report.results:
        for finding in result.failures(strict=report.strict):
            tell(f"{result.subject}: {finding.message}", color="red")
    for gap in report.gaps:
        tell(f"--complete: {gap}", color="red")
    for text in report.unused_ignores:
        tell(f"warning: {text}", color="yellow")
    return None


def _write_comment(report: "Report", path: Path) -> None:
    from inference_events.cli.check.markdown import comment

    try:
        path.write_text(comment(report), "utf-8")
    except OSError as error:
        problem = f"cannot be written ({error.strerror}). Give --comment another file."
        raise InferenceEventsError(f"{path}: {problem}") from error
