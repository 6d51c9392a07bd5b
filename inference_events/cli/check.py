"""`check`: does a model, or each agent of a project, fit?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inference_events.cli.options import AgentOption, FormatOption, parsed
from inference_events.cli.render import Format, Row, print_rows, tell

if TYPE_CHECKING:
    from inference_events.checks import CheckResult
    from inference_events.records import Runtime

_CSV_COLUMNS = (
    *("subject", "behavior", "model", "verdict", "code", "severity", "message"),
    *("file", "line", "advice", "fingerprint", "compared"),
)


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
    complete: Annotated[
        bool,
        typer.Option("--complete", help="Fail unless all observations and actions were compared."),
    ] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """Check that a model, or each agent of a project, fits. Needs no database.

    Exits with 1 for a mismatch, or for a file that cannot be read.

    Example: inference-events check Hybrid.onnx --agent Hybrid.yaml
    """
    from inference_events import checks
    from inference_events.agents import read_agent
    from inference_events.cli.check_view import incomplete, print_results

    results = checks.check(
        path,
        runtime=parsed("--runtime", runtime, _parse_runtime),
        agent=read_agent(agent, behavior=behavior, model=path) if agent else None,
        behavior=behavior,
        run=run,
    )
    has_failed = any(result.failures(strict=strict) for result in results)
    gaps = incomplete(results) if complete else []
    if output is Format.TABLE:
        print_results(results, has_failed=has_failed or bool(gaps))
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
    for gap in gaps:
        tell(f"--complete: {gap}", color="red")
    if has_failed or gaps:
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
        shared = result.model_dump(exclude={"findings"}) | {"compared": " ".join(result.compared)}
        for finding in [item.model_dump() for item in result.findings] or [{}]:
            yield [(shared | finding).get(column, "") for column in _CSV_COLUMNS]
