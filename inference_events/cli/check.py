"""`check`: does a model, or each agent of a project, fit?"""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.options import AgentOption, FormatOption, parsed
from inference_events.cli.render import Format, Row, print_rows, say, tell

if TYPE_CHECKING:
    from inference_events.checks import CheckResult, Location
    from inference_events.records import Finding, Runtime

_COLORS = {"mismatch": "red", "unknown": "yellow", "fits": "green"}
_COLORS |= {"error": "red", "warning": "yellow"}
_CSV_COLUMNS = ("subject", "behavior", "model", "verdict", "code", "severity", "message")
# These say what the check covered, so one mention serves all the results that share it.
_NOTES = ("not-compared", "runtime-unlisted")
_MAX_LOCATIONS = 3
_INDENT = " " * 10


def check(
    path: Annotated[
        Path, typer.Argument(help="A model, a project, a scene or prefab, or a folder of those.")
    ],
    agent: AgentOption = None,
    behavior: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this behavior of the project or the --agent file."),
    ] = None,
    runtime: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Such as sentis-2.1.0. [default: the project's own]"),
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Also step the model with ONNX Runtime.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """Check that a model, or each agent of a project, fits. Needs no database.

    Exits with 1 for a mismatch, or for a file that cannot be read.

    Example: inference-events check Hybrid.onnx --agent Hybrid.yaml
    """
    from inference_events import checks
    from inference_events.agents import read_agent

    results = checks.check(
        path,
        runtime=parsed("--runtime", runtime, _parse_runtime),
        agent=read_agent(agent, behavior=behavior, model=path) if agent else None,
        behavior=behavior,
        run=run,
    )
    if output is Format.TABLE:
        _print_for_people(results, strict)
    elif output is Format.CSV:
        print_rows(_CSV_COLUMNS, _row_per_finding(results), output)
    else:
        rows = (list(result.model_dump(mode="json").values()) for result in results)
        print_rows(list(checks.CheckResult.model_fields), rows, output)
    # Output that is piped away must not leave a build's log without the cause.
    if output is not Format.TABLE:
        for result in results:
            for finding in result.failures(strict=strict):
                tell(f"{result.subject}: {finding.message}", color="red")
    if any(result.failures(strict=strict) for result in results):
        raise typer.Exit(1)


def _parse_runtime(text: str) -> "Runtime":
    from inference_events.records import Runtime
    from inference_events.runtimes import RUNTIME_NAMES

    runtime = Runtime.parse(text)
    if runtime.name not in RUNTIME_NAMES:
        known = ", ".join(RUNTIME_NAMES)
        raise ValueError(f"{text!r} is none of {known}. Add the version, as in sentis-2.1.0.")
    return runtime


def _row_per_finding(results: Sequence["CheckResult"]) -> Iterator[Row]:
    for result in results:
        cells: list[Row] = [(item.code, item.severity, item.message) for item in result.findings]
        for finding in cells or [("", "", "")]:
            yield (result.subject, result.behavior, result.model, result.verdict, *finding)


def _print_for_people(results: Sequence["CheckResult"], strict: bool) -> None:
    uses = Counter(item for result in results for item in result.findings if item.code in _NOTES)
    notes = {item: count for item, count in uses.items() if count > 1}
    for result in results:
        title = ", ".join(filter(None, (result.behavior, result.model))) or result.subject
        say(f"{result.verdict:<{len(_INDENT)}}{title}", color=_COLORS[result.verdict], bold=True)
        for location in result.places[:_MAX_LOCATIONS]:
            say(f"{_INDENT}{_describe(location)}")
        if (rest := len(result.places) - _MAX_LOCATIONS) > 0:
            say(f"{_INDENT}and in {rest} more")
        for finding in result.findings:
            if finding not in notes:
                _print_finding(finding)
        say()
    for finding, count in notes.items():
        say(f"For {count} of these:", bold=True)
        _print_finding(finding)
        say()
    say(_summary(results, strict), bold=True)


def _describe(location: "Location") -> str:
    agents = {None: "spawned agents", 1: "1 agent"}.get(location.agent_count)
    return f"{agents or f'{location.agent_count} agents'} in {location.location}"


def _print_finding(finding: "Finding") -> None:
    lines = [f"  {finding.severity:<{len(_INDENT) - 2}}{finding.code}: {finding.message}"]
    if sys.stdout.isatty():  # In a log, one line for each finding is easier to search.
        width = max(shutil.get_terminal_size().columns, 40)
        lines = textwrap.wrap(lines[0], width, subsequent_indent=_INDENT, break_on_hyphens=False)
    for line in lines:
        say(line, color=_COLORS.get(finding.severity))


def _summary(results: Sequence["CheckResult"], strict: bool) -> str:
    from inference_events.checks.findings import counted

    if not results:
        return "Nothing to check: no agent here uses a model."
    verdicts = Counter(result.verdict for result in results)
    severities = Counter(item.severity for result in results for item in result.findings)
    has_failed = any(result.failures(strict=strict) for result in results)
    return (
        f"{'Failed' if has_failed else 'Passed'}: {verdicts['mismatch']} mismatch, "
        f"{verdicts['unknown']} unknown, {verdicts['fits']} fit; "
        f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}."
    )
